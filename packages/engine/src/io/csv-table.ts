// From the text of a CSV file to its table: the separator, the header, and the rows of data.
import Papa from "papaparse/papaparse.min.js";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  filledIn,
  looksLikeHeader,
  nameColumns,
  type Row,
  SAMPLE_ROWS,
  tableStart,
} from "./csv-header.ts";
import { checkLimit, MAX_TENSORS } from "./input.ts";

export interface Layout {
  /** Between cells. By default a tab, semicolon, bar or comma, whichever the rows agree on. */
  separator?: string;
  /** Whether the table's first row names the columns. By default it does, unless it looks like data. */
  header?: boolean;
  /** The number of lines above the table (by default titles are recognised), or a list of lines to leave out, from 1. */
  skipRows?: number | readonly number[];
}

export interface Table {
  readonly separator: string;
  /** The position of each column in a row, by name. */
  readonly columns: Map<string, number>;
  readonly rows: readonly Row[];
}

/** The comma is last, as in a tie it is more likely a decimal mark. */
const SEPARATORS = ["\t", ";", "|", ","];
const MAX_CELLS = 2 ** 24;
const MAX_LINES = 2 ** 21;

function countOf(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}

/** The rows that are not blank. With a `sample`, only the first, and bad quotes are let pass. */
function splitRows(text: string, delimiter: string, firstLine: number, sample?: number): Row[] {
  const { data, errors } = Papa.parse<string[]>(text, {
    delimiter,
    newline: "\n",
    preview: sample,
  });
  const rows: Row[] = [];
  let line = firstLine;
  for (const [i, raw] of data.entries()) {
    if (sample === undefined && errors[0]?.row === i) {
      throw new ValueError(
        `line ${line} has a quoted cell that does not end where it should. ` +
          `The file may be truncated; inside a quoted cell, write a quotation mark twice.`,
      );
    }
    const cells = raw.map((cell) => cell.trim());
    if (cells.some((cell) => cell !== "")) rows.push({ line, cells });
    line += raw.reduce((sum, cell) => sum + countOf(cell, "\n"), 1);
  }
  return rows;
}

/** The most common number of cells, above one; on a tie, that of the earlier row. */
function usualWidth(rows: readonly Row[]): { width: number; count: number } {
  const counts = new Map<number, number>();
  for (const { cells } of rows) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  counts.delete(1);
  const [[width, count] = [1, 0]] = [...counts].sort((a, b) => b[1] - a[1]);
  return { width, count };
}

/** How many of the sample's rows the separator cuts into a table, less those that it leaves whole below. */
function scoreOf(sample: string, separator: string): number {
  const rows = splitRows(sample, separator, 1, SAMPLE_ROWS);
  const { width, count } = usualWidth(rows);
  if (count === 0) return 0;
  const table = rows.slice(rows.findIndex(({ cells }) => cells.length === width));
  const below = table.filter(({ cells }) => cells.length === 1).length;
  return count === 1 && table[0] !== rows[0] ? 0 : count - below;
}

function findSeparator(text: string): string {
  const sample = text.slice(0, 2 ** 20);
  const lines = sample.trim().split(/\n+/, SAMPLE_ROWS);
  // "height", "1,5", "2,25" is one column with decimal commas, not two with no names.
  const isWhole = (line: string): boolean => !/[,\t;|]/.test(line);
  const isDecimal = (line: string): boolean => /^\s*-?\d+,\d+\s*$/.test(line);
  const isColumn = isWhole(lines[0]) && lines.every((line) => isWhole(line) || isDecimal(line));
  if (isColumn && lines.some(isDecimal)) return ";";
  const scores = SEPARATORS.map((separator) => scoreOf(sample, separator));
  const winner = SEPARATORS.find((_, i) => scores[i] > 0 && scores[i] === Math.max(...scores));
  // One column: any separator that it lacks will do, and the comma implies decimal points.
  return winner ?? [",", ...SEPARATORS].find((each) => !sample.includes(each)) ?? "\x1f";
}

function checkWidths(first: Row, rows: readonly Row[], separator: string): void {
  const width = Math.max(
    first.cells.findLastIndex((cell) => cell !== "") + 1,
    Math.min(first.cells.length, usualWidth(rows).width),
  );
  for (const { line, cells } of rows) {
    if (cells.length >= width && filledIn(cells.slice(first.cells.length)) === 0) continue;
    const advice =
      cells.length < width
        ? `The file may be truncated; if the line is a note, give { skipRows: [${line}] }.`
        : `Put quotation marks around cells that contain ${describe(separator)}.`;
    throw new ValueError(
      `line ${line} has ${cells.length} cells, but line ${first.line} has ${first.cells.length}. ${advice} ` +
        `If the table was misjudged, give { separator } or { skipRows }.`,
    );
  }
}

/** A spreadsheet's row of totals would pass for one more sample. */
function checkNoTotals(rows: readonly Row[]): void {
  const labels = rows.map(({ cells }) => /^(?:(?:grand )?totals?|sum):?$/i.exec(cells[0])?.[0]);
  if (rows.length < 2 || labels.findIndex(Boolean) !== rows.length - 1) return;
  const { line } = rows.at(-1)!;
  throw new ValueError(
    `line ${line} starts with ${describe(labels.at(-1))}, so it may not be data. ` +
      `Leave it out with { skipRows: [${line}] }, or keep it with { skipRows: [] }.`,
  );
}

export function readTable(file: string, layout: Layout): Table {
  const whole = file.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const lines = countOf(whole, "\n");
  checkLimit("the file has", lines, MAX_LINES, "lines");
  // Excel reads a first line such as "sep=;" as an instruction.
  const declared = /^"?sep=(.)"?\n/i.exec(whole)?.[1];
  const { skipRows } = layout;
  const above = typeof skipRows === "number" ? skipRows : undefined;
  const omitted = new Set(typeof skipRows === "number" ? [] : skipRows);
  const skipped = above ?? (declared ? 1 : 0);
  const text = skipped === 0 ? whole : whole.split("\n").slice(skipped).join("\n");
  const separator = layout.separator ?? declared ?? findSeparator(text);
  checkLimit("the file has", countOf(text, separator) + lines, MAX_CELLS, "cells");
  const all = splitRows(text, separator, skipped + 1).filter(({ line }) => !omitted.has(line));
  if (all.length === 0) throw new ValueError("the file has no rows. Check the file, and skipRows.");
  checkLimit("the file has", usualWidth(all).width, MAX_TENSORS, "columns");
  const [first, ...rest] = all.slice(above === undefined ? tableStart(all) : 0);
  checkWidths(first, rest, separator);
  if (!Array.isArray(skipRows)) checkNoTotals(rest);
  const hasHeader = layout.header ?? looksLikeHeader(first, rest.slice(0, SAMPLE_ROWS));
  const rows = hasHeader ? rest : [first, ...rest];
  const names = hasHeader ? first.cells : first.cells.map(() => "");
  return { separator, columns: nameColumns(names, rows), rows };
}
