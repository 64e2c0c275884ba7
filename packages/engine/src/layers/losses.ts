// The losses of tf.compat.v1.losses, which TensorFlow.js has too: labels first, one number out.
import { toIndexTensor, toTensor } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { type LastOptions, readLastOptions } from "../numeric/options.ts";
import { formatShape, shapesAgree } from "../numeric/shape.ts";
import { relu } from "../ops/activations.ts";
import {
  abs,
  add,
  clipByValue,
  divide,
  minimum,
  multiply,
  negative,
  squaredDifference,
  subtract,
} from "../ops/arithmetic.ts";
import { cast } from "../ops/cast.ts";
import {
  sigmoidCrossEntropyWithLogits,
  softmaxCrossEntropyWithLogits,
  sparseSoftmaxCrossEntropyWithLogits,
} from "../ops/cross-entropy.ts";
import { reduceSum } from "../ops/reduce.ts";
import { shape, squeeze } from "../ops/shape.ts";
import { at } from "../ops/slice.ts";
import { log } from "../ops/transcendental.ts";
import { computeLoss, LOSS_OPTIONS, type LossOptions } from "./reduction.ts";

/** A loss: a scalar in the dtype of the predictions, unless `reduction` is "none". */
export type Loss<Options = object> = (
  labels: TensorLike,
  predictions: TensorLike,
  options?: LossOptions & Options,
) => Tensor;

const EPSILON = 1e-7;

/** The least and the greatest value of each setting that has them. */
const RANGES: Partial<Record<string, [number, number]>> = {
  delta: [0, Infinity],
  epsilon: [0, 1],
  labelSmoothing: [0, 1],
};

function checkSetting(caller: string, name: string, value: unknown): number {
  const [low, high] = RANGES[name] ?? [-Infinity, Infinity];
  if (typeof value === "number" && value >= low && value <= high) return value;
  throw new ValueError(
    `${caller}: ${name} must be a number from ${low} to ${high}, but it is ${describe(value)}.`,
  );
}

/** A loss of labels and predictions that have one shape. `defaults` lists its own settings. */
function loss<Settings extends Record<string, number>>(
  caller: string,
  defaults: Settings,
  lossesOf: (labels: Tensor, predictions: Tensor, settings: Settings) => Tensor,
): Loss<Partial<Settings>> {
  const allowed = [...LOSS_OPTIONS, ...Object.keys(defaults)];
  return (labels, predictions, ...options) => {
    const given = readLastOptions(caller, options as LastOptions<Record<string, unknown>>, allowed);
    const settings = Object.fromEntries(
      Object.keys(defaults).map((name) => [
        name,
        checkSetting(caller, name, given[name] ?? defaults[name]),
      ]),
    );
    return computeLoss(caller, [labels, predictions], given, (wide, dtype) => {
      const truth = cast(toTensor(labels, dtype), wide.dtype);
      if (shapesAgree(truth.staticShape, wide.staticShape))
        return lossesOf(truth, wide, settings as Settings);
      const advice = caller.startsWith("softmax")
        ? "For labels that are class numbers, use sparseSoftmaxCrossEntropy."
        : "Reshape one: broadcasting would compare every label with every prediction.";
      throw new ValueError(
        `labels ${formatShape(truth.staticShape)} and predictions ${formatShape(wide.staticShape)} ` +
          `must have one shape. ${advice}`,
      );
    });
  };
}

/** The mean of (prediction − label)². */
export const meanSquaredError: Loss = loss("meanSquaredError", {}, (y, p) =>
  squaredDifference(p, y),
);

/** The mean of |prediction − label|. */
export const absoluteDifference: Loss = loss("absoluteDifference", {}, (y, p) =>
  abs(subtract(p, y)),
);

/** Half the squared error up to `delta` (1), and linear beyond it. */
export const huberLoss: Loss<{ delta?: number }> = loss(
  "huberLoss",
  { delta: 1 },
  (y, p, { delta }) => {
    const error = abs(subtract(p, y));
    const inner = minimum(error, delta);
    return multiply(inner, subtract(error, multiply(inner, 0.5)));
  },
);

/** max(0, 1 − logit) where the label is 1, and max(0, 1 + logit) where it is 0. */
export const hingeLoss: Loss = loss("hingeLoss", {}, (y, logits) =>
  relu(subtract(1, multiply(subtract(multiply(y, 2), 1), logits))),
);

/** The binary cross-entropy of probabilities. `epsilon` (1e-7) keeps the logarithms finite. */
export const logLoss: Loss<{ epsilon?: number }> = loss(
  "logLoss",
  { epsilon: EPSILON },
  (y, p, { epsilon }) => {
    const term = (label: Tensor, chance: Tensor): Tensor =>
      multiply(label, log(add(chance, epsilon)));
    return negative(add(term(y, p), term(subtract(1, y), subtract(1, p))));
  },
);

function smoothed(labels: Tensor, amount: number, classes: () => Tensor | number): Tensor {
  if (amount === 0) return labels;
  return add(multiply(labels, 1 - amount), divide(amount, cast(classes(), labels.dtype)));
}

/** The binary cross-entropy of logits. `labelSmoothing` moves the labels toward ½. */
export const sigmoidCrossEntropy: Loss<{ labelSmoothing?: number }> = loss(
  "sigmoidCrossEntropy",
  { labelSmoothing: 0 },
  (y, logits, { labelSmoothing }) =>
    sigmoidCrossEntropyWithLogits(
      smoothed(y, labelSmoothing, () => 2),
      logits,
    ),
);

/** The cross-entropy of one-hot labels and logits, along the last axis. */
export const softmaxCrossEntropy: Loss<{ labelSmoothing?: number }> = loss(
  "softmaxCrossEntropy",
  { labelSmoothing: 0 },
  (y, logits, { labelSmoothing }) =>
    softmaxCrossEntropyWithLogits(
      smoothed(y, labelSmoothing, () => at(shape(y), -1)),
      logits,
    ),
);

/** The cross-entropy of class numbers and logits. */
export const sparseSoftmaxCrossEntropy: Loss = (labels, logits, ...options) => {
  const caller = "sparseSoftmaxCrossEntropy";
  return computeLoss(
    caller,
    [labels, logits],
    readLastOptions(caller, options, LOSS_OPTIONS),
    (wide) => {
      const classes = toIndexTensor(caller, labels);
      const own = classes.staticShape;
      const isColumn =
        own !== null && own.length === wide.staticShape?.length && (own.at(-1) ?? 1) === 1;
      return sparseSoftmaxCrossEntropyWithLogits(isColumn ? squeeze(classes, -1) : classes, wide);
    },
  );
};

/** The sum of label · log(label / prediction) along the last axis. As in Keras, both are clipped to [1e-7, 1]. */
export const klDivergence: Loss = loss("klDivergence", {}, (labels, predictions) => {
  const [y, p] = [labels, predictions].map((x) => clipByValue(x, EPSILON, 1));
  return reduceSum(multiply(y, log(divide(y, p))), -1);
});

/** 1 − the dot product along `axis`, the last by default. Both sides must have unit length: see `nn.l2Normalize`. */
export const cosineDistance: Loss<{ axis?: number }> = loss(
  "cosineDistance",
  { axis: -1 },
  (y, p, { axis }) => subtract(1, reduceSum(multiply(p, y), { axis, keepdims: true })),
);
