const TOKEN = /\\(?:begin|end)\{[^{}]*\}|\\[a-zA-Z]+|\\.|[^]/g;
const OPENS = /^(\{|\\left$|\\begin)/;
const CLOSES = /^(\}|\\right$|\\end)/;
const OPERATOR = /^([-+=<>]|\\(cdot|times|approx|le|leq|ge|geq|ne|neq|to|in))$/;

/** In ems, erring on the wide side. */
function widthOf(token: string): number {
  if (/^[{}^_]$/.test(token)) return 0;
  if (/\s/.test(token)) return 0.15;
  if (OPERATOR.test(token)) return 1.35;
  if (token === "\\qquad") return 2;
  return /^[\\&A-Zmw]/.test(token) ? 1 : 0.55;
}

/**
 * About how many ems the formula's widest unbreakable part takes. A line can break after an
 * operator that is in no group, and a row of a matrix ends at `\\`.
 */
export function unbreakableWidth(tex: string): number {
  let widest = 0;
  let width = 0;
  /** Where each open group began, which is where its next row does. */
  const starts: number[] = [];
  /** Where each open group's longest row ended. */
  const ends: number[] = [];
  for (const token of tex.match(TOKEN) ?? []) {
    width += widthOf(token);
    widest = Math.max(widest, width);
    if (OPENS.test(token)) {
      starts.push(width);
      ends.push(width);
    } else if (CLOSES.test(token)) {
      starts.pop();
      width = Math.max(width, ends.pop() ?? 0);
    } else if (token === "\\\\" && starts.length > 0) {
      ends.push(Math.max(width, ends.pop()!));
      width = starts.at(-1)!;
    } else if (starts.length === 0 && (token === "\\\\" || OPERATOR.test(token))) width = 0;
  }
  return Math.ceil(widest);
}
