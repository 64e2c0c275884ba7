// For values that have too few digits: cancellations, sums that stall, and roundings that matter.
import { isOp } from "../../../../core/op.ts";
import { type DType, finfo } from "../../../../numeric/dtype.ts";
import { rsqrt, sqrt } from "../../../../ops/arithmetic.ts";
import { castOp } from "../../../../ops/cast.ts";
import { equal, notEqual } from "../../../../ops/logic.ts";
import { cos, log, pow, sin } from "../../../../ops/transcendental.ts";
import { quantizeOp } from "../../../../quant/quantize-ops.ts";
import { type Call, peakOf } from "../../call.ts";
import type * as faults from "../../faults.ts";
import type { Diagnosis } from "../../faults.ts";
import { describeOperands } from "../operands.ts";
import { show } from "../phrases.ts";
import { namesOf, variableList } from "../variables.ts";
import {
  type Advice,
  autocastNote,
  wideningLines,
  wideningStorage,
  withDigitsFor,
  withRangeFor,
} from "../widening.ts";
import { STRAIGHT_THROUGH, USUAL_GUARD, orWidening, smallestRoundNormal } from "./advice.ts";

/** A difference this many times smaller than its operands is rounding error even in float64. */
const BEYOND_FLOAT64 = 2 ** 48;

const LARGEST_FLOAT32_INTEGER = 2 ** 24;

export function roundedToOne(
  { call, reference }: faults.RoundedToOne,
  { variables, consequence }: Diagnosis,
): Advice {
  const { dtype } = call.result;
  // A limit has only to stay below 1. A decay's distance from 1 needs digits of its own.
  const isKeptLimit = consequence?.type === "nonFinite" && Math.fround(reference) < 1;
  const wide = withDigitsFor(isKeptLimit ? 1 : 1 / (1 - reference), dtype);
  const fix =
    variables.length === 0
      ? `Compute this part in ${wide}, or use a value of at most ${show(1 - finfo(dtype).eps / 2, dtype)}.`
      : `Store ${variableList(variables)} in ${wide}, and cast what is averaged to ${wide}. Wider arithmetic alone does not help, as ${dtype} cannot hold so small a step.`;
  return { fix, remedy: wideningStorage(wide, call, variables) };
}

export function saturatedScores({ call }: faults.SaturatedScores): Advice {
  return orWidening(
    "Rank by the logits, or cast them to float32 before the sigmoid.",
    call,
    "float32",
  );
}

export function saturatedGradient({ call }: faults.SaturatedGradient): Advice {
  const fix = `Cast to float32 before the ${call.label}, or keep its operand nearer to 0. A loss scale cannot help, as the slope is lost in the forward pass.`;
  return orWidening(fix, call, "float32");
}

export function flatValues({ call, regression }: faults.FlatValues): Advice {
  if (regression !== undefined) {
    return {
      fix: "Subtract the targets' mean before they are narrowed, or keep them and the model's outputs in float32.",
      remedy: wideningLines("float32", regression.origins),
    };
  }
  const fix = `Keep these values in float32, or subtract their mean and keep only the rest in ${call.result.dtype}.`;
  return orWidening(fix, call, "float32");
}

export function cancellation(fault: faults.Cancellation, { consequence }: Diagnosis): Advice {
  if (consequence?.type === "changedSign") {
    return {
      fix: "The difference should be 0, and has a rounding error in any dtype. Compare it with a tolerance in place of 0, or use tf.moments for a variance.",
    };
  }
  const { call, reference, roundedTo, origins, countMissedZeros, laterGrowth } = fault;
  const ratio = (describeOperands(fault)[0].value ?? 0) / reference || 1;
  const tiny = show(Math.max(USUAL_GUARD, smallestRoundNormal(call.result.dtype)));
  const guard = `should be 0, and can come out negative in any dtype. Keep it above 0, as in tf.maximum(x, ${tiny}).`;
  const leftDomain = consequence?.type === "nonFinite";
  if (leftDomain && Math.abs(ratio) >= BEYOND_FLOAT64) return { fix: `The difference ${guard}` };
  const wide = withDigitsFor(ratio * (laterGrowth?.() ?? 1), roundedTo);
  const rearrange =
    "earrange the formula: tf.moments for a variance, tf.expm1 and tf.log1p near 0, a loss that takes logits for 1 - p.";
  if (wide === roundedTo) return { fix: `R${rearrange}` };
  const fix = `Compute the operands in ${wide} from the start, or r${rearrange} ${autocastNote(call, wide)}`;
  if (leftDomain && isOp(consequence.call.op, sqrt, rsqrt, log, pow) && countMissedZeros() > 0)
    return { fix: `${fix.trim()} In some elements the difference ${guard}` };
  return { fix: fix.trim(), remedy: wideningLines(wide, origins && [...origins, call.origin]) };
}

function keepTotalWide(call: Call, wide: DType, { variables }: Diagnosis): Advice {
  if (wide === call.result.dtype)
    return { fix: "Add the small terms first, or use Kahan's summation." };
  if (call.origin.phase === "backward") {
    const fix = `A value is used many times, and its gradients are summed in its own dtype. Keep it in ${wide}, and cast it at each use.`;
    return { fix, remedy: { dtype: wide } };
  }
  const atOnce =
    wide === "float32"
      ? ", or add all the terms with one tf.reduceSum, which accumulates in at least float32"
      : "";
  return {
    fix: `Keep the total in ${wide} and cast each term to it${atOnce}.`,
    remedy: wideningStorage(wide, call, variables),
  };
}

