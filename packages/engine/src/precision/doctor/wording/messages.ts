// What happened, with the numbers.
import { type DType, finfo, formatOf, integerRange } from "../../../numeric/dtype.ts";
import { unitInLastPlace } from "../../../numeric/float-format.ts";
import { isConversion } from "../call.ts";
import type * as faults from "../faults.ts";
import { type Consequence, exampleValue, type Fault, hyperparametersOf } from "../faults.ts";
import {
  errorPercent,
  exampleCall,
  howMany,
  listOf,
  nameOf,
  onLine,
  percent,
  show,
} from "./phrases.ts";
import { countedList, variableList, variablePhrase } from "./variables.ts";

/** How far apart the dtype's values are, around this one. */
function spacingAt(value: number, dtype: DType): number {
  return unitInLastPlace(formatOf(dtype), value);
}

function overflow(fault: faults.Overflow): string {
  const { call, reference, accumulator, underflowed } = fault;
  const { dtype } = call.result;
  const { max } = finfo(dtype);
  const result = show(exampleValue(fault));
  if (Math.abs(reference) <= max) {
    const inner = accumulator ?? dtype;
    const part = call.contracts ? "its running total" : "a value on the way to it";
    return (
      `${nameOf(call)} overflows ${inner}${howMany(fault)}: ${exampleCall(fault)} is ${show(reference)}, ` +
      `but ${part} passes the largest value, and it becomes ${result}.`
    );
  }
  const where = `${nameOf(call)} overflows ${dtype}${howMany(fault)}`;
  const alsoZeros = underflowed
    ? ` It also makes ${underflowed} of them 0, which are too small for it.`
    : "";
  if (isConversion(call) && !Number.isFinite(reference)) {
    return `${where}: ${dtype} has no infinity, so ${reference} becomes ${result}.${alsoZeros}`;
  }
  const size = Number.isFinite(reference) ? ` ${show(reference)}, which is` : "";
  const what = isConversion(call) ? `${show(reference)} is` : `${exampleCall(fault)} is${size}`;
  return `${where}: ${what} beyond the largest value, ${show(max)}, and becomes ${result}.${alsoZeros}`;
}

function integerOverflow(fault: faults.IntegerOverflow): string {
  const { call, reference } = fault;
  const [low, high] = integerRange(call.result.dtype);
  return (
    `${nameOf(call)} overflows ${call.result.dtype}${howMany(fault)}: ${show(reference)} is outside ` +
    `the range from ${low} to ${high}, and becomes ${show(exampleValue(fault))}.`
  );
}

function underflow(fault: faults.Underflow): string {
  const { call, reference } = fault;
  const { dtype } = call.result;
  const what = isConversion(call)
    ? `${show(reference)} is`
    : `${exampleCall(fault)} is${reference === 0 ? "" : ` ${show(reference)}, which is`}`;
  return (
    `${nameOf(call)} underflows ${dtype}${howMany(fault)}: ${what} too small beside the smallest value, ` +
    `${show(finfo(dtype).smallestSubnormal)}, and becomes 0.`
  );
}

function outOfDomain(fault: faults.OutOfDomain): string {
  const result = show(exampleValue(fault));
  const message = `${nameOf(fault.call)} gives ${result}${howMany(fault)}, from ${exampleCall(fault)}.`;
  return fault.wasGivenNaN
    ? `${message} An operand held NaN before any op that was seen.`
    : message;
}

function roundedToOne(
  { call, reference }: faults.RoundedToOne,
  { variables }: faults.Diagnosis,
): string {
  const { dtype } = call.result;
  const lastBelowOne = show(1 - finfo(dtype).eps / 2, dtype);
  const message = `The constant ${reference} rounds to 1 in ${dtype}, whose last value below 1 is ${lastBelowOne}.`;
  return variables.length === 0
    ? message
    : `${message} So ${variableList(variables)} can never decay.`;
}

function saturatedScores(fault: faults.SaturatedScores): string {
  const { call, reference } = fault;
  return (
    `${nameOf(call)} rounds to 1 in ${call.result.dtype}${howMany(fault)}: ${exampleCall(fault)} should be ` +
    `${show(Math.fround(reference), "float32")}. These scores now tie, and can no longer be ranked.`
  );
}

