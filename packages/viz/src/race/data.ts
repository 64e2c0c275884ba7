import * as v from "valibot";
import { floatDtype } from "../data/floats.ts";
import { listOf, title } from "../data/kind.ts";
import { count, finite, interval, numbers } from "../data/numbers.ts";
import type { Domain } from "../figure/axes.ts";
import { SURFACE_NAMES } from "./surfaces.ts";

export const MAX_RUNS = 48;
export const MAX_STEPS = 20_000;

export const point = v.strictTuple([finite, finite]);
const pair = v.object({ x: numbers, y: numbers });

/** Index i holds the state after i steps, and the loss and the gradient there. */
const run = v.pipe(
  v.object({
    optimizer: count,
    dtype: floatDtype,
    position: pair,
    loss: numbers,
    gradient: pair,
    slots: v.optional(listOf(v.object({ name: v.string(), ...pair.entries }), 16), []),
  }),
  v.check(
    ({ position, loss, gradient, slots }) =>
      loss.length > 0 &&
      loss.length <= MAX_STEPS + 1 &&
      [position, gradient, ...slots].every(
        ({ x, y }) => x.length === loss.length && y.length === loss.length,
      ),
    "The lists of a run differ in length",
  ),
);

export const runsSchema = listOf(run, MAX_RUNS);

/** The loss on a grid, row by row from the top. */
export const fieldSchema = v.pipe(
  v.object({ xDomain: interval, yDomain: interval, columns: count, values: numbers }),
  v.check(
    ({ columns, values }) =>
      columns > 1 &&
      values.length % columns === 0 &&
      values.length > columns &&
      values.length < 1e5,
    "The values do not fill the grid",
  ),
);

export const raceSchema = v.pipe(
  v.object({
    title,
    /** A built-in surface is drawn by the page, and the user's own from `field`. */
    surface: v.optional(v.picklist(SURFACE_NAMES)),
    field: v.optional(fieldSchema),
    xDomain: interval,
    yDomain: interval,
    start: point,
    steps: v.pipe(count, v.maxValue(MAX_STEPS)),
    optimizers: listOf(v.object({ name: v.string(), learningRate: v.optional(finite) }), MAX_RUNS),
    runs: runsSchema,
    source: v.optional(v.string()),
  }),
  v.check(
    ({ runs, optimizers }) => runs.every(({ optimizer }) => optimizer < optimizers.length),
    "A run names an optimizer that is not listed",
  ),
);

export type StoredRace = v.InferInput<typeof raceSchema>;
export type RaceData = v.InferOutput<typeof raceSchema>;
export type Run = RaceData["runs"][number];
export type Field = v.InferOutput<typeof fieldSchema>;

export interface Viewport {
  xDomain: Domain;
  yDomain: Domain;
}

/** What the reader can change. A rate is null where the optimizer follows a schedule. */
export interface Setup {
  start: readonly [number, number];
  rates: (number | null)[];
}

export type RaceRequest = { race: Setup } | { field: Viewport };

/** Samples a surface over a viewport, edges included. */
export function sampleField(
  height: (x: number, y: number) => number,
  { xDomain: [left, right], yDomain: [bottom, top] }: Viewport,
  columns: number,
): Field {
  const rows = Math.round(columns * 0.75);
  const values = new Float64Array(columns * rows).map((_, at) =>
    height(
      left + ((right - left) * (at % columns)) / (columns - 1),
      top - ((top - bottom) * Math.floor(at / columns)) / (rows - 1),
    ),
  );
  return { xDomain: [left, right], yDomain: [bottom, top], columns, values };
}
