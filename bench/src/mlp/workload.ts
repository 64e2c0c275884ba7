// One Adam step of a 784-128-10 network on a batch of 64, from the same numbers in every library.
import * as tf from "@halfstep/engine";

export const BATCH = 64;
export const [INPUTS, HIDDEN, CLASSES] = [784, 128, 10];
// float16 rounds the usual epsilon to 0, and bfloat16 the usual beta2 to 1.
export const ADAM = { learningRate: 0.001, beta1: 0.9, beta2: 0.99, epsilon: 1e-4 };

export interface Weights {
  readonly shape: number[];
  readonly values: Float32Array<ArrayBuffer>;
}

/** A training step that resolves to its loss. */
export type Step = () => number | Promise<number>;

function weights(shape: number[], stddev: number): Weights {
  return { shape, values: tf.random.statelessNormal(shape, [shape[0], 0], { stddev }).dataSync() };
}

export const INITIAL: readonly Weights[] = [
  weights([INPUTS, HIDDEN], 0.05),
  weights([HIDDEN], 0.01),
  weights([HIDDEN, CLASSES], 0.1),
  weights([CLASSES], 0.01),
];

export interface Batch {
  readonly images: Float32Array<ArrayBuffer>;
  readonly labels: Int32Array<ArrayBuffer>;
}

/** Too many to learn by heart in a run: a vanishing loss would time subnormal arithmetic instead. */
export const BATCHES: readonly Batch[] = Array.from({ length: 200 }, (_, i) => ({
  images: tf.random.statelessNormal([BATCH, INPUTS], [i, 1], { stddev: 0.3 }).dataSync(),
  labels: tf.random
    .statelessUniform([BATCH], [i, 2], { maxval: CLASSES, dtype: "int32" })
    .dataSync(),
}));

/** Returns the items one after another, again and again. */
export function cycle<T>(items: readonly T[]): () => T {
  let next = 0;
  return () => items[next++ % items.length];
}
