// The layers that learn nothing.
import { toTensor } from "../core/convert.ts";
import type { ShapeLike } from "../core/methods.ts";
import { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkInteger } from "../numeric/options.ts";
import { allAxes, sizeOf } from "../numeric/shape.ts";
import { where } from "../ops/logic.ts";
import { dropout as drop } from "../ops/network.ts";
import { maxPool } from "../ops/pool.ts";
import { reshape } from "../ops/shape.ts";
import { type Spacing, toPair } from "../ops/windows.ts";
import { makeVariable } from "../state/variable-names.ts";
import { defineLayer, knownSize, readArguments } from "./define.ts";
import type { Layer, LayerOptions } from "./layer.ts";
import { type LayerPadding, toLayerPadding } from "./linear.ts";

export interface DropoutLayerOptions extends LayerOptions {
  /** The shape of the mask, which is broadcast over the input. */
  noiseShape?: ShapeLike;
  /** Fixes the sequence of masks. Without it, they come from the global stream. */
  seed?: number;
}

/** Zeroes each element with probability `rate`, and scales up the rest, when called with `{ training: true }`. */
export function dropout(rate: number, options?: DropoutLayerOptions): Layer;
export function dropout(options: DropoutLayerOptions & { rate: number }): Layer;
export function dropout(...args: unknown[]): Layer {
  const kind = "dropout";
  const options = readArguments<DropoutLayerOptions & { rate: number }>(
    kind,
    args,
    ["rate"],
    ["noiseShape", "seed"],
  );
  const { rate, noiseShape, seed } = options;
  if (typeof rate !== "number" || !(rate >= 0 && rate < 1)) {
    throw new ValueError(
      `${kind}: rate must be at least 0 and below 1, but it is ${describe(rate)}.`,
    );
  }
  const start =
    seed === undefined ? undefined : toTensor([checkInteger(kind, "seed", seed), 0], "int64");
  // A count of the calls, since one seed alone would drop the same elements at every step.
  const stream = start && makeVariable(`${kind}/seed`, () => start, false);
  return defineLayer(kind, options, {
    weightNames: [],
    forward(x, _weights, training) {
      if (training === false || rate === 0) return x;
      const dropped = drop(x, rate, { noiseShape, seed: stream?.assignAdd([0, 1]) });
      return training instanceof Tensor ? where(reshape(training, []), dropped, x) : dropped;
    },
  });
}

/** Makes each example a vector, and keeps the batch axis. */
export function flatten(options?: LayerOptions): Layer;
export function flatten(...args: unknown[]): Layer {
  return defineLayer("flatten", readArguments("flatten", args, [], []), {
    weightNames: [],
    forward(x) {
      const sizes = allAxes(x.rank)
        .slice(1)
        .map((axis) => knownSize(x.staticShape, axis));
      return reshape(x, [x.staticShape?.[0] ?? -1, sizeOf(sizes)]);
    },
  });
}

export interface PoolingLayerOptions extends LayerOptions {
  /** 2 by default. */
  poolSize?: Spacing;
  /** The pool's size by default. */
  strides?: Spacing;
  padding?: LayerPadding;
}

/** The largest value in each window of [batch, height, width, channels]. */
export function maxPooling2d(poolSize: Spacing, options?: PoolingLayerOptions): Layer;
export function maxPooling2d(options?: PoolingLayerOptions): Layer;
export function maxPooling2d(...args: unknown[]): Layer {
  const kind = "maxPooling2d";
  const options = readArguments<PoolingLayerOptions>(
    kind,
    args,
    ["poolSize"],
    ["strides", "padding"],
  );
  const window = toPair(kind, "poolSize", options.poolSize ?? 2);
  const strides = toPair(kind, "strides", options.strides ?? window);
  const padding = toLayerPadding(kind, options.padding);
  return defineLayer(kind, options, {
    weightNames: [],
    forward: (x) => maxPool(x, window, strides, padding),
  });
}
