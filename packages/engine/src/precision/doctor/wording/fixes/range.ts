// For values that a dtype cannot hold: overflows, underflows and NaNs.
import { isOp } from "../../../../core/op.ts";
import { type DType, finfo, formatOf } from "../../../../numeric/dtype.ts";
import { logSoftmax, softmax } from "../../../../ops/activations.ts";
import {
  multiply,
  reciprocal,
  rsqrt,
  sqrt,
  square,
  squaredDifference,
} from "../../../../ops/arithmetic.ts";
import { castOp } from "../../../../ops/cast.ts";
import { constOp } from "../../../../ops/constant.ts";
import {
  softmaxCrossEntropyOp,
  sparseSoftmaxCrossEntropyOp,
} from "../../../../ops/cross-entropy.ts";
import { reduceSum } from "../../../../ops/reduce.ts";
import { reduceProd } from "../../../../ops/reduce-prod.ts";
import { exp, log, pow, sigmoid } from "../../../../ops/transcendental.ts";
import { type Call, isConversion } from "../../call.ts";
import type * as faults from "../../faults.ts";
import type { Diagnosis } from "../../faults.ts";
import { describeOperands } from "../operands.ts";
import { show } from "../phrases.ts";
import {
  type Advice,
  autocastNote,
  wideningLines,
  withDigitsFor,
  withRangeFor,
} from "../widening.ts";
import {
  STRAIGHT_THROUGH,
  USUAL_GUARD,
  maskFor,
  orWidening,
  smallestRoundNormal,
  widenRange,
} from "./advice.ts";

const STRONG_MASK = -1e8;

/** A learning rate under which training diverges is divided by at least this. */
const RATE_DIVISOR = 10;

function conversionOverflow(
  { call, faulty, reference, underflowed }: faults.Overflow,
  wide: DType | undefined,
): Advice {
  const { dtype } = call.result;
  // A mask is one number, or so large that it swamps whatever it was added to.
  const repeats = Array.prototype.filter.call(
    call.operands[0].elements,
    (x) => x === reference,
  ).length;
  const isFiller =
    reference <= STRONG_MASK ||
    (reference < 0 && repeats === faulty.count && (repeats > 1 || isOp(call.op, constOp)));
  const mayBeAutocasts = call.origin.autocast !== undefined && !isOp(call.op, constOp);
  const isMask = isFiller && (!mayBeAutocasts || (reference <= STRONG_MASK && repeats > 1));
  if (isMask) {
    const otherwise = wide === undefined ? "" : ` Otherwise keep the values in ${wide}.`;
    return orWidening(
      `For a mask, use a value that ${dtype} holds with room to spare, such as ${maskFor(dtype)}.${otherwise}`,
      call,
      wide,
    );
  }
  // The closing cast of an op such as a norm or a loss has that op's label, and is not the user's.
  const isUsers =
    isOp(call.op, constOp) || (call.label === castOp.label && call.origin.autocast === undefined);
  if (!isUsers || wide === undefined) return widenRange(call, wide);
  if (isOp(call.op, constOp) && call.result.elements.length === 1) {
    return orWidening(
      `Compute this part in ${wide}, or use a number below ${show(finfo(dtype).max)}.`,
      call,
      wide,
    );
  }
  const fix = underflowed
    ? `The values span more than ${dtype} does. Keep them in ${wide}, or give each block a scale with tf.quant.fakeQuantize.`
    : `Scale the values below ${show(finfo(dtype).max)} first, keep them in ${wide}, or clamp them with cast's { saturate: true }.`;
  return orWidening(fix, call, wide);
}

function lowerRate({ from, to, steps, learningRate }: faults.Divergence): Advice {
  // On a quadratic, each step multiplies the loss by (rate × curvature − 1)².
  const overshoot = 1 + (to / from) ** (0.5 / steps);
  const rate = Number((learningRate / Math.max(RATE_DIVISOR, overshoot)).toPrecision(1));
  return {
    fix: `Lower the learning rate, to ${show(rate)} say. A wider dtype would only overflow later.`,
    remedy: { optimizer: { learningRate: rate } },
  };
}

function backwardOverflow(
  call: Call,
  wide: DType | undefined,
  { consequence, dependsOnScale }: Diagnosis,
): Advice {
  if (call.isInRoundTrip) return STRAIGHT_THROUGH;
  if (consequence?.type !== "skippedSteps" || !dependsOnScale || consequence.scale < 1) {
    if (wide === undefined) return widenRange(call, wide);
    const fix = dependsOnScale
      ? `Lower the loss scale if there is one (a dynamic tf.train.LossScaleOptimizer finds it), or compute this op in ${wide}.`
      : `Compute this op in ${wide}, and its gradient will follow. No loss scale changes the value that overflows.`;
    return orWidening(`${fix} ${autocastNote(call, wide)}`.trim(), call, wide);
  }
  return {
    fix: "Lower the loss scale, or let it find its level: give tf.train.LossScaleOptimizer { dynamic: true }.",
    remedy: { lossScale: { dynamic: true } },
  };
}

