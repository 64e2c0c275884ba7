import type { Line } from "../figure/lines.ts";
import { marker, type SeriesStyle } from "../figure/marks.ts";
import { markerArea, rimOf } from "../figure/overlap.ts";
import { pathOf, shape, stroke, type Point, type Shape } from "../figure/svg.ts";
import type { Series } from "./data.ts";
import { thin } from "./thin.ts";

/** A series in pixels, with NaN for a point that the axes cannot show. */
export interface Placed extends Series, SeriesStyle {
  left: Float64Array;
  top: Float64Array;
  /** A line joins two neighbours only if they have the same number here. */
  passes: Uint32Array;
}

/** Counts how often `order` has gone back, as it does when a second run takes a series' name. */
export function passesOf(order: Float64Array): Uint32Array {
  const turnAt = (at: number): number => Math.sign(order[at] - order[at - 1]) || 0;
  // Falling values, such as a list of learning rates, go forward too.
  const forward = order.reduce((sum, _, at) => sum + turnAt(at), 0) < 0 ? -1 : 1;
  let pass = 0;
  return new Uint32Array(order.length).map((_, at) => (pass += Number(turnAt(at) === -forward)));
}

const MOST_VERTICES = 5000;

export function lineOf({ left, top, passes, color, variant }: Placed): Line {
  const kept = Array.from(thin(top, MOST_VERTICES, (at) => Math.floor(left[at]) || 0));
  const pieces: Point[][] = [];
  kept.forEach((at, index) => {
    if (Number.isNaN(top[at])) return;
    const before = kept[index - 1];
    if (passes[before] !== passes[at] || Number.isNaN(top[before])) pieces.push([]);
    pieces[pieces.length - 1].push([left[at], top[at]]);
  });
  return { color, variant, pieces };
}

export function pointsOf({ left, top, color, variant }: Placed, layers: number): Shape[] {
  if (top.length <= 200) {
    return Array.from(top).flatMap((y, at) =>
      Number.isNaN(y) ? [] : [marker([left[at], y], variant, color, markerArea(44, layers))],
    );
  }
  // One path of dots, each cell of a fine grid inked once: 100,000 elements would be slow.
  const cell = top.length > 20_000 ? 3 : 1;
  const inked = new Set<number>();
  let d = "";
  top.forEach((y, at) => {
    const key = Math.round(left[at] / cell) * 4096 + Math.round(y / cell);
    if (Number.isNaN(key) || inked.has(key)) return;
    inked.add(key);
    d += `M${Math.round(left[at])} ${Math.round(y)}h0`;
  });
  return [stroke(d, color, { strokeWidth: (top.length > 2000 ? 3 : 4.5) + 2 * rimOf(layers) })];
}

/** The points that a line leaves as specks, with no neighbour to join. */
export function lonePoints(series: Placed): Placed {
  const { left, top, passes } = series;
  const joins = (at: number, other: number): boolean =>
    passes[other] === passes[at] && !Number.isNaN(top[other]);
  const isLone = (_: number, at: number): boolean =>
    !Number.isNaN(top[at]) && !joins(at, at - 1) && !joins(at, at + 1);
  return { ...series, left: left.filter(isLone), top: top.filter(isLone) };
}

export const BAND_OPACITY = 0.16;

/** The area between a series' `low` and `high`, as wide within each pixel as at its widest. */
export function bandOf(series: Placed, heightOf: (value: number) => number): Shape[] {
  const { left, low, high, passes, color } = series;
  if (low === undefined || high === undefined) return [];
  const stretches: { x: number; upper: number; lower: number }[][] = [];
  let joined = false;
  for (let at = 0; at < left.length; at++) {
    const [upper, lower] = [high[at], low[at]].map(heightOf);
    const isDrawn = !Number.isNaN(left[at] + upper + lower);
    if (isDrawn && !(joined && passes[at] === passes[at - 1])) stretches.push([]);
    joined = isDrawn;
    if (!isDrawn) continue;
    const stretch = stretches[stretches.length - 1];
    const last = stretch.at(-1);
    if (last && Math.floor(last.x) === Math.floor(left[at])) {
      last.upper = Math.min(last.upper, upper);
      last.lower = Math.max(last.lower, lower);
    } else stretch.push({ x: left[at], upper, lower });
  }
  const stride = Math.ceil(stretches.length / MOST_VERTICES);
  const outlines = stretches
    .filter((_, at) => at % stride === 0)
    .map((stretch) => [
      ...stretch.map(({ x, upper }): Point => [x, upper]),
      ...stretch.map(({ x, lower }): Point => [x, lower]).reverse(),
    ]);
  // The edge keeps the series' own colour where bands overlap, and is all there is of a lone point's.
  const d = outlines.map((outline) => `${pathOf(outline)}Z`).join("");
  return [
    shape("path", { d, fill: color, fillOpacity: BAND_OPACITY, stroke: color, strokeWidth: 0.5 }),
  ];
}
