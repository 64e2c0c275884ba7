import { PAPER, type Theme } from "./colors.ts";
import { swatch, SWATCH_WIDTH, type LegendItem } from "./marks.ts";
import { fitText, label, shape, STRONG, textWidth, toMarkup, wrapText } from "./svg.ts";
import type { Attributes, Point, Shape } from "./svg.ts";

export type Cell = readonly [column: number, row: number];

/** What the reader is told about one datum. */
export interface Reading {
  at: Point;
  heading: string;
  lines: { name: string; value: string; color?: string }[];
  /** Drawn over the figure to show which datum is meant. */
  highlight: Shape[];
}

/** A figure's data as a grid, so that the pointer and the arrow keys share one way in. */
export interface Probe {
  columns: number;
  rows: number;
  locate(at: Point): Cell | undefined;
  read(cell: Cell): Reading | undefined;
}

/** One description of a picture, for React and for files. */
export interface Figure {
  width: number;
  height: number;
  shapes: Shape[];
  legend: LegendItem[];
  probe?: Probe;
}

export const SVG_DEFAULTS = {
  fontSize: 12,
  strokeLinejoin: "round",
  strokeLinecap: "round",
} as const;

/** That of the picture which an output carries. */
export const STATIC_WIDTH = 640;

const MARGIN = 12;
const LINE = 20;

function legendShapes(items: LegendItem[], width: number): { shapes: Shape[]; height: number } {
  let x = 0;
  let y = 0;
  const shapes = items.map((item) => {
    const name = fitText(item.name, width - SWATCH_WIDTH - 6);
    const itemWidth = SWATCH_WIDTH + 6 + textWidth(name);
    if (x > 0 && x + itemWidth > width) [x, y] = [0, y + LINE];
    const transform = `translate(${Math.round(x)} ${y + LINE / 2})`;
    x += itemWidth + 16;
    return shape("g", { transform }, [...swatch(item), label([SWATCH_WIDTH + 6, 0], name)]);
  });
  return { shapes, height: items.length > 0 ? y + LINE + 4 : 0 };
}

/** The figure with its legend drawn under it. */
export function withLegend(figure: Figure): Figure {
  if (figure.legend.length === 0) return figure;
  const legend = legendShapes(figure.legend, figure.width);
  const top = Math.ceil(figure.height);
  const shapes = [
    ...figure.shapes,
    shape("g", { transform: `translate(0 ${top})` }, legend.shapes),
  ];
  return { width: figure.width, height: top + legend.height, shapes, legend: [] };
}

/** On screen a hidden item stays in the legend, to be switched on again. In a file it cannot be. */
export function withoutHidden(figure: Figure, hidden: readonly string[] = []): Figure {
  const legend = figure.legend.filter(({ key }) => key === undefined || !hidden.includes(key));
  return { ...figure, legend };
}

/** Paragraphs, wrapped to `width`. */
export function textFigure(paragraphs: string[], width: number, style: Attributes = {}): Figure {
  const fontSize = Number(style.fontSize ?? SVG_DEFAULTS.fontSize);
  const lineHeight = fontSize + 5;
  const lines = paragraphs.flatMap((text) => wrapText(text, width, fontSize));
  const shapes = lines.map((text, at) => label([0, 6 + at * lineHeight], text, style));
  return { width, height: lines.length * lineHeight - 7, shapes, legend: [] };
}

/** A legend item's sign alone, for a web page. */
export function swatchSvg(item: LegendItem): string {
  const box = { width: SWATCH_WIDTH, height: 12, viewBox: `0 -6 ${SWATCH_WIDTH} 12` };
  const attributes = { ...box, ...SVG_DEFAULTS, ariaHidden: "true" };
  return toMarkup(shape("svg", attributes, swatch(item)), "either");
}

/** The figure as a file of its own, with its title, legend, description and background. */
export function toSvg(figure: Figure, title: string, description: string, theme: Theme): string {
  const heading = textFigure([title], figure.width, { ...STRONG, fontSize: 14 });
  const whole = title ? stack(heading, withLegend(figure)) : withLegend(figure);
  const width = Math.ceil(whole.width + 2 * MARGIN);
  const height = Math.ceil(whole.height + 2 * MARGIN);
  const root = {
    xmlns: "http://www.w3.org/2000/svg",
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    ariaLabel: title || "Figure",
    fontFamily: "system-ui, Helvetica, Arial, sans-serif",
    ...SVG_DEFAULTS,
  };
  const picture = shape("svg", root, [
    shape("desc", {}, [description]),
    shape("rect", { width, height, fill: PAPER }),
    shape("g", { transform: `translate(${MARGIN} ${MARGIN})` }, whole.shapes),
  ]);
  return toMarkup(picture, theme);
}

/** Puts a figure under another, as one picture for export. */
export function stack(upper: Figure, lower: Figure): Figure {
  const top = upper.height + 12;
  const names = new Set(upper.legend.map((item) => item.name));
  return {
    width: Math.max(upper.width, lower.width),
    height: top + lower.height,
    shapes: [...upper.shapes, shape("g", { transform: `translate(0 ${top})` }, lower.shapes)],
    legend: [...upper.legend, ...lower.legend.filter((item) => !names.has(item.name))],
  };
}

/** Sets figures side by side, wrapping at `width`. */
export function tile(figures: Figure[], width: number, gap: number): Figure {
  let x = 0;
  let y = 0;
  let height = 0;
  const shapes = figures.map((figure) => {
    if (x > 0 && x + figure.width > width) [x, y] = [0, height + 12];
    const transform = `translate(${x} ${y})`;
    [x, height] = [x + figure.width + gap, Math.max(height, y + figure.height)];
    return shape("g", { transform }, figure.shapes);
  });
  return { width, height, shapes, legend: [] };
}
