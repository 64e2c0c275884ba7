import { cumsum, max } from "d3-array";
import type { Kind } from "../data/kind.ts";
import { dtypeColor, dtypeIn, GRID, INK, RULE } from "../figure/colors.ts";
import type { Figure } from "../figure/figure.ts";
import { alignColumns, plural } from "../figure/format.ts";
import { dot, fitText, label, line, RIGHT, STRONG, textWidth } from "../figure/svg.ts";
import { numericColumns, rowTexts, tableSchema, type StoredTable, type TableData } from "./data.ts";

const STATIC_ROWS = 40;
const ROW_HEIGHT = 26;
const WIDEST_COLUMN = 340;

/** The colour of a label that begins with a dtype, such as "bfloat16, Kahan". */
export function labelColor(text: string): string | undefined {
  const dtype = dtypeIn(text);
  return dtype !== undefined && text.startsWith(dtype) ? dtypeColor(dtype) : undefined;
}

function footnote({ rows }: TableData): string {
  if (rows.length === 0) return "No rows";
  return rows.length > STATIC_ROWS ? `and ${plural(rows.length - STATIC_ROWS, "more row")}` : "";
}

const staticRows = (data: TableData): string[][] => [
  data.columns.map(({ name }) => name),
  ...rowTexts(data, STATIC_ROWS),
];

export function tableFigure(data: TableData, least: number): Figure {
  const rows = staticRows(data);
  const numeric = numericColumns(data);
  const widths = data.columns.map(
    (_, at) => Math.min(WIDEST_COLUMN, max(rows, (row) => textWidth(row[at], 13)) ?? 0) + 40,
  );
  const ends = cumsum(widths);
  const tableWidth = ends.at(-1) ?? 0;
  const shapes = rows.flatMap((row, index) => {
    const [y, bottom] = [(index + 0.5) * ROW_HEIGHT, (index + 1) * ROW_HEIGHT];
    const cells = row.flatMap((text, at) => {
      const [start, color] = [ends[at] - widths[at], labelColor(text)];
      const shown = fitText(text, WIDEST_COLUMN);
      const style = { fill: INK, ...(index === 0 && STRONG), ...(numeric[at] && RIGHT) };
      const x = numeric[at] ? ends[at] - 12 : start + (color ? 14 : 0);
      const dotX = numeric[at] ? x - textWidth(shown, 13) - 8 : start + 4;
      return [label([x, y], shown, style), ...(color ? [dot([dotX, y], 4, { fill: color })] : [])];
    });
    return [...cells, line([0, bottom], [tableWidth, bottom], index === 0 ? RULE : GRID)];
  });
  const note = footnote(data);
  if (note) shapes.push(label([0, (rows.length + 0.5) * ROW_HEIGHT], note));
  const height = (rows.length + (note ? 1 : 0)) * ROW_HEIGHT + 1;
  const width = Math.max(tableWidth, 160, Math.min(least, textWidth(data.title, 15)));
  return { width, height, shapes, legend: [] };
}

export const tableKind: Kind<StoredTable, TableData> = {
  name: "table",
  schema: tableSchema,
  figure: tableFigure,
  text(data) {
    const numeric = numericColumns(data);
    return `${alignColumns(staticRows(data), (at) => numeric[at])}\n${footnote(data)}`.trimEnd();
  },
  sheet: ({ columns, rows }) => [
    columns.map(({ name }) => name),
    ...rows.map((row) => row.map((value) => value ?? "")),
  ],
};
