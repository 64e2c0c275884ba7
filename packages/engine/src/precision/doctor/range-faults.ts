// What to say of values that leave a dtype's range, or an op's domain.
import { finfo } from "../../numeric/dtype.ts";
import { type Call, type Hits, holdsAny } from "./call.ts";
import type { Suspicion } from "./casebook.ts";
import { example, howMany, nameOf, roomierThan, show } from "./wording.ts";

export const isConversion = ({ type }: Call): boolean => type === "Const" || type === "Cast";

function widerArithmetic({ origin, result }: Call): string {
  const wide = roomierThan(result.dtype);
  if (origin.phase !== "update") {
    return `Cast to ${wide} before it, as in x.cast("${wide}"), and stay there until the values are back in range.`;
  }
  const option = wide === "float32" ? "masterWeights: true" : `slotDtype: "${wide}"`;
  return `Give the optimizer { ${option} }, so that its slots and arithmetic are ${wide}.`;
}

function overflowFix(call: Call, wanted: number): string {
  const { type, origin, result } = call;
  const { max } = finfo(result.dtype);
  const wide = roomierThan(result.dtype);
  if (origin.phase === "update") return widerArithmetic(call);
  if (origin.phase === "backward") {
    return `Lower the loss scale if there is one (a dynamic tf.train.LossScaleOptimizer finds it), or compute this op in ${wide}.`;
  }
  // The closing cast of an op such as a norm or a loss is not the user's to change.
  if (type === "Cast" && call.op !== "cast") return widerArithmetic(call);
  if (isConversion(call) && wanted < 0) {
    const fitting = max >= 2e4 && max < 1e5 ? "-1e4" : `-tf.finfo("${result.dtype}").max / 2`;
    return `For a mask, use a value that ${result.dtype} holds with room to spare, such as ${fitting}. Otherwise keep the values in ${wide}.`;
  }
  if (isConversion(call)) {
    return `Scale the values below ${show(max)} first, keep them in ${wide}, or clamp them with cast's { saturate: true }.`;
  }
  if (type === "Exp") {
    return (
      `Subtract the maximum first, as in x.sub(x.max({ axis: -1, keepdims: true })).exp(), or use ` +
      `tf.nn.softmax, tf.reduceLogsumexp or tf.softplus, which cannot overflow.`
    );
  }
  const isSquaring = ["Square", "SquaredDifference", "Sum", "Mul", "Pow"].includes(type);
  return widerArithmetic(call) + (isSquaring ? " tf.norm and tf.moments do so themselves." : "");
}

/** `wanted` is the first faulty element in float64. */
export function overflow(call: Call, hits: Hits, wanted: number): Suspicion {
  const { dtype, elements } = call.result;
  const [{ max }, got] = [finfo(dtype), show(elements[hits.index])];
  return {
    kind: "overflow",
    call,
    hits,
    explain(operands) {
      const where = `${nameOf(call)} overflows ${dtype}${howMany(call, hits)}`;
      const limit = `the largest value, ${show(max)}, and becomes ${got}`;
      if (Math.abs(wanted) <= max) {
        return {
          message: `${where}: ${example(call, operands)} is ${show(wanted)}, but its running total passes the largest value, and it becomes ${got}.`,
          fix: `Leave out { accumulate }, or pass { accumulate: "float32" }; if it is not given, cast to ${roomierThan(dtype)} first.`,
        };
      }
      const size = Number.isFinite(wanted) ? ` ${show(wanted)}, which is` : "";
      const what = isConversion(call)
        ? `${show(wanted)} is`
        : `${example(call, operands)} is${size}`;
      return { message: `${where}: ${what} beyond ${limit}.`, fix: overflowFix(call, wanted) };
    },
  };
}

