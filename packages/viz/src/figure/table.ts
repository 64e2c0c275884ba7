import { cumsum, max, range } from "d3-array";
import { ALARM, dtypeColor, dtypeIn, GRID, INK, RULE } from "./colors.ts";
import type { Figure } from "./figure.ts";
import { plural } from "./format.ts";
import { swatch, SWATCH_WIDTH, type LegendItem } from "./marks.ts";
import { dot, label, line, RIGHT, shape, STRONG, textWidth, wrapText, type Shape } from "./svg.ts";

export interface TextCell {
  /** It may have several lines. */
  text: string;
  isNumber?: boolean;
  isAlarm?: boolean;
  /** The colour of a dot before the text. */
  color?: string;
  swatch?: LegendItem;
}

/** One description of a table, for React, for pictures and for an exported page. */
export interface TextTable {
  caption?: string;
  header: TextCell[];
  rowCount: number;
  /** A function, since most rows of a long table are never shown. */
  rowAt: (index: number) => TextCell[];
  /** How many rows are on show, if not all. */
  limit?: number;
  hasRowHeaders?: boolean;
  /** The reader sees only its caption. */
  isFolded?: boolean;
}

const LINE_HEIGHT = 16;
const PADDING = 5;
const COLUMN_GAP = 24;
const WIDEST_TEXT = 340;

/** The colour of a label that begins with a dtype, such as "bfloat16, Kahan". */
export function labelColor(text: string): string | undefined {
  const dtype = dtypeIn(text);
  return dtype !== undefined && text.startsWith(dtype) ? dtypeColor(dtype) : undefined;
}

export const shownRows = ({ rowCount, rowAt, limit = rowCount }: TextTable): TextCell[][] =>
  range(Math.min(rowCount, limit)).map(rowAt);

/** What is said under a table that has no rows, or more than it shows. */
export function footnote({ rowCount, limit = rowCount }: TextTable): string {
  if (rowCount === 0) return "No rows";
  return rowCount > limit ? `and ${plural(rowCount - limit, "more row")}` : "";
}

const linesOf = ({ text }: TextCell): string[] =>
  text
    .split("\n")
    .flatMap((each) => (textWidth(each) > WIDEST_TEXT ? wrapText(each, WIDEST_TEXT) : each));

const signWidth = (cell: TextCell): number =>
  cell.swatch ? SWATCH_WIDTH + 6 : cell.color ? 14 : 0;

const cellWidth = (cell: TextCell): number =>
  signWidth(cell) + (max(linesOf(cell), (text) => textWidth(text, 13)) ?? 0);

function cellShapes(
  cell: TextCell,
  left: number,
  right: number,
  y: number,
  isHeader: boolean,
): Shape[] {
  const style = {
    fill: cell.isAlarm ? ALARM : INK,
    ...(isHeader && STRONG),
    ...(cell.isNumber && RIGHT),
  };
  const x = cell.isNumber ? right : left + signWidth(cell);
  const signX = cell.isNumber ? right - cellWidth(cell) : left;
  const shapes = linesOf(cell).map((text, at) => label([x, y + at * LINE_HEIGHT], text, style));
  if (cell.color) shapes.push(dot([signX + 4, y], 4, { fill: cell.color }));
  if (cell.swatch) {
    shapes.push(shape("g", { transform: `translate(${signX} ${y})` }, swatch(cell.swatch)));
  }
  return shapes;
}

/** As wide as its text needs. */
export function tableFigure(table: TextTable): Figure {
  const rows = [table.header, ...shownRows(table)];
  const widths = table.header.map((_, at) =>
    Math.ceil(max(rows, (row) => cellWidth(row[at])) ?? 0),
  );
  const rights = cumsum(widths, (width, at) => width + (at > 0 ? COLUMN_GAP : 0));
  const width = rights.at(-1) ?? 0;
  const isHeader = (row: number, column: number): boolean =>
    row === 0 || (column === 0 && Boolean(table.hasRowHeaders));
  let top = 0;
  const shapes = rows.flatMap((row, index) => {
    const y = top + PADDING + LINE_HEIGHT / 2;
    top += 2 * PADDING + LINE_HEIGHT * (max(row, (cell) => linesOf(cell).length) || 1);
    return [
      ...row.flatMap((cell, at) =>
        cellShapes(cell, rights[at] - widths[at], rights[at], y, isHeader(index, at)),
      ),
      line([0, top], [width, top], index === 0 ? RULE : GRID),
    ];
  });
  const note = footnote(table);
  if (note) shapes.push(label([0, top + PADDING + LINE_HEIGHT / 2], note));
  const height = top + (note ? LINE_HEIGHT + 2 * PADDING : 1);
  return { width: Math.max(width, 160), height, shapes, legend: [] };
}
