import { errors } from "@halfstep/engine";
import { describe, isRecord, readOptions, toNumbers } from "../cells/arguments.ts";
import type { NumberList } from "../cells/arguments.ts";
import type { Outputs } from "../cells/output.ts";
import { storeNumbers } from "../data/numbers.ts";
import { MAX_SERIES, plotSettings, type StoredPlot } from "./data.ts";
import { plotKind } from "./kind.ts";
import { thin } from "./thin.ts";

export interface PlotOptions {
  title?: string;
  xLabel?: string;
  yLabel?: string;
  xScale?: "linear" | "log";
  yScale?: "linear" | "log";
  /** The ends of the axis. Without them it follows the data. */
  xDomain?: readonly [number, number];
  yDomain?: readonly [number, number];
  mark?: "line" | "points" | "both";
}

/** One series, or several by name. The name `x` gives the x values of all the others. */
export type PlotInput = NumberList | Record<string, NumberList | { x: NumberList; y: NumberList }>;

export interface Plot {
  /** Adds one point or several to a series. A name that holds a dtype gets the dtype's colour. */
  add(series: string, x: number | NumberList, y: number | NumberList): void;
  /** The same, with x counting from 0. */
  add(series: string, y: number | NumberList): void;
}

// Points in one output, over all its series.
const DRAFT_POINTS = 8000;
const STORED_POINTS = 400_000;

type Points = { x: number[]; y: number[] };
type Series = [name: unknown, x: unknown, y: unknown];

function store(name: string, { x, y }: Points, limit: number): StoredPlot["series"][number] {
  if (y.length > limit) {
    const kept = Array.from(thin(y, limit));
    const pick = (values: number[]): number[] => kept.map((at) => values[at]);
    return { name, x: storeNumbers(pick(x)), y: storeNumbers(pick(y)), total: y.length };
  }
  const counting = x.every((value, at) => value === at);
  return { name, ...(!counting && { x: storeNumbers(x) }), y: storeNumbers(y) };
}

function append(all: Map<string, Points>, name: unknown, givenX: unknown, givenY: unknown): void {
  if (typeof name !== "string") {
    throw new TypeError(
      `viz.plot: a series is named by a string, not ${describe(name)}. ` +
        `Write plot.add("loss", step, loss).`,
    );
  }
  const points = all.get(name) ?? { x: [], y: [] };
  const y = toNumbers(givenY, `viz.plot: y of "${name}"`);
  const x =
    givenX === undefined
      ? y.map((_, at) => points.y.length + at)
      : toNumbers(givenX, `viz.plot: x of "${name}"`);
  if (x.length !== y.length) {
    throw new errors.ValueError(
      `viz.plot: "${name}" has ${x.length} x values and ${y.length} y values. Give one of each.`,
    );
  }
  if (!all.has(name) && all.size === MAX_SERIES) {
    throw new errors.ValueError(`viz.plot: a plot has at most ${MAX_SERIES} series.`);
  }
  all.set(name, points);
  for (let at = 0; at < y.length; at++) {
    points.x.push(x[at]);
    points.y.push(y[at]);
  }
}

/** A misspelt option should be reported as one, so this asks whether anything looks like data. */
function isOptions(value: unknown): boolean {
  if (!isRecord(value) || value instanceof Promise) return false;
  return Object.entries(value).every(
    ([name, item]) => /^[xy]Domain$/.test(name) || typeof item !== "object",
  );
}

function seriesOf(input: unknown, loneName: string): Series[] {
  if (input === undefined) return [];
  if (!isRecord(input) || input instanceof Promise) return [[loneName, undefined, input]];
  const { x, ...named } = input;
  if (x !== undefined && Object.keys(named).length === 0) return [["x", undefined, x]];
  return Object.entries(named).map(([name, values]) =>
    isRecord(values) ? [name, values.x ?? x, values.y] : [name, x, values],
  );
}

export function plot(outputs: Outputs, first?: unknown, second?: unknown): Plot {
  const [input, options] =
    second === undefined && isOptions(first) ? [undefined, first] : [first, second];
  const settings = readOptions("viz.plot", plotSettings, options);
  for (const side of ["x", "y"] as const) {
    if (settings[`${side}Scale`] === "log" && (settings[`${side}Domain`]?.[0] ?? 1) <= 0) {
      throw new errors.ValueError(`viz.plot: ${side}Domain must be above 0 on a log scale.`);
    }
  }

  const all = new Map<string, Points>();
  let changed = (): void => undefined;
  const extend = outputs.patient((series: Series[]) => {
    for (const [name, x, y] of series) append(all, name, x, y);
    changed();
  });
  extend(seriesOf(input, settings.yLabel));

  changed = outputs.live(plotKind, (draft) => {
    const limit = (draft ? DRAFT_POINTS : STORED_POINTS) / all.size;
    return { ...settings, series: Array.from(all, ([name, xy]) => store(name, xy, limit)) };
  });
  return outputs.adopt({
    add(name: string, ...values: unknown[]): void {
      extend([values.length < 2 ? [name, undefined, values[0]] : [name, values[0], values[1]]]);
    },
  });
}