export function underflow(call: Call, hits: Hits, wanted: number): Suspicion {
  const { dtype } = call.result;
  const { smallestSubnormal, smallestNormal } = finfo(dtype);
  return {
    kind: "underflow",
    call,
    hits,
    explain(operands) {
      const what = isConversion(call)
        ? `${show(wanted)} is`
        : `${example(call, operands)} is ${show(wanted)}, which is`;
      const message =
        `${nameOf(call)} underflows ${dtype}${howMany(call, hits)}: ${what} too small beside ` +
        `the smallest value, ${show(smallestSubnormal)}, and becomes 0.`;
      const safe = 10 ** Math.ceil(Math.log10(smallestNormal));
      const own: Partial<Record<string, string>> = {
        Const: `Use a value of ${show(safe)} or more, or compute this part in ${roomierThan(dtype)}.`,
        Softmax:
          "Use tf.nn.logSoftmax, or a cross-entropy that takes logits, in place of the log of a softmax.",
        Sigmoid:
          "Use tf.nn.sigmoidCrossEntropyWithLogits, or -softplus(-x) for the log of a sigmoid.",
        Exp: "Stay in logarithms, as tf.nn.logSoftmax and tf.reduceLogsumexp do, or subtract the maximum first.",
        Prod: "Add the logarithms in place of multiplying the values.",
      };
      return { message, fix: own[call.type] ?? widerArithmetic(call) };
    },
  };
}

const ROOT_FIX = "Keep the operand above 0, as in tf.maximum(x, tiny) or x.add(tiny)";

/** An infinity or a NaN that no wider dtype would cure. */
export function outOfDomain(call: Call, hits: Hits): Suspicion {
  const { type, origin, result } = call;
  const got = result.elements[hits.index];
  const { smallestNormal } = finfo(result.dtype);
  const tiny = `with a tiny that ${result.dtype} holds, such as ${show(Math.max(1e-12, 10 ** Math.ceil(Math.log10(smallestNormal))))}.`;
  const wasGiven = holdsAny(call, Number.isNaN);
  return {
    key: wasGiven ? "NaN that was given" : undefined,
    kind: Number.isNaN(got) ? "nan" : "overflow",
    call,
    hits,
    explain(operands) {
      const message = `${nameOf(call)} gives ${show(got)}${howMany(call, hits)}, from ${example(call, operands)}.`;
      if (wasGiven) {
        return {
          message: `${message} An operand held NaN before any op that was seen.`,
          fix: "Clean the data, as in tf.where(tf.isNan(x), 0, x), or start diagnosing earlier, with fresh variables.",
        };
      }
      let fix = "Keep the operands inside the op's domain, with tf.clipByValue.";
      if (operands.some(({ value }) => value !== null && !Number.isFinite(value))) {
        fix =
          "Mask with tf.where, or with a large finite number such as -1e4, in place of arithmetic on Infinity.";
      } else if (type.includes("Softmax")) {
        fix =
          "Leave a finite logit in each row: mask with a large finite number such as -1e4, not with Infinity.";
      } else if (origin.phase === "update") {
        fix = `Give the optimizer an epsilon or a first accumulator above 0, ${tiny.replace("a tiny", "a value")}`;
      } else if (/^(log|sqrt|rsqrt|pow)$/.test(origin.gradientOf ?? call.op))
        fix = `${ROOT_FIX}, ${tiny}`;
      else if (/Div|Reciprocal/.test(type)) {
        fix = `Use tf.divideNoNan, or keep the divisor from 0, as in y.add(tiny), ${tiny}`;
      }
      return { message, fix };
    },
  };
}

/** A factor or a limit just below 1. */
export function roundedToOne(call: Call, wanted: number): Suspicion {
  const { dtype } = call.result;
  const below = 1 - finfo(dtype).eps / 2;
  return {
    kind: "hyperparameter",
    call,
    hits: { count: 1, index: 0 },
    explain: () => ({
      message: `The constant ${wanted} rounds to 1 in ${dtype}, whose last value below 1 is ${show(below)}.`,
      fix: `Compute this part in float32, or use a value of at most ${show(below)}.`,
    }),
  };
}