function saturatedGradient(fault: faults.SaturatedGradient): string {
  const { call, reference, isZero } = fault;
  if (!isZero) {
    return (
      `${nameOf(call)} comes too near its limit for ${call.result.dtype}${howMany(fault)}: ${exampleCall(fault)} is ${exampleValue(fault)}, and should be ` +
      `${show(reference)}. Its slope is computed from that result and has no right digits, so most of the gradient is wrong.`
    );
  }
  return (
    `${nameOf(call)} rounds to ${exampleValue(fault)} in ${call.result.dtype}${howMany(fault)}: ${exampleCall(fault)} should be ` +
    `${show(reference)}. Its slope is computed from that result and is 0, so most of the gradient is lost.`
  );
}

function flatValues({ call, level, spread, regression }: faults.FlatValues): string {
  const { dtype } = call.result;
  const column = regression?.column === undefined ? "" : `column ${regression.column} of `;
  return (
    `${nameOf(call)} flattens ${regression ? `${column}a regression's targets` : "its values"} in ${dtype}: they vary by about ${show(Number(spread.toPrecision(2)))} ` +
    `around ${show(level)}, and the values of ${dtype} there are ${show(spacingAt(level, dtype))} apart.`
  );
}

function cancellation(fault: faults.Cancellation, { others }: faults.Diagnosis): string {
  const lines = others.flatMap(({ type, call: other }) =>
    type === "cancellation" ? onLine(other.origin, fault.call.origin).trim() || [] : [],
  );
  const also = lines.length === 0 ? "" : ` The same happens ${listOf([...new Set(lines)])}.`;
  const { call, reference, roundedTo } = fault;
  const values =
    roundedTo === call.result.dtype
      ? `${roundedTo} values`
      : `values that passed through ${roundedTo},`;
  return (
    `${nameOf(call)} cancels the leading digits of two nearly equal ${values} and ` +
    `leaves their rounding error${howMany(fault)}: ${exampleCall(fault)} is ` +
    `${show(exampleValue(fault))}, where unrounded operands give ${show(reference)}.${also}`
  );
}

function driftingSum(fault: faults.DriftingSum, { variables }: faults.Diagnosis): string {
  const { call, reference, error, additions } = fault;
  const of = variables.length === 0 ? "" : ` (${variableList(variables)})`;
  return (
    `A running sum${of} is off by ${errorPercent(error)} after ${additions} additions in ${call.result.dtype}, as each ` +
    `rounds the total. At worst it has ${show(exampleValue(fault))} where the same terms add up to ${show(reference)}.`
  );
}

/** The first sentence of a fault that began as an ordinary rounding. */
function lostDigits(fault: faults.MagnifiedRounding | faults.ChangedDecision): string {
  const { call, reference, firstError, isUnderflow } = fault;
  const value = exampleValue(fault);
  const verb = isUnderflow ? "underflows" : "rounds to";
  const [given, rounded] =
    show(reference) === show(value) ? [reference, value] : [show(reference), show(value)];
  const size = isUnderflow ? "" : `, with an error of ${errorPercent(firstError)}`;
  return `${nameOf(call)} ${verb} ${call.result.dtype}${size}: ${given} becomes ${rounded}.`;
}

function magnifiedRounding(fault: faults.MagnifiedRounding): string {
  const { call, mattered, error, worst } = fault;
  if (mattered === call) return lostDigits(fault);
  const subject = Number.isFinite(worst.value)
    ? `whose result is off by ${errorPercent(error)}: it`
    : "which";
  return (
    `${lostDigits(fault)} That comes to matter at ${nameOf(mattered)}${onLine(mattered.origin, call.origin)}, ` +
    `${subject} gives ${show(worst.value)} where unrounded operands give ${show(worst.reference)}.`
  );
}

function changedDecision(fault: faults.ChangedDecision): string {
  const { call, mattered, changed, decisions, isTie } = fault;
  const cases = decisions === 1 ? "" : ` in ${changed} of ${decisions} cases`;
  return (
    `${lostDigits(fault)} That comes to matter at ${nameOf(mattered)}${onLine(mattered.origin, call.origin)}, ` +
    `which decides otherwise than on unrounded values${cases}${isTie ? ", as values that differed now tie" : ""}.`
  );
}

