// Where a table starts, and what its columns are called.
import { ValueError } from "../numeric/errors.ts";
import { isNumber } from "./csv-numbers.ts";
import {
  countFilled,
  hasNumbers,
  isText,
  type Row,
  SAMPLE_ROWS,
  textAboveNumbers,
} from "./csv-rows.ts";
import { isUnit } from "./csv-units.ts";

const MOST_TITLE_ROWS = 30;

const isYear = (cell: string): boolean => /^(19|20)\d\d$/.test(cell);
const countsFrom = (start: number, cells: readonly string[]): boolean =>
  cells.every((cell, i) => cell === String(start + i));

/** pandas numbers unnamed columns from 0, after an empty cell if it writes its index. */
function numbersColumns({ line, cells }: Row, below: readonly Row[]): boolean {
  if (cells[0] === "") return countsFrom(0, cells.slice(1));
  if (!countsFrom(0, cells)) return false;
  const numbers = below.flatMap((row) => row.cells.filter(isNumber));
  if (numbers.length === 0 || numbers.some((cell) => /^-?\d+$/.test(cell))) return false;
  // A writer that spells three as 3.0 would not spell a value of zero as 0.
  if (cells.length > 2 || numbers.some((cell) => cell.endsWith(".0"))) return true;
  if (cells.length === 1) return false;
  throw new ValueError(
    `line ${line} could be data, or the names 0 and 1 that pandas gives to columns. ` +
      `Give { header: false } for data, or { header: true } for names.`,
  );
}

/** Whether a row names the columns of those below it. */
export function looksLikeHeader(row: Row, below: readonly Row[]): boolean {
  const { cells } = row;
  const numbers = cells.filter(isNumber);
  if (numbers.length === 0) return cells.some(isText);
  const namesYears =
    numbers.every(isYear) &&
    cells.some((cell, i) => isYear(cell) && !isYear(below[0]?.cells[i] ?? cell));
  return namesYears || textAboveNumbers(row, below).length > 0 || numbersColumns(row, below);
}

/** Whether `row`, further down, shows that `above` is a title or a note and not the table's first row. */
function supersedes(row: Row, above: Row, below: readonly Row[]): boolean {
  const had = countFilled(above.cells);
  const has = countFilled(row.cells);
  const isLoneText = had === 1 && isText(above.cells[0]);
  if (has > had && isLoneText) return true;
  // Only a header has words where the rows below it have numbers.
  const headsNumbers = textAboveNumbers(row, below).length > 0;
  if (has > had) return headsNumbers || (has > had + 1 && looksLikeHeader(row, below));
  // A row as full as the header may be its units, unless a blank line or a number sets them apart.
  const isApart = row.line > above.line + 1 || hasNumbers(above) || has === 1;
  return has === had && isApart && headsNumbers && row.cells.every((cell) => !isNumber(cell));
}

/** Passes over the titles and notes, which may be padded with empty cells to the table's width. */
export function tableStart(rows: readonly Row[]): number {
  const sample = rows.slice(0, SAMPLE_ROWS);
  const fullest = Math.max(...sample.map(({ cells }) => countFilled(cells)));
  let start = 0;
  for (let i = 1; i < Math.min(sample.length, MOST_TITLE_ROWS); i++) {
    const row = sample[i];
    const adjoins = row.line - sample[start].line === i - start;
    const isNoFuller = countFilled(row.cells) <= countFilled(sample[start].cells);
    if (adjoins && isNoFuller && row.cells.every((cell) => !cell || isUnit(cell))) continue;
    if (supersedes(row, sample[start], sample.slice(i + 1))) start = i;
    else if (hasNumbers(row) && countFilled(row.cells) >= Math.min(fullest, 3)) break;
  }
  return start;
}

/** R's write.table starts each row with its name, and has no cell for that in the header. */
export function withRowNames(table: readonly Row[], separator: string): readonly Row[] {
  const [header, ...rows] = table;
  const isOneShort = rows.every(({ cells }) => cells.length === header.cells.length + 1);
  if (rows.length === 0 || !isOneShort || hasNumbers(header)) return table;
  const names = rows.map(({ cells }) => cells[0]);
  const areQuoted = table.every(({ text }) => text.startsWith('"')) && rows[0].cells.at(-1) !== "";
  // Between commas, the extra cell is more likely half of a number.
  const areNumbered = separator !== "," && (countsFrom(0, names) || countsFrom(1, names));
  if (!areQuoted && !(areNumbered && rows.some(({ cells }) => cells.at(-1)))) return table;
  return [{ ...header, cells: ["", ...header.cells] }, ...rows];
}

/** A column with no name is named by its position, and a repeated name gets `_1`, `_2`. */
export function nameColumns(names: readonly string[], rows: readonly Row[]): Map<string, number> {
  const columns = new Map<string, number>();
  const repeats = new Map<string, number>();
  const given = new Set(names);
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
