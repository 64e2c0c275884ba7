import * as tf from "../../src/index.ts";
import { normal } from "../precision.ts";

/** A failure from a public tracker, as a small program of our own. */
export interface Report {
  url: string;
  name: string;
  /**
   * What the one finding's "kind op" must match. It was written down before the program first ran, and
   * is widened only where a finding names the same cause by another of its ops.
   */
  cause: RegExp;
  /** With `isFixed`, it is mended as the thread says, and must have no finding. */
  run: (isFixed: boolean) => unknown;
}

export const github = (path: string) => `https://github.com/${path}`;

export const uniform = (shape: number[], seed: number) =>
  tf.random.statelessUniform(shape, [seed, 1]);

export const causal = (length: number) => tf.bandPart(tf.ones([length, length], "bool"), -1, 0);

export const lastAxis = { axis: -1, keepdims: true };

/** Values that a dtype holds exactly, as a checkpoint's or a data set's are. */
export const stored = (x: tf.Tensor, dtype: tf.DType) =>
  tf.constant(x.cast(dtype).arraySync(), dtype);

export const draw = (shape: number[], seed: number, stddev: number, dtype: tf.DType) =>
  stored(normal(shape, seed, stddev), dtype);

export const linear = (name: string, units: number, seed: number, stddev: number) =>
  tf.layers.dense(units, {
    name,
    useBias: false,
    kernelInitializer: tf.randomNormalInitializer({ stddev, seed }),
  });

export const classes = (length: number, count: number) =>
  tf.constant(Int32Array.from({ length }, (_, i) => i % count));