export function absorption(
  fault: faults.StalledSum | faults.AbsorbedAddend,
  diagnosis: Diagnosis,
): Advice {
  const [small, large] = describeOperands(fault)
    .map(({ value }) => Math.abs(value ?? 1))
    .toSorted((a, b) => a - b);
  return keepTotalWide(
    fault.call,
    withDigitsFor(large / small, fault.call.result.dtype),
    diagnosis,
  );
}

export function lostDelta(
  { call, formatName }: faults.LostDelta,
  { variables }: Diagnosis,
): Advice {
  const wide = formatName === undefined ? withDigitsFor(1, call.result.dtype) : "float32";
  return {
    fix: `Keep the two factors apart, and add their product with the input to the layer's output; or merge in ${wide}, and keep the result so.`,
    // Codes and scales that were asked for cannot be had in another dtype.
    remedy: isOp(call.op, quantizeOp)
      ? undefined
      : { ...wideningLines(wide, [call.origin]), ...wideningStorage(wide, call, variables) },
  };
}

export function driftingSum({ call }: faults.DriftingSum, diagnosis: Diagnosis): Advice {
  return keepTotalWide(call, "float32", diagnosis);
}

/** The opening of the fix. Where a wider dtype only makes the fault rarer, a rewrite comes first. */
function rewriteForRounding(fault: faults.MagnifiedRounding | faults.ChangedDecision): string {
  const { op, label } = fault.mattered;
  if (fault.type === "magnifiedRounding") {
    return fault.error < Infinity
      ? "Compute"
      : `Keep the operand inside the domain of ${label} with tf.clipByValue, or compute`;
  }
  if (isOp(op, equal, notEqual)) return "Compare with a tolerance, round both sides, or compute";
  const truncates = isOp(op, castOp) && finfo(fault.call.result.dtype).bits >= 32;
  return truncates
    ? "If whole numbers are meant, use tf.round before the cast. Otherwise compute"
    : "Compute";
}

function magnificationOf(fault: faults.MagnifiedRounding | faults.ChangedDecision): number {
  if (fault.type !== "magnifiedRounding" || fault.error === Infinity) return 1;
  const { op, operands } = fault.mattered;
  // A sine's error stops growing once its angle is off by a turn, so the angle's size must tell.
  const ofAngle = isOp(op, sin, cos) ? peakOf(operands[0].elements) / 4 : 0;
  return Math.max(fault.error / fault.firstError, ofAngle);
}

export function lostDigits(fault: faults.MagnifiedRounding | faults.ChangedDecision): Advice {
  const { call, mattered, isUnderflow, reference, storedIn } = fault;
  const { dtype } = call.result;
  if (call.isInRoundTrip) return STRAIGHT_THROUGH;
  const wide = isUnderflow
    ? withRangeFor(reference, dtype)
    : withDigitsFor(magnificationOf(fault), dtype);
  if (wide === undefined || wide === dtype) {
    return {
      fix: `No dtype is wider. Rearrange the formula, so that ${mattered.label} gets smaller operands.`,
    };
  }
  // A tie is made by the last rounding alone, whatever went before it.
  const origins =
    fault.origins ?? (fault.type === "changedDecision" && fault.isTie ? [call.origin] : undefined);
  const extent = mattered === call ? "" : `, and keep it so until after ${mattered.label}`;
  const fix =
    `${rewriteForRounding(fault)} this value in ${wide} from the start${extent}. ${autocastNote(call, wide)}`.trim();
  const remedy = wideningLines(wide, origins && [...origins, mattered.origin]);
  if (storedIn.length === 0) return { fix, remedy };
  const variables = remedy.lines && { variables: namesOf(storedIn) };
  return {
    fix: `${fix} Store ${variableList(storedIn)} in ${wide} too.`,
    remedy: { ...remedy, ...variables },
  };
}

export function stalledAccumulator(
  { call, accumulator }: faults.StalledAccumulator,
  { variables }: Diagnosis,
): Advice {
  const wide = withDigitsFor(1, accumulator);
  const fix = call.op?.traits.roundsEachTerm
    ? `Keep the ${variables.length > 0 ? "variable" : "table"} in ${wide}, or add up the rows first with tf.unsortedSegmentSum.`
    : `Pass { accumulate: "${wide}" }${wide === "float32" ? ", or leave the option out" : ""}.`;
  return { fix, remedy: wideningStorage(wide, call, variables) };
}

export function mergedIntegers({ call, peak }: faults.MergedIntegers): Advice {
  const [integer, wide] =
    peak <= LARGEST_FLOAT32_INTEGER ? ["int32", "float32"] : ["int64", "float64"];
  const fix = `Keep positions, ids and counts in ${integer} or ${wide}, and cast to ${call.result.dtype} only what is computed from them.`;
  return orWidening(`${fix} ${autocastNote(call, wide)}`.trim(), call, wide);
}
