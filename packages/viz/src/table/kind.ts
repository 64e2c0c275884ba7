import { ascending, descending, sort } from "d3-array";
import * as v from "valibot";
import type { Kind } from "../data/kind.ts";
import { memoizeLast } from "../data/memo.ts";
import { count } from "../data/numbers.ts";
import { alignColumns } from "../figure/format.ts";
import { footnote, labelColor, shownRows, type TextCell, type TextTable } from "../figure/table.ts";
import { cellText, numericColumns, tableSchema } from "./data.ts";
import type { StoredTable, TableCell, TableData } from "./data.ts";

export const PAGE_ROWS = 100;
const TEXT_ROWS = 40;

export interface Order {
  column: number;
  direction: "ascending" | "descending";
}

export interface TableState {
  order?: Order;
  /** How many rows are on show. */
  limit?: number;
}

export const ORDER_SIGNS = { ascending: " ↑", descending: " ↓" };

const sortedRows = memoizeLast(({ rows }: TableData, order: Order | undefined): TableCell[][] => {
  if (order === undefined) return rows;
  const compare = order.direction === "ascending" ? ascending : descending;
  const rank = (value: TableCell): number =>
    value === null || Number.isNaN(value) ? 2 : Number(typeof value === "string");
  return sort(rows, ({ [order.column]: a }, { [order.column]: b }) =>
    rank(a) === rank(b) ? compare(a ?? 0, b ?? 0) || 0 : rank(a) - rank(b),
  );
});

export function shownTable(data: TableData, { order, limit = PAGE_ROWS }: TableState): TextTable {
  const rows = sortedRows(data, order);
  const numeric = numericColumns(data);
  const cellOf = (text: string, at: number): TextCell => ({
    text,
    isNumber: numeric[at],
    color: labelColor(text),
  });
  return {
    header: data.columns.map(({ name }, at) =>
      cellOf(order?.column === at ? name + ORDER_SIGNS[order.direction] : name, at),
    ),
    rowCount: rows.length,
    rowAt: (index) =>
      rows[index].map((value, at) => ({
        ...cellOf(cellText(value, data.columns[at].format), at),
        isAlarm: typeof value === "number" && !Number.isFinite(value),
      })),
    limit,
  };
}

export const tableKind: Kind<StoredTable, TableData, TableState> = {
  name: "table",
  schema: tableSchema,
  stateSchema: ({ columns }) =>
    v.object({
      order: v.optional(
        v.object({
          column: v.pipe(count, v.ltValue(columns.length)),
          direction: v.picklist(["ascending", "descending"]),
        }),
      ),
      limit: v.optional(count),
    }),
  draw: (data, _width, state) => ({ table: shownTable(data, state) }),
  text(data, state = {}) {
    const table = shownTable(data, { ...state, limit: TEXT_ROWS });
    const rows = [table.header, ...shownRows(table)].map((row) => row.map(({ text }) => text));
    const isNumeric = (at: number): boolean => Boolean(table.header[at].isNumber);
    return `${alignColumns(rows, isNumeric)}\n${footnote(table)}`.trimEnd();
  },
  sheet: (data, { order } = {}) => [
    data.columns.map(({ name }) => name),
    ...sortedRows(data, order).map((row) => row.map((value) => value ?? "")),
  ],
};
