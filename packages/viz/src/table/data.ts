import { format } from "d3-format";
import * as v from "valibot";
import { listOf, title } from "../data/kind.ts";
import { anyNumber } from "../data/numbers.ts";
import { brief } from "../figure/format.ts";

export const MAX_COLUMNS = 200;
export const MAX_ROWS = 10_000;

/** The part of d3-format's language that has no width, which a file could make enormous. */
export const numberFormat = v.pipe(
  v.string(),
  v.regex(/^\+?,?(\.\d\d?)?~?[defgrs%]$/, 'Expected a format such as ".1%", ".3f" or ".2e"'),
);

// A bare string is text, so a number that JSON lacks is wrapped: { number: "NaN" }.
const cell = v.union([
  v.string(),
  v.number(),
  v.nan(),
  v.null(),
  v.pipe(
    v.object({ number: anyNumber }),
    v.transform(({ number }) => number),
  ),
]);

export const tableSchema = v.pipe(
  v.object({
    title,
    columns: listOf(v.object({ name: v.string(), format: v.optional(numberFormat) }), MAX_COLUMNS),
    rows: listOf(v.array(cell), MAX_ROWS),
  }),
  v.check(
    ({ columns, rows }) => rows.every((row) => row.length === columns.length),
    "A row does not have a value for each column",
  ),
);

export type StoredTable = v.InferInput<typeof tableSchema>;
export type TableData = v.InferOutput<typeof tableSchema>;
export type TableCell = TableData["rows"][number][number];

export function cellText(value: TableCell, specifier?: string): string {
  if (typeof value !== "number") return value ?? "";
  return specifier && Number.isFinite(value) ? format(specifier)(value) : brief(value, 6);
}

export function numericColumns({ columns, rows }: TableData): boolean[] {
  return columns.map((_, at) => rows.some((row) => typeof row[at] === "number"));
}
