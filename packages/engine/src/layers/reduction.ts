// What the losses share: their operands, their weights, and the one rounding at the end.
import { context } from "../core/context.ts";
import { findTensor, toOperand } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { type DType, isFloat } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkChoice, type NameOption } from "../numeric/options.ts";
import { broadcastsTo, formatShape } from "../numeric/shape.ts";
import { multiply } from "../ops/arithmetic.ts";
import { broadcastLike } from "../ops/broadcast.ts";
import { cast, roundResult } from "../ops/cast.ts";
import { composite } from "../ops/composite.ts";
import { divideNoNan } from "../ops/division.ts";
import { notEqual } from "../ops/logic.ts";
import { reduceSum } from "../ops/reduce.ts";
import { size } from "../ops/shape.ts";
import { widened } from "../ops/statistics.ts";
import { nameScope } from "../state/name-scope.ts";

/**
 * How the weighted losses become one number: their sum over the count of non-zero weights (the
 * default), over the count of losses, over the weights' sum (`MEAN`), or as it is. `NONE` keeps them all.
 */
export const Reduction = {
  NONE: "none",
  SUM: "sum",
  MEAN: "mean",
  SUM_OVER_BATCH_SIZE: "sumOverBatchSize",
  SUM_BY_NONZERO_WEIGHTS: "sumByNonzeroWeights",
} as const;
export type Reduction = (typeof Reduction)[keyof typeof Reduction];

export interface LossOptions extends NameOption {
  /** Multiplies the losses: a scalar, or a tensor of their rank that broadcasts to them. */
  weights?: TensorLike;
  reduction?: Reduction;
}

export const LOSS_OPTIONS = ["weights", "reduction", "name"] as const;

/** A wide result, back in the dtype of its input. Under autocast it stays wide. */
export function narrowed(caller: string, result: Tensor, dtype: DType): Tensor {
  return context().autocast === undefined ? roundResult(caller, result, dtype) : result;
}

function toWeights(given: TensorLike, losses: Tensor): Tensor {
  const weights = cast(given, losses.dtype);
  const own = weights.staticShape;
  const wanted = losses.staticShape;
  const isRankRight = own === null || wanted === null || [0, wanted.length].includes(own.length);
  if (isRankRight && broadcastsTo(own, wanted)) return broadcastLike(weights, losses);
  throw new ValueError(
    `weights of shape ${formatShape(own)} do not fit losses of shape ${formatShape(wanted)}. ` +
      `Give a scalar, or as many axes, each of the same size or 1.`,
  );
}

function reduce(losses: Tensor, given: TensorLike | undefined, reduction: Reduction): Tensor {
  const weights = given === undefined ? undefined : toWeights(given, losses);
  const weighted = weights ? multiply(losses, weights) : losses;
  if (reduction === "none") return weighted;
  const total = reduceSum(weighted);
  if (reduction === "sum") return total;
  if (weights === undefined || reduction === "sumOverBatchSize") {
    return divideNoNan(total, cast(size(losses), losses.dtype));
  }
  const shares = reduction === "mean" ? weights : cast(notEqual(weights, 0), losses.dtype);
  return divideNoNan(total, reduceSum(shares));
}

/** Computes in at least float32, since in float16 a miss of 256 would square to infinity. */
export function computeLoss(
  caller: string,
  [labels, predictions]: [TensorLike, TensorLike],
  options: LossOptions,
  lossesOf: (predictions: Tensor, dtype: DType) => Tensor,
): Tensor {
  const { weights, reduction = Reduction.SUM_BY_NONZERO_WEIGHTS, name = caller } = options;
  checkChoice(caller, "reduction", reduction, Object.values(Reduction));
  const like = findTensor(labels)?.dtype;
  const operand = toOperand(caller, predictions, like && isFloat(like) ? like : undefined);
  return composite(caller, { operands: [operand] }, () =>
    nameScope(name, () => {
      const losses = lossesOf(widened(operand), operand.dtype);
      return narrowed(caller, reduce(losses, weights, reduction), operand.dtype);
    }),
  );
}
