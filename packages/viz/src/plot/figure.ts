import { range } from "d3-array";
import { chart, domainOf, fitsAxis, notice, type Axis, type Chart } from "../figure/axes.ts";
import { MUTED, PAPER, RULE } from "../figure/colors.ts";
import type { Figure, Probe } from "../figure/figure.ts";
import { brief, clamp } from "../figure/format.ts";
import { dashOf, glyph, marker, seriesStyles } from "../figure/marks.ts";
import type { Glyph, LegendItem, SeriesStyle } from "../figure/marks.ts";
import { clip, dot, line, pixel, stroke, type Point, type Shape } from "../figure/svg.ts";
import type { PlotData, Series } from "./data.ts";
import { thin } from "./thin.ts";

/** By how many later lines lie on a line, so that runs which agree can all be seen. */
const WIDTHS = [1.75, 4.25, 7];

type Drawn = Series & SeriesStyle;

/** A series in pixels, with NaN for a point that the axes cannot show. */
interface Placed extends Drawn {
  left: Float64Array;
  top: Float64Array;
}

export interface PlotState {
  hidden?: ReadonlySet<string>;
  height?: number;
  /** Overrides the colours that the names would give, in the order of the series. */
  styles?: SeriesStyle[];
  /** The lines wander in two dimensions, so each gets a marker at its end. */
  paths?: boolean;
}

function axisOf(data: PlotData, side: "x" | "y", shown: Series[]): Axis {
  const log = data[`${side}Scale`] === "log";
  const given = data[`${side}Domain`];
  const lists = shown.map((series) => series[side]);
  const wholeNumbers = lists.every((values) => values.every(Number.isInteger));
  return {
    title: data[`${side}Label`],
    domain: domainOf(given?.every((end) => fitsAxis(end, log)) ? [given] : lists, log),
    log,
    exact: given !== undefined || (side === "x" && data.mark === "line"),
    wholeNumbers: wholeNumbers && given === undefined,
  };
}

function place(series: Drawn, data: PlotData, { x, y }: Chart): Placed {
  const [logX, logY] = [data.xScale === "log", data.yScale === "log"];
  const left = series.x.map((value) => (fitsAxis(value, logX) ? x(value) : NaN));
  const top = series.y.map((value, at) =>
    fitsAxis(value, logY) && !Number.isNaN(left[at]) ? clamp(y(value), -1e6, 1e6) : NaN,
  );
  return { ...series, left, top };
}

function lineOf({ left, top, color, variant }: Placed, strokeWidth: number): Shape {
  const kept = thin(top, 5000, (at) => Math.floor(left[at]) || 0);
  let d = "";
  let joined = false;
  for (const at of Array.from(kept)) {
    const drawn = !Number.isNaN(top[at]);
    // "h0" leaves a dot where a point has no neighbour to join.
    if (drawn)
      d += `${joined ? "L" : "M"}${pixel(left[at])} ${pixel(top[at])}${joined ? "" : "h0"}`;
    joined = drawn;
  }
  return stroke(d, color, {
    // A hairline is far quicker to draw than anything wider.
    strokeWidth: kept.length > 600 ? 1 : strokeWidth,
    strokeDasharray: dashOf(variant),
    opacity: kept.length <= 600 && strokeWidth === WIDTHS[2] ? 0.45 : undefined,
  });
}

