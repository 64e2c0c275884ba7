// Where a table starts, and what its columns are called.
import { isMissing, isNumber } from "./csv-numbers.ts";

export interface Row {
  /** The line of the file on which it starts, from 1. */
  readonly line: number;
  readonly cells: string[];
}

/** How many rows are looked at to judge a file's layout. */
export const SAMPLE_ROWS = 200;
const MOST_TITLE_ROWS = 30;

export const filledIn = (cells: readonly string[]): number =>
  cells.filter((cell) => cell !== "").length;

const isText = (cell: string): boolean => !isMissing(cell) && !isNumber(cell);
const isYear = (cell: string): boolean => /^(19|20)\d\d$/.test(cell);

/** Whether the row has text in a column that holds only numbers below it. */
function topsNumbers({ cells }: Row, below: readonly Row[]): boolean {
  return cells.some(
    (cell, i) =>
      isText(cell) &&
      below.every((row) => !isText(row.cells[i] ?? "")) &&
      below.some((row) => isNumber(row.cells[i] ?? "")),
  );
}

/** Whether a row names the columns of those below it. */
export function looksLikeHeader(row: Row, below: readonly Row[]): boolean {
  const { cells } = row;
  const numbers = cells.filter(isNumber);
  if (numbers.length === 0) return cells.some(isText);
  // pandas numbers unnamed columns from 0, after an empty cell above its index.
  const isNumbered = cells.every((cell, i) => cell === (i === 0 ? "" : String(i - 1)));
  const namesYears =
    numbers.every(isYear) &&
    cells.some((cell, i) => isYear(cell) && !isYear(below[0]?.cells[i] ?? cell));
  return isNumbered || namesYears || topsNumbers(row, below);
}

const hasNumbers = ({ cells }: Row): boolean => cells.some(isNumber);

/** Whether `row`, further down, shows that `above` is a title or a note and not the table's first row. */
function supersedes(row: Row, above: Row, below: readonly Row[]): boolean {
  const [had, has] = [filledIn(above.cells), filledIn(row.cells)];
  const isLoneText = had === 1 && isText(above.cells[0]);
  if (has > had && isLoneText) return true;
  // Only a header has words where the rows below it have numbers.
  const headsNumbers = topsNumbers(row, below);
  if (has > had) return headsNumbers || (has > had + 1 && looksLikeHeader(row, below));
  // A row as full as the header may be its units, unless a blank line or a number sets them apart.
  const isApart = row.line > above.line + 1 || hasNumbers(above) || has === 1;
  return has === had && isApart && headsNumbers && row.cells.every((cell) => !isNumber(cell));
}

/** Passes over the titles and notes, which may be padded with empty cells to the table's width. */
export function tableStart(rows: readonly Row[]): number {
  const sample = rows.slice(0, SAMPLE_ROWS);
  const fullest = Math.max(...sample.map(({ cells }) => filledIn(cells)));
  let start = 0;
  for (let i = 1; i < Math.min(sample.length, MOST_TITLE_ROWS); i++) {
    const row = sample[i];
    if (supersedes(row, sample[start], sample.slice(i + 1))) start = i;
    else if (hasNumbers(row) && filledIn(row.cells) >= Math.min(fullest, 3)) break;
  }
  return start;
}

/** A column with no name is named by its position, and a repeated name gets `_1`, `_2`. */
export function nameColumns(names: readonly string[], rows: readonly Row[]): Map<string, number> {
  const [columns, repeats, given] = [
    new Map<string, number>(),
    new Map<string, number>(),
    new Set(names),
  ];
  for (const [i, own] of names.entries()) {
    if (own === "" && rows.every(({ cells }) => !cells[i])) continue;
    const wanted = own || `column${i + 1}`;
    let name = wanted;
    while (columns.has(name) || (name !== own && given.has(name))) {
      repeats.set(wanted, (repeats.get(wanted) ?? 0) + 1);
      name = `${wanted}_${repeats.get(wanted)}`;
    }
    columns.set(name, i);
  }
  return columns;
}
