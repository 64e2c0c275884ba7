import * as v from "valibot";
import { listOf, title } from "../data/kind.ts";
import { numbers } from "../data/numbers.ts";

export const MAX_RUNS = 24;
export const MAX_VARIABLES = 48;

const track = v.object({
  variable: v.string(),
  /** What was measured: the distance from the start, the norm, or one element. */
  measure: v.string(),
  values: numbers,
});

const run = v.pipe(
  v.object({
    name: v.string(),
    steps: numbers,
    /** The place of all the variables together, on the two principal axes of all the runs. */
    x: numbers,
    y: numbers,
    tracks: listOf(track, 8 * MAX_VARIABLES),
  }),
  v.check(
    ({ steps, x, y, tracks }) =>
      [x, y, ...tracks.map(({ values }) => values)].every(({ length }) => length === steps.length),
    "The lists of a run differ in length",
  ),
);

export const recordingSchema = v.object({
  title,
  /** The share of the variance that each principal axis holds. */
  explained: v.strictTuple([v.number(), v.number()]),
  runs: listOf(run, MAX_RUNS),
});

export type StoredRecording = v.InferInput<typeof recordingSchema>;
export type RecordingData = v.InferOutput<typeof recordingSchema>;
