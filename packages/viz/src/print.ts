// Paper does not scroll, and an exported page has no script to measure with. So a table's width is
// estimated from its text, and the print styles size its type to fit.

/** A longer word is broken. The print styles give a cell this width at most. */
const LONGEST_WORD = 60;
/** A cell's padding, and room for a dot. */
const GAP = 2;
/** Any more would need type under 6 pt on A4. */
const MOST_CHARACTERS = 150;

const longestWord = (text: string): number =>
  text.split(/\s+/).reduce((most, word) => Math.max(most, word.length), 0);

/**
 * The CSS property for a table with these rows, and its value. It gives the table's width in
 * characters or, if each row has to run over several lines, that of the widest column.
 */
export function printFit(rows: readonly (readonly string[])[]): [property: string, value: string] {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((text, at) => {
      widths[at] = Math.max(widths[at] ?? 0, Math.min(LONGEST_WORD, longestWord(text)) + GAP);
    });
  }
  const total = widths.reduce((sum, width) => sum + width, 0);
  if (total <= MOST_CHARACTERS) return ["--table-characters", String(total)];
  return ["--cell-characters", String(widths.reduce((most, width) => Math.max(most, width)))];
}
