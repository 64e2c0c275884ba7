import type { Axes } from "../core/methods.ts";
import type { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkBoolean, checkUnset } from "../numeric/options.ts";
import { allAxes, normalizeAxes, type StaticShape } from "../numeric/shape.ts";
import { add, multiply, rsqrt, square, subtract } from "../ops/arithmetic.ts";
import { cast } from "../ops/cast.ts";
import { reduceMean } from "../ops/reduce.ts";
import { reshape, toAxisList } from "../ops/shape.ts";
import { widened } from "../ops/statistics.ts";
import type { Variable } from "../state/variable.ts";
import { toInitializer, type WeightInitializer } from "./by-name.ts";
import { defineLayer, knownSize, readArguments, type WeightedLayerOptions } from "./define.ts";
import type { Layer } from "./layer.ts";
import { narrowed } from "./reduction.ts";

export interface LayerNormOptions extends WeightedLayerOptions {
  /** The axes to normalise over: the last by default. */
  axis?: Axes;
  /** Added to the variance. 1e-3 by default, as in Keras. */
  epsilon?: number;
  /** Whether to add `beta`. True by default. */
  center?: boolean;
  /** Whether to multiply by `gamma`. True by default. */
  scale?: boolean;
  betaInitializer?: WeightInitializer;
  gammaInitializer?: WeightInitializer;
}

export interface LayerNormLayer extends Layer {
  readonly gamma: Variable;
  readonly beta: Variable;
}

/** Gives each example mean 0 and variance 1, then a learned scale and offset. It computes in at least float32, as Keras does. */
export function layerNorm(options?: LayerNormOptions): LayerNormLayer;
export function layerNorm(...args: unknown[]): LayerNormLayer {
  const kind = "layerNorm";
  const options = readArguments<LayerNormOptions>(
    kind,
    args,
    [],
    ["axis", "epsilon", "center", "scale", "betaInitializer", "gammaInitializer", "trainable"],
  );
  const { axis = -1, epsilon = 1e-3, center = true, scale = true } = options;
  if (typeof epsilon !== "number" || !(epsilon >= 0)) {
    throw new ValueError(`${kind}: epsilon must be 0 or more, but it is ${describe(epsilon)}.`);
  }
  checkBoolean(kind, "center", center);
  checkBoolean(kind, "scale", scale);
  const betaInitializer = options.betaInitializer ?? "zeros";
  const gammaInitializer = options.gammaInitializer ?? "ones";
  if (!center && betaInitializer !== "zeros") {
    checkUnset(kind, "betaInitializer", betaInitializer, "center is false");
  }
  if (!scale && gammaInitializer !== "ones") {
    checkUnset(kind, "gammaInitializer", gammaInitializer, "scale is false");
  }
  const initialGamma = toInitializer(kind, "gammaInitializer", gammaInitializer);
  const initialBeta = toInitializer(kind, "betaInitializer", betaInitializer);
  const listed = toAxisList(kind, axis);
  const axesOf = (shape: StaticShape): number[] =>
    shape ? normalizeAxes(listed, shape.length) : [-1];
  return defineLayer(kind, options, {
    weightNames: ["gamma", "beta"],
    weightsFor(inputShape) {
      const shape = axesOf(inputShape).map((each) => knownSize(inputShape, each));
      return {
        gamma: scale && { shape, initializer: initialGamma },
        beta: center && { shape, initializer: initialBeta },
      };
    },
    forward(x, { gamma, beta }) {
      const wide = widened(x);
      const axes = axesOf(x.staticShape);
      const mean = (values: Tensor): Tensor => reduceMean(values, { axis: axes, keepdims: true });
      const sizes = allAxes(x.rank).map((each) =>
        axes.includes(each) ? knownSize(x.staticShape, each) : 1,
      );
      const aligned = (weight: Tensor): Tensor => reshape(cast(weight, wide.dtype), sizes);
      const centred = subtract(wide, mean(wide));
      const unit = multiply(centred, rsqrt(add(mean(square(centred)), epsilon)));
      const scaled = scale ? multiply(unit, aligned(gamma)) : unit;
      return narrowed("layerNorm", center ? add(scaled, aligned(beta)) : scaled, x.dtype);
    },
  });
}
