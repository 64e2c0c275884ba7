import * as v from "valibot";
import { anyDtype } from "../data/floats.ts";
import { listOf, title } from "../data/kind.ts";
import { anyNumber, count, finite, numbers } from "../data/numbers.ts";

export const MODES = ["heatmap", "values", "histogram", "images"] as const;
export type Mode = (typeof MODES)[number];

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

/** What was read from a tensor, in the order that it is drawn. */
export const sampleSchema = v.object({
  values: numbers,
  /** Each value's place in the flat tensor, where the region alone does not tell it. */
  offsets: v.optional(numbers),
  /** For dtypes that a number cannot spell: int64, bool, complex and string. */
  texts: v.optional(v.array(v.string())),
});

const summary = v.object({
  min: finite,
  max: finite,
  mean: anyNumber,
  deviation: anyNumber,
  nan: count,
  infinite: count,
  subnormal: count,
  zero: count,
  /** Equal bins from `min` to `max`, unless there is a `binWidth`. */
  bins: listOf(count, 200),
  /** For whole numbers: how many of them a bin holds. Each bin starts at a multiple of it. */
  binWidth: v.optional(v.pipe(count, v.minValue(1))),
});

export const tensorSchema = v.pipe(
  v.object({
    title,
    dtype: anyDtype,
    shape: listOf(v.pipe(count, v.maxValue(2 ** 31)), 32),
    mode: v.optional(v.picklist(MODES), "heatmap"),
    /** All of a small tensor, which then needs no kernel. */
    values: v.optional(numbers),
    texts: v.optional(v.array(v.string())),
    /** Of a large one: its statistics, what it shows first, and whom to ask for more. */
    summary: v.optional(summary),
    preview: v.optional(sampleSchema),
    source: v.optional(v.string()),
  }),
  v.check(
    ({ values, shape, summary, preview }) =>
      values ? values.length === sizeOf(shape) : Boolean(summary && preview),
    "The values do not fill the shape",
  ),
);

export type StoredTensor = v.InferInput<typeof tensorSchema>;
export type TensorData = v.InferOutput<typeof tensorSchema>;
export type Summary = v.InferOutput<typeof summary>;
export type Sample = v.InferOutput<typeof sampleSchema>;