function faultySlot(fault: faults.FaultySlot, { variables }: faults.Diagnosis): string {
  const { call, slot, storedIn, failure, reference, updateError } = fault;
  const verb = {
    underflow: "underflows",
    stall: "stalls in",
    rounding: "loses too many digits in",
  }[failure];
  const why =
    failure === "stall" ? ", as each step changes it by less than half of its last place" : "";
  const effect =
    updateError >= 0.01
      ? `The updates are off by ${errorPercent(updateError)}.`
      : "The next updates will be wrong.";
  return (
    `${call.label}'s slot "${slot}" for ${variableList(variables)} ${verb} ${storedIn}${howMany(fault)}: it holds ` +
    `${show(exampleValue(fault))} for ${show(reference)}${why}. ${effect}`
  );
}

function poorScale(fault: faults.PoorScale): string {
  const { call, failure, formatName, reference, lostShare, cause } = fault;
  const example = `${howMany(fault)}: ${show(reference)} becomes ${show(exampleValue(fault))}`;
  const lost = `That is ${errorPercent(lostShare)} of the tensor's norm.`;
  const op = nameOf(call);
  if (failure === "outlier") {
    // `scaledCast` shows its values only once it has divided them by their scale.
    return `${isConversion(call) ? "After scaling, an" : "An"} outlier of ${show(cause!)} sets a scale of ${formatName}, and ${op} makes the values that share it 0${example}.`;
  }
  if (failure === "clipping")
    return `${op} clips to the largest value that its scale allows in ${formatName}${example}. ${lost}`;
  if (failure === "vanishing")
    return `The values are too small for the scales of ${formatName}, and ${op} makes whole blocks 0${example}. ${lost}`;
  const [course, effect] =
    failure === "lagBehind" ? ["grown", "clips them"] : ["shrunk", "makes them 0"];
  return `A delayed scale of ${formatName} lags: it is for a maximum of ${show(cause!)}, but the values have ${course}, and ${op} ${effect}${example}. ${lost}`;
}

function absorption(
  fault: faults.StalledSum | faults.AbsorbedAddend,
  { variables }: faults.Diagnosis,
): string {
  const { dtype } = fault.call.result;
  const total = exampleValue(fault);
  const opening =
    fault.type === "stalledSum"
      ? `A running sum${variables.length === 0 ? "" : ` (${variableList(variables)})`} stalls at`
      : "An addend vanishes beside";
  return (
    `${opening} ${show(total)} in ${dtype}${howMany(fault)}: ${exampleCall(fault)} changes nothing, as ` +
    `the values there are ${show(spacingAt(total, dtype))} apart and the addend is at most half of that.`
  );
}

function lostDelta(fault: faults.LostDelta, { variables }: faults.Diagnosis): string {
  const { dtype } = fault.call.result;
  if (fault.formatName !== undefined) {
    return (
      `${percent(fault.share)} of a change to a matrix is lost as the sum is put into ${fault.formatName}${howMany(fault)}: ` +
      `the change is smaller than the format's steps, so the weights round back to where they were.`
    );
  }
  const into = variables.length === 0 ? "a matrix" : variableList(variables);
  return (
    `${percent(fault.share)} of a change is lost as it is merged into ${into} in ${dtype}${howMany(fault)}: ` +
    `${exampleCall(fault)} changes nothing, as the values there are ${show(spacingAt(exampleValue(fault), dtype))} apart.`
  );
}

