// What happened, with the numbers.
import { type DType, finfo } from "../../../numeric/dtype.ts";
import type * as faults from "../faults.ts";
import { type Consequence, exampleValue, type Fault } from "../faults.ts";
import { exampleCall, howMany, isConversion, nameOf, percent, show } from "./phrases.ts";

/** How far apart the dtype's normal values are, around this one. */
function spacingAt(value: number, dtype: DType): number {
  return 2 ** Math.floor(Math.log2(Math.abs(value))) * finfo(dtype).eps;
}

function tooSmallFor(dtype: DType): string {
  return `too small beside the smallest value, ${show(finfo(dtype).smallestSubnormal)}, and becomes 0.`;
}

function overflow(fault: faults.Overflow): string {
  const { call, reference } = fault;
  const { dtype } = call.result;
  const { max } = finfo(dtype);
  const where = `${nameOf(call)} overflows ${dtype}${howMany(fault)}`;
  const result = show(exampleValue(fault));
  if (Math.abs(reference) <= max) {
    return (
      `${where}: ${exampleCall(fault)} is ${show(reference)}, but its running total passes the ` +
      `largest value, and it becomes ${result}.`
    );
  }
  const size = Number.isFinite(reference) ? ` ${show(reference)}, which is` : "";
  const what = isConversion(call) ? `${show(reference)} is` : `${exampleCall(fault)} is${size}`;
  return `${where}: ${what} beyond the largest value, ${show(max)}, and becomes ${result}.`;
}

function underflow(fault: faults.Underflow): string {
  const { call, reference } = fault;
  const { dtype } = call.result;
  const what = isConversion(call)
    ? `${show(reference)} is`
    : `${exampleCall(fault)} is ${show(reference)}, which is`;
  return `${nameOf(call)} underflows ${dtype}${howMany(fault)}: ${what} ${tooSmallFor(dtype)}`;
}

function outOfDomain(fault: faults.OutOfDomain): string {
  const result = show(exampleValue(fault));
  const message = `${nameOf(fault.call)} gives ${result}${howMany(fault)}, from ${exampleCall(fault)}.`;
  return fault.wasGivenNaN
    ? `${message} An operand held NaN before any op that was seen.`
    : message;
}

function roundedToOne({ call, reference }: faults.RoundedToOne): string {
  const { dtype } = call.result;
  const lastBelowOne = show(1 - finfo(dtype).eps / 2);
  return `The constant ${reference} rounds to 1 in ${dtype}, whose last value below 1 is ${lastBelowOne}.`;
}

function cancellation(fault: faults.Cancellation): string {
  const { call, reference } = fault;
  return (
    `${nameOf(call)} cancels the leading digits of two nearly equal ${call.result.dtype} values and ` +
    `leaves their rounding error${howMany(fault)}: ${exampleCall(fault)} is ` +
    `${show(exampleValue(fault))}, where unrounded operands give ${show(reference)}.`
  );
}

function absorption(fault: faults.StalledSum | faults.AbsorbedAddend): string {
  const { dtype } = fault.call.result;
  const total = exampleValue(fault);
  const opening =
    fault.type === "stalledSum" ? "A running sum stalls at" : "An addend vanishes beside";
  return (
    `${opening} ${show(total)} in ${dtype}${howMany(fault)}: ${exampleCall(fault)} changes nothing, as ` +
    `the values there are ${show(spacingAt(total, dtype))} apart and the addend is at most half of that.`
  );
}

function stalledAccumulator(fault: faults.StalledAccumulator): string {
  const { call, reference, accumulator } = fault;
  return (
    `${nameOf(call)} stalls${howMany(fault)}: it gives ${show(exampleValue(fault))} for ${show(reference)}, ` +
    `as its running total is ${accumulator}, and a term below half of its last place adds nothing.`
  );
}

function mergedIntegers(fault: faults.MergedIntegers): string {
  const { call, pair, merged, limit } = fault;
  return (
    `${call.label} changes whole numbers${howMany(fault)}, and merges some: ` +
    `${show(pair[0])} and ${show(pair[1])} both become ${show(merged)}, as ${call.result.dtype} ` +
    `holds every whole number only up to ${limit}.`
  );
}

function gradientUnderflow(fault: faults.GradientUnderflow): string {
  const { call, reference, lossScale } = fault;
  const { dtype } = call.result;
  const message =
    `Gradients underflow ${dtype} at ${nameOf(call)}${howMany(fault)}: ${exampleCall(fault)} is ` +
    `${show(reference)}, which is ${tooSmallFor(dtype)}`;
  return lossScale === undefined
    ? message
    : `${message} A loss scale of ${lossScale} would save them.`;
}

function lostUpdate({ call, faulty, variable, share }: faults.LostUpdate): string {
  const { dtype } = call.result;
  const [weight, change] = call.operands.map(({ elements }) => elements[faulty.example]);
  const spacing = Math.max(spacingAt(weight, dtype), finfo(dtype).smallestSubnormal);
  return (
    `${percent(share)} of the updates to ${variable === undefined ? "a weight" : `"${variable}"`} ` +
    `are lost in ${dtype}, being below half a unit in its last place: ${show(weight)} should ` +
    `move by ${show(change)}, but the values there are ${show(spacing)} apart.`
  );
}

function roundedHyperparameter(fault: faults.RoundedHyperparameter): string {
  const { call, name, reference } = fault;
  const rounded = exampleValue(fault);
  const message = `${call.label}'s ${name}, ${show(reference)}, rounds to ${rounded} in ${call.result.dtype}.`;
  if (rounded === 1) return `${message} The average that it governs then never decays.`;
  if (rounded === 0 && name === "learningRate") return `${message} No weight can move.`;
  if (rounded === 0 && name === "epsilon") {
    return `${message} Where the squared gradient is 0 too, the update divides by 0.`;
  }
  return message;
}

const MESSAGES: faults.ForEachFault<string> = {
  overflow,
  underflow,
  outOfDomain,
  roundedToOne,
  cancellation,
  stalledSum: absorption,
  absorbedAddend: absorption,
  stalledAccumulator,
  mergedIntegers,
  gradientUnderflow,
  lostUpdate,
  roundedHyperparameter,
};

function describeConsequence(consequence: Consequence, { call }: Fault): string {
  if (consequence.type === "nonFinite")
    return `That makes ${consequence.opLabel} give infinity or NaN.`;
  const { firstScale, scale, dependsOnScale } = consequence;
  const course =
    scale < firstScale
      ? `the loss scale keeps falling (from ${show(firstScale)} to ${show(scale)})`
      : `the loss scale stays at ${show(scale)}`;
  if (dependsOnScale) return `Steps are skipped, and ${course}.`;
  const part = call.origin.phase === "forward" ? "forward pass" : "gradient's formula";
  return `Steps are skipped and ${course}, in vain: the fault is in the ${part}, which no scale changes.`;
}

export function messageFor({ fault, consequence }: faults.Diagnosis): string {
  const message = MESSAGES[fault.type](fault as never);
  return consequence === undefined
    ? message
    : `${message} ${describeConsequence(consequence, fault)}`;
}
