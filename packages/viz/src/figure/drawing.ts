import { max } from "d3-array";
import { stack, textFigure, withLegend, type Figure } from "./figure.ts";
import { textWidth } from "./svg.ts";
import { tableFigure, type TextTable } from "./table.ts";

/** All that a view shows, from the top down. */
export interface Drawing {
  /** What its controls are set to, since a file has no controls. */
  captions?: string[];
  figure?: Figure;
  table?: TextTable;
}

/** The drawing as one picture. A table alone is as narrow as it, its captions and the title allow. */
export function flatten(
  { captions = [], figure, table }: Drawing,
  title: string,
  room: number,
): Figure {
  const rows = table && !table.isFolded ? tableFigure(table) : undefined;
  const wordsWidth = max([title, ...captions], (text) => textWidth(text, 15)) ?? 0;
  const width = figure?.width ?? Math.max(rows?.width ?? 0, Math.min(room, Math.ceil(wordsWidth)));
  const parts = [
    captions.length > 0 && textFigure(captions, width),
    figure && withLegend(figure),
    rows && table?.caption !== undefined && textFigure([table.caption], width),
    rows,
  ];
  const whole = parts.filter((part) => typeof part === "object").reduce(stack);
  return { ...whole, width: Math.max(whole.width, width) };
}
