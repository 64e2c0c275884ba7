import { INK, MUTED, PAPER, resolveColors, type Theme } from "./colors.ts";

export type Attributes = Record<string, string | number | undefined>;

/** An SVG element as plain data, which becomes either markup or React elements. */
export interface Shape {
  tag: string;
  /** Named as in React: `strokeWidth`. */
  attributes: Attributes;
  children: (Shape | string)[];
}

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export type Point = readonly [x: number, y: number];

/** Browsers misdraw coordinates past about 10^7, and tenths of a pixel keep files small. */
export function pixel(value: number): number {
  return Math.round(Math.max(-1e6, Math.min(1e6, value || 0)) * 10) / 10;
}

export function shape(
  tag: string,
  attributes: Attributes,
  children: Shape["children"] = [],
): Shape {
  return { tag, attributes, children };
}

export function rect(box: Box, attributes: Attributes): Shape {
  const [width, height] = [box.width, box.height].map((size) => pixel(Math.max(0, size)));
  return shape("rect", { x: pixel(box.x), y: pixel(box.y), width, height, ...attributes });
}

export function pathOf(points: readonly Point[]): string {
  return points.map(([x, y], at) => `${at ? "L" : "M"}${pixel(x)} ${pixel(y)}`).join("");
}

export function stroke(d: string, color: string, attributes: Attributes = {}): Shape {
  return shape("path", { d, fill: "none", stroke: color, ...attributes });
}

export function line(from: Point, to: Point, color: string, attributes?: Attributes): Shape {
  return stroke(pathOf([from, to]), color, attributes);
}

export function dot([x, y]: Point, radius: number, attributes: Attributes): Shape {
  return shape("circle", { cx: pixel(x), cy: pixel(y), r: radius, ...attributes });
}

/** Text whose middle is at the height of `at`. */
export function label(
  at: Point,
  content: string | Shape["children"],
  attributes: Attributes = {},
): Shape {
  return shape(
    "text",
    { x: pixel(at[0]), y: pixel(at[1]), dy: "0.35em", fill: MUTED, ...attributes },
    typeof content === "string" ? [content] : content,
  );
}

export const STRONG: Attributes = { fill: INK, fontWeight: 600 };
export const CENTRED: Attributes = { textAnchor: "middle" };
export const RIGHT: Attributes = { textAnchor: "end" };
/** Keeps text legible over lines. */
export const HALO: Attributes = { stroke: PAPER, strokeWidth: 3, paintOrder: "stroke" };
export const MONO: Attributes = { fontFamily: "ui-monospace, Menlo, Consolas, monospace" };

/** A nested `svg` clips with no id, which would clash between the figures of one page. */
export function clip(box: Box, children: Shape[]): Shape {
  const { x, y, width, height } = rect(box, {}).attributes;
  const viewBox = `${x} ${y} ${width} ${height}`;
  return shape("svg", { x, y, width, height, viewBox, overflow: "hidden" }, children);
}

/** A generous guess, since no font can be measured in a worker. */
export function textWidth(text: string, fontSize = 12): number {
  const narrow = text.match(/[ijlrtf.,:;'|()[\] ]/g)?.length ?? 0;
  const wide = text.match(/[mwMW%]/g)?.length ?? 0;
  return (text.length * 0.63 - narrow * 0.27 + wide * 0.3) * fontSize;
}

export function fitText(text: string, width: number, fontSize = 12): string {
  let kept = text.slice(0, Math.max(1, Math.ceil(width / (0.3 * fontSize))));
  if (kept === text && textWidth(text, fontSize) <= width) return text;
  while (kept.length > 1 && textWidth(`${kept}…`, fontSize) > width) kept = kept.slice(0, -1);
  return `${kept}…`;
}

/** Breaks at spaces, and inside a word that is longer than a line. */
export function wrapText(text: string, width: number, fontSize = 12): string[] {
  const columns = Math.max(8, Math.floor(width / (0.58 * fontSize)));
  const lines = text.match(new RegExp(`\\S.{0,${columns - 1}}(?=\\s|$)|\\S{${columns}}`, "g"));
  return lines ?? [];
}

function escapeXml(text: string): string {
  return text
    .replace(/[^\P{Cc}\t\n\r]|[\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);
}

const CAMEL_CASE = new Set(["viewBox", "preserveAspectRatio"]);

export function toMarkup(node: Shape | string, theme: Theme): string {
  if (typeof node === "string") return escapeXml(node);
  const attributes = Object.entries(node.attributes).map(([key, value]) => {
    if (value === undefined) return "";
    const name = CAMEL_CASE.has(key) ? key : key.replace(/[A-Z]/g, "-$&").toLowerCase();
    return ` ${name}="${escapeXml(resolveColors(String(value), theme))}"`;
  });
  const children = node.children.map((child) => toMarkup(child, theme));
  return `<${node.tag}${attributes.join("")}>${children.join("")}</${node.tag}>`;
}