function stalledAccumulator(fault: faults.StalledAccumulator): string {
  const { call, reference, accumulator, drift } = fault;
  if (drift !== undefined) {
    return (
      `${nameOf(call)} is off by ${errorPercent(drift)}, as each term rounds its running total to ${accumulator}. ` +
      `At worst it gives ${show(exampleValue(fault))} for ${show(reference)}.`
    );
  }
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
  const { call, lossScale, reference } = fault;
  const { dtype } = call.result;
  const { gradientOf } = call.origin;
  const where =
    gradientOf === undefined
      ? "in the backward pass"
      : `as they go back through ${gradientOf.label}`;
  const message =
    `Gradients underflow ${dtype}: they are too small for it, and become 0. That begins ${where}${howMany(fault)}: ` +
    `one should be ${show(reference)}, and the smallest size that ${dtype} holds is ${show(finfo(dtype).smallestSubnormal)}.`;
  return lossScale === undefined
    ? message
    : `${message} A loss scale of ${lossScale} would save them.`;
}

function lostUpdate(fault: faults.LostUpdate, { others }: faults.Diagnosis): string {
  const { call, faulty, variable, share } = fault;
  const { dtype } = call.result;
  const [weight, change] = call.operands.map(({ elements }) => elements[faulty.example]);
  const spacing = spacingAt(weight, dtype);
  const opening = `${percent(share)} of the updates to ${variable === undefined ? "a weight" : variablePhrase(variable)} are lost in ${dtype}`;
  const shouldMove = `${show(weight)} should move by ${show(change)}`;
  const message =
    Math.abs(change) <= spacing / 2
      ? `${opening}, being below half a unit in its last place: ${shouldMove}, but the values there are ${show(spacing)} apart.`
      : `${opening}, in the roundings on the way to it: ${shouldMove}, but stays as it is.`;
  const shares = others.flatMap((other) =>
    other.type === "lostUpdate" && other.variable !== undefined
      ? `${variablePhrase(other.variable)} (${percent(other.share).toLowerCase()})`
      : [],
  );
  return shares.length === 0 ? message : `${message} So are those to ${countedList(shares)}.`;
}

function oneHyperparameter(fault: faults.RoundedHyperparameter): string {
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

function roundedHyperparameter(_: Fault, diagnosis: faults.Diagnosis): string {
  return hyperparametersOf(diagnosis).map(oneHyperparameter).join(" ");
}

const MESSAGES: faults.ForEachFault<string> = {
  overflow,
  integerOverflow,
  underflow,
  outOfDomain,
  roundedToOne,
  saturatedScores,
  saturatedGradient,
  flatValues,
  cancellation,
  driftingSum,
  magnifiedRounding,
  changedDecision,
  faultySlot,
  poorScale,
  stalledSum: absorption,
  absorbedAddend: absorption,
  lostDelta,
  stalledAccumulator,
  mergedIntegers,
  gradientUnderflow,
  lostUpdate,
  roundedHyperparameter,
};

function describeConsequence(
  consequence: Consequence,
  { fault: { call }, dependsOnScale }: faults.Diagnosis,
): string {
  if (consequence.type !== "skippedSteps") {
    const effect =
      consequence.type === "nonFinite" ? "give infinity or NaN" : "take that error for a value";
    return `That makes ${nameOf(consequence.call)} ${effect}.`;
  }
  const { firstScale, scale } = consequence;
  const course =
    scale < firstScale
      ? `the loss scale keeps falling (from ${show(firstScale)} to ${show(scale)})`
      : `the loss scale ${scale === firstScale ? "stays" : "is"} at ${show(scale)}`;
  if (dependsOnScale) return `Steps are skipped, and ${course}.`;
  const part = call.origin.phase === "forward" ? "forward pass" : "gradient's formula";
  return `Steps are skipped and ${course}, in vain: the fault is in the ${part}, which no scale changes.`;
}

export function messageFor(diagnosis: faults.Diagnosis): string {
  const { fault, consequence, divergence, variables } = diagnosis;
  const sentences = [MESSAGES[fault.type](fault as never, diagnosis)];
  if (fault.type === "overflow" && variables.length > 1) {
    sentences.push(`So it does for ${variableList(variables.slice(1))}.`);
  }
  if (consequence !== undefined) sentences.push(describeConsequence(consequence, diagnosis));
  if (divergence !== undefined) {
    const { from, to, steps } = divergence;
    sentences.push(
      `Training diverges: the loss had risen from ${show(from)} to ${show(to)} in ${steps} step${steps === 1 ? "" : "s"}.`,
    );
  }
  return sentences.join(" ");
}
