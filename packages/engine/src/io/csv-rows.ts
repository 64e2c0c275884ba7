// From the text of a CSV file to rows of cells.
import Papa from "papaparse/papaparse.min.js";
import { ValueError } from "../numeric/errors.ts";
import { isMissing, isNumber } from "./csv-numbers.ts";

export interface Row {
  /** The line of the file on which it starts, from 1. */
  readonly line: number;
  /** That line, as it was written. */
  readonly text: string;
  readonly cells: string[];
}

/** How many rows are looked at to judge a file's layout. */
export const SAMPLE_ROWS = 200;

export const countFilled = (cells: readonly string[]): number =>
  cells.filter((cell) => cell !== "").length;

export const isFilled = ({ cells }: Row): boolean => cells.some((cell) => cell !== "");
export const isText = (cell: string): boolean => !isMissing(cell) && !isNumber(cell);
export const hasNumbers = ({ cells }: Row): boolean => cells.some(isNumber);

export function isNumberColumn(rows: readonly Row[], position: number): boolean {
  const column = rows.map(({ cells }) => cells[position] ?? "");
  return !column.some(isText) && column.some(isNumber);
}

/** The cells of a row that are text, in columns that hold only numbers below it. */
export function textAboveNumbers({ cells }: Row, below: readonly Row[]): string[] {
  return cells.filter((cell, i) => isText(cell) && isNumberColumn(below, i));
}

export function countOf(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}

/** The most common number of cells, above one; on a tie, that of the earlier row. */
export function usualWidth(rows: readonly Row[]): { width: number; count: number } {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  counts.delete(1);
  const [[width, count] = [1, 0]] = [...counts].sort((a, b) => b[1] - a[1]);
  return { width, count };
}

function parse(text: string, delimiter: string): { rows: Row[]; badlyQuoted: Row | undefined } {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: "\n" });
  const lines = text.split("\n");
  let next = 1;
  const rows = data.map((raw) => {
    const line = next;
    next += raw.reduce((sum, cell) => sum + countOf(cell, "\n"), 1);
    return { line, text: lines[line - 1], cells: raw.map((cell) => cell.trim()) };
  });
  return { rows, badlyQuoted: rows[errors[0]?.row ?? -1] };
}

/** Every row, empty ones included. */
export function splitRows(text: string, separator: string): Row[] {
  const { rows, badlyQuoted } = parse(text, separator);
  if (badlyQuoted === undefined) return rows;
  throw new ValueError(
    `line ${badlyQuoted.line} has a quoted cell that does not end where it should. ` +
      `The file may be truncated; inside a quoted cell, write a quotation mark twice.`,
  );
}

/** The rows that are not empty, for trying out a separator. Bad quotes are let pass. */
export function sampleRows(sample: string, separator: string): Row[] {
  return parse(sample, separator).rows.filter(isFilled);
}