export function overflow(fault: faults.Overflow, diagnosis: Diagnosis): Advice {
  const { call, reference, accumulator } = fault;
  const { op, origin, result } = call;
  if (diagnosis.divergence !== undefined) return lowerRate(diagnosis.divergence);
  const isInside = Math.abs(reference) <= finfo(result.dtype).max;
  const isMeantInfinite = isConversion(call) && !Number.isFinite(reference);
  const magnitude = Math.max(isMeantInfinite ? 1 : Math.abs(reference), diagnosis.peak, 1);
  const wide = withRangeFor(magnitude, (isInside && accumulator) || result.dtype);
  if (isInside && accumulator !== undefined && wide !== undefined) {
    return orWidening(`Pass { accumulate: "${wide}" }.`, call, wide);
  }
  if (origin.phase === "update") return widenRange(call, wide);
  if (origin.phase === "backward") return backwardOverflow(call, wide, diagnosis);
  if (isConversion(call)) return conversionOverflow(fault, wide);
  if (isOp(op, exp)) {
    const fix =
      `Subtract the maximum first, as in x.sub(x.max({ axis: -1, keepdims: true })).exp(), or use ` +
      `tf.nn.softmax, tf.reduceLogsumexp or tf.softplus, which cannot overflow.`;
    return orWidening(
      wide === undefined ? fix : `${fix} These values also fit in ${wide}.`,
      call,
      wide,
    );
  }
  const maySumSquares =
    wide === "float32" && isOp(op, square, squaredDifference, reduceSum, multiply, pow);
  return widenRange(call, wide, maySumSquares ? " tf.norm and tf.moments do so themselves." : "");
}

function rewriteForUnderflow(call: Call, wide: DType | undefined): string | undefined {
  const { op, label, origin } = call;
  const { dtype } = call.result;
  if (
    label === castOp.label &&
    origin.phase === "forward" &&
    !origin.autocast &&
    wide !== undefined
  ) {
    return `Keep the values in ${wide}, or bring them up to ${show(smallestRoundNormal(dtype))} or more before the cast.`;
  }
  if (isOp(op, constOp)) {
    const otherwise = wide === undefined ? "" : `, or compute this part in ${wide}`;
    return `Use a value of ${show(smallestRoundNormal(dtype))} or more${otherwise}.`;
  }
  if (isOp(op, softmax)) {
    return "Use tf.nn.logSoftmax, or a cross-entropy that takes logits, in place of the log of a softmax.";
  }
  if (isOp(op, sigmoid)) {
    return "Use tf.nn.sigmoidCrossEntropyWithLogits, or -softplus(-x) for the log of a sigmoid.";
  }
  if (isOp(op, exp)) {
    return "Stay in logarithms, as tf.nn.logSoftmax and tf.reduceLogsumexp do, or subtract the maximum first.";
  }
  return isOp(op, reduceProd)
    ? "Add the logarithms in place of multiplying the values."
    : undefined;
}

export function underflow({ call, reference }: faults.Underflow, { trough }: Diagnosis): Advice {
  const wide = withRangeFor(Math.min(Math.abs(reference), trough), call.result.dtype);
  const rewrite = rewriteForUnderflow(call, wide);
  return rewrite === undefined ? widenRange(call, wide) : orWidening(rewrite, call, wide);
}

export function domainFix(fault: faults.OutOfDomain): string {
  const { op, origin, result } = fault.call;
  if (fault.wasGivenNaN) {
    const { dtype } = fault.call.operands.find(({ elements }) =>
      Array.prototype.some.call(elements, Number.isNaN),
    )!;
    const wasMask =
      formatOf(dtype).overflow === "nan"
        ? `${dtype} has no infinity, so a mask of -Infinity or a value beyond ${show(finfo(dtype).max)} was NaN from the start: use ${maskFor(dtype)}. `
        : "";
    return `${wasMask}Clean the data, as in tf.where(tf.isNan(x), 0, x), or start diagnosing earlier, with fresh variables.`;
  }
  if (formatOf(result.dtype).zeros === "none") {
    return `${result.dtype} holds only positive powers of two. Cast a magnitude to it, with { saturate: true } for zeros.`;
  }
  if (describeOperands(fault).some(({ value }) => value !== null && !Number.isFinite(value))) {
    return `Mask with tf.where, or with a large finite number such as ${maskFor(result.dtype)}, in place of arithmetic on Infinity.`;
  }
  if (isOp(op, softmax, logSoftmax, softmaxCrossEntropyOp, sparseSoftmaxCrossEntropyOp)) {
    return `Leave a finite logit in each row: mask with a large finite number such as ${maskFor(result.dtype)}, not with Infinity.`;
  }
  const guard = show(Math.max(USUAL_GUARD, smallestRoundNormal(result.dtype)));
  const thatFits = `that ${result.dtype} holds, such as ${guard}.`;
  if (origin.phase === "update") {
    return `Give the optimizer an epsilon or a first accumulator above 0, with a value ${thatFits}`;
  }
  if (isOp(origin.gradientOf ?? op, log, sqrt, rsqrt, pow)) {
    return `Keep the operand above 0, as in tf.maximum(x, tiny) or x.add(tiny), with a tiny ${thatFits}`;
  }
  const hasDivisor = isOp(op, reciprocal) || op?.traits.poles.some(({ input }) => input > 0);
  return hasDivisor
    ? `Use tf.divideNoNan, or keep the divisor from 0, as in y.add(tiny), with a tiny ${thatFits}`
    : "Keep the operands inside the op's domain, with tf.clipByValue.";
}

export function integerOverflow({ call, origins }: faults.IntegerOverflow): Advice {
  if (origins === undefined) {
    return {
      fix: "Clamp the values with cast's { saturate: true }, or cast to a wider integer dtype.",
    };
  }
  const [{ dtype }] = call.operands;
  const wide = withDigitsFor(1, dtype);
  return {
    fix: `Rounding to ${dtype} took the values out of range. Compute them in ${wide}, or clamp them with cast's { saturate: true }.`,
    remedy: wideningLines(wide, origins),
  };
}