function pointsOf({ left, top, color, variant }: Placed): Shape[] {
  if (top.length <= 200) {
    return Array.from(top).flatMap((y, at) =>
      Number.isNaN(y) ? [] : [marker([left[at], y], variant, color, 44)],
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
  return [stroke(d, color, { strokeWidth: top.length > 2000 ? 3 : 4.5, opacity: 0.75 })];
}

/** The points that a line leaves as specks, with no neighbour to join. */
function lonePoints(series: Placed): Placed {
  const { left, top } = series;
  const isGap = (at: number): boolean => Number.isNaN(top[at] ?? NaN);
  const isLone = (_: number, at: number): boolean => !isGap(at) && isGap(at - 1) && isGap(at + 1);
  return { ...series, left: left.filter(isLone), top: top.filter(isLone) };
}

/** Whether `b` would hide the solid line `a` for half its length. */
function coincide(a: Placed, b: Placed): boolean {
  if (a.variant > 0 || a.color === b.color) return false;
  const length = Math.min(a.top.length, b.top.length);
  const samples = range(0, length, Math.ceil(length / 40));
  const close = samples.filter(
    (at) => Math.hypot(a.left[at] - b.left[at], a.top[at] - b.top[at]) < 2,
  );
  return close.length > samples.length / 2;
}

function endOf({ left, top, color, variant }: Placed): Shape[] {
  const last = top.findLastIndex((y) => !Number.isNaN(y));
  return last < 0 ? [] : [marker([left[last], top[last]], variant, color, 80)];
}

const OFF_AXIS: [Glyph, string, (value: number) => boolean][] = [
  ["nan", "NaN", Number.isNaN],
  ["infinity", "Infinity", (value) => value === Infinity],
  ["negativeInfinity", "below the axis", (value) => value <= 0],
];

/** Marks where each stretch of values that the axis cannot show begins. */
function offAxisMarks(series: Placed, { box }: Chart): { name: Glyph; mark: Shape }[] {
  const marks: { name: Glyph; mark: Shape }[] = [];
  const { left, top, y, color } = series;
  let latest = -Infinity;
  for (let at = 0; at < y.length && marks.length < 60; at++) {
    const continues = at > 0 && Object.is(y[at], y[at - 1]) && !Number.isNaN(left[at - 1]);
    const inside = left[at] >= box.x - 1 && left[at] <= box.x + box.width + 1;
    if (!Number.isNaN(top[at]) || continues || !inside || Math.abs(left[at] - latest) < 10)
      continue;
    const [name] = OFF_AXIS.find(([, , test]) => test(y[at])) ?? OFF_AXIS[0];
    const edge = name === "negativeInfinity" ? box.y + box.height - 6 : box.y;
    const height = name === "nan" && top[at - 1] >= box.y ? top[at - 1] : edge;
    latest = left[at];
    marks.push({ name, mark: glyph([latest, Math.min(height, box.y + box.height)], name, color) });
  }
  return marks;
}

function nearest(length: number, distanceOf: (index: number) => number): [number, number] {
  let [best, least] = [0, Infinity];
  for (let at = 0; at < length; at++) {
    const distance = distanceOf(at);
    if (distance < least) [best, least] = [at, distance];
  }
  return [best, least];
}

function probeOf(data: PlotData, all: Placed[], { box }: Chart, scatter: boolean): Probe {
  const heightOf = (series: Placed, at: number): number =>
    clamp(series.top[at] || box.y, box.y, box.y + box.height);
  return {
    columns: Math.max(0, ...all.map((series) => series.y.length)),
    rows: all.length,
    locate([x, y]) {
      const found = all.map((series) =>
        nearest(series.y.length, (at) =>
          Math.hypot(series.left[at] - x, (heightOf(series, at) - y) * (scatter ? 1 : 0.05)),
        ),
      );
      const [row, distance] = nearest(all.length, (at) => found[at][1]);
      return distance < Infinity ? [found[row][0], row] : undefined;
    },
    read([column, row]) {
      const chosen = all[row];
      const index = Math.min(column, chosen.y.length - 1);
      if (index < 0) return undefined;
      const left = clamp(chosen.left[index] || box.x, box.x, box.x + box.width);
      const points = all.flatMap((series) => {
        if (series === chosen) return [{ series, at: index }];
        const [at, gap] = nearest(series.y.length, (i) => Math.abs(series.left[i] - left));
        return !scatter && gap < 1 && all.length <= 12 ? [{ series, at }] : [];
      });
      const spot = (series: Placed, at: number): Point => [left, heightOf(series, at)];
      return {
        at: spot(chosen, index),
        heading: `${data.xLabel} ${brief(chosen.x[index], 6)}`,
        lines: points.map(({ series, at }) => ({
          name: series.name,
          value: brief(series.y[at], 6),
          color: series.color,
        })),
        highlight: [
          line([left, box.y], [left, box.y + box.height], RULE),
          ...points.map(({ series, at }) =>
            dot(spot(series, at), 4, { fill: series.color, stroke: PAPER, strokeWidth: 1.5 }),
          ),
        ],
      };
    },
  };
}

export function plotFigure(
  data: PlotData,
  width: number,
  state: PlotState = {},
): Figure & { frame: Chart } {
  const styles = state.styles ?? seriesStyles(data.series.map((series) => series.name));
  const styled = data.series.map((series, at) => ({ ...series, ...styles[at] }));
  const shown = styled.filter((series) => !state.hidden?.has(series.name));
  const height = state.height ?? Math.round(clamp(width * 0.46, 240, 320));
  const frame = chart({ width, height }, axisOf(data, "x", shown), axisOf(data, "y", shown));
  const { box } = frame;
  const placed = shown.map((series) => place(series, data, frame));
  const [lines, points] = [data.mark !== "points", data.mark !== "line"];

  const widthOf = (at: number): number =>
    WIDTHS[Math.min(2, placed.slice(at + 1).filter((later) => coincide(placed[at], later)).length)];
  const marks = placed.flatMap((series, at) => [
    ...(lines ? [lineOf(series, widthOf(at))] : []),
    ...pointsOf(points ? series : lonePoints(series)),
    ...(state.paths ? endOf(series) : []),
  ]);
  const offAxis = placed.flatMap((series) => offAxisMarks(series, frame));
  const bleed = { x: box.x - 5, y: box.y - 5, width: box.width + 10, height: box.height + 10 };
  const shapes = [...frame.axes, clip(bleed, marks), ...offAxis.map(({ mark }) => mark)];
  if (placed.every((series) => series.top.every(Number.isNaN))) {
    const empty = placed.every((series) => series.y.length === 0);
    shapes.push(notice(box, empty ? "No points" : "No value fits these axes"));
  }

  const legend: LegendItem[] = [
    ...styled.map(({ name, color, variant }) => ({
      name,
      key: name,
      color,
      line: lines,
      dash: dashOf(variant),
      marker: points ? variant : undefined,
    })),
    ...OFF_AXIS.filter(([sign]) => offAxis.some(({ name }) => name === sign)).map(
      ([sign, name]) => ({ name, color: MUTED, glyph: sign }),
    ),
  ];
  const probe = probeOf(data, placed, frame, state.paths ?? !lines);
  return { width, height, shapes, legend, probe, frame };
}
