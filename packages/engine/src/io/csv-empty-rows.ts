// A row with nothing in its cells is missing values to pandas, and spacing to a spreadsheet.
import { ValueError } from "../numeric/errors.ts";
import { isFilled, type Row, SAMPLE_ROWS } from "./csv-rows.ts";

export type EmptyRows = "keep" | "skip";

interface Layout {
  readonly separator: string;
  readonly width: number;
  /** Whether its lines end as Excel's do, with a carriage return. */
  readonly mayBeFromExcel: boolean;
  readonly emptyRows: EmptyRows | undefined;
}

/** Whether an empty row has each of its cells, as `,,` or `""`, and is not just a blank line. */
function isWrittenOut({ text, cells }: Row, { separator, width }: Layout): boolean {
  const isBare = text.split(separator).every((cell, i) => /^(?:"")?$/.test(i ? cell.trim() : cell));
  return isBare && text !== "" && cells.length === width;
}

/** A spreadsheet writes at most 15 digits, and three as 3. In a column with gaps, pandas writes 3.0. */
const isFromPandas = (cell: string): boolean =>
  /^-?\d+[.,]0$/.test(cell) || /[1-9]\d{15}/.test(cell.replace(/[.,]/, ""));

/** A spreadsheet ends a file with empty rows if cells below the table were ever formatted. */
function endsInPadding(rows: readonly Row[], end: number): boolean {
  if (rows[end].text.includes('"')) return false;
  const cells = rows.slice(0, SAMPLE_ROWS).flatMap((row) => row.cells);
  if (cells.some(isFromPandas)) return false;
  if (cells.some((cell) => /^-?\d+$/.test(cell))) return true;
  throw new ValueError(
    `from line ${rows[end].line} on, the rows are empty. They could be missing values or a spreadsheet's ` +
      `padding. Give { emptyRows: "keep" } to read them as NaN, or { emptyRows: "skip" }.`,
  );
}

/** The rows of data: those with something in them, and the empty ones that stand for missing values. */
export function withMissingRows(all: readonly Row[], layout: Layout): readonly Row[] {
  const { emptyRows, width, mayBeFromExcel } = layout;
  if (emptyRows === "skip") return all.filter(isFilled);
  // R and Excel write a missing value of a lone column as a blank line.
  const isKept = (row: Row): boolean => emptyRows === "keep" && row.cells.length === width;
  const rows = all.filter((row) => isFilled(row) || isWrittenOut(row, layout) || isKept(row));
  const end = rows.findLastIndex(isFilled) + 1;
  const isInDoubt = emptyRows === undefined && rows.length - end > (mayBeFromExcel ? 0 : 1);
  return isInDoubt && endsInPadding(rows, end) ? rows.slice(0, end) : rows;
}
