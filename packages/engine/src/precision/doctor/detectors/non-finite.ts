// Why an op gave infinities or NaNs, where its operands had none from an earlier fault.
import { constOp } from "../../../ops/constant.ts";
import {
  broadcastElement,
  type FaultyElements,
  findElements,
  isConversion,
  someOperandHolds,
} from "../call.ts";
import type { Computation } from "../detector.ts";
import type { Fault } from "../faults.ts";

/** A value is well inside a range if it is this many times smaller than its end. */
const WELL_IN_RANGE = 16;

/** The infinities that no wider op would mend, as rounding has already put an operand on its pole. */
export function roundedOntoPole({ op, call, shadow, exact }: Computation): FaultyElements {
  if (op.traits.poles.length === 0) return { count: 0, example: 0 };
  return findElements(call, (_, i) => Number.isFinite(shadow[i]) && !Number.isFinite(exact()[i]));
}

/** Adds the elements that overflow float64 too. One of them is then the example, as no dtype cures it. */
function withBeyondFloat64(
  { op, call, exact }: Computation,
  tooLarge: FaultyElements,
): FaultyElements {
  if (op.traits.poles.length > 0 || someOperandHolds(call, (x) => !Number.isFinite(x)))
    return tooLarge;
  const beyond = findElements(call, (_, i) => Math.abs(exact()[i]) === Infinity);
  return beyond.count === 0 ? tooLarge : { ...beyond, count: tooLarge.count + beyond.count };
}

/** Whether the element is too large only because the operands are wrong. */
function isOverflowOfError({ shadow, format, exact }: Computation, index: number): boolean {
  return (
    Math.abs(shadow[index]) < format.max / WELL_IN_RANGE && Math.abs(exact()[index]) > format.max
  );
}

/** The first cause of the result's infinities and NaNs, unless they were put there on purpose. */
export function causeOfNonFinite(
  computation: Computation,
  blameRounding: (example: number) => Fault | undefined,
  isNoise: (index: number) => boolean,
): Fault | undefined {
  const { op, call, shadow } = computation;
  const exact = computation.exact();
  if (computation.format.zeros === "none") {
    const faulty = findElements(call, (x, i) => Number.isNaN(x) && exact[i] <= 0);
    if (faulty.count > 0) return { type: "outOfDomain", call, faulty, wasGivenNaN: false };
  }
  // In a dtype with no infinity, even one that was meant becomes NaN.
  const tooLarge = findElements(
    call,
    (x, i) =>
      !Number.isFinite(x) &&
      !Number.isNaN(exact[i]) &&
      x !== exact[i] &&
      (Number.isFinite(exact[i]) || isConversion(call)),
  );
  if (tooLarge.count > 0) {
    const onPole = roundedOntoPole(computation);
    const rounding =
      onPole.count > tooLarge.count
        ? blameRounding(onPole.example)
        : isOverflowOfError(computation, tooLarge.example) && blameRounding(tooLarge.example);
    if (rounding) return rounding;
    const faulty = withBeyondFloat64(computation, tooLarge);
    return {
      type: "overflow",
      call,
      faulty,
      reference: exact[faulty.example],
      accumulator: computation.options.accumulate ?? undefined,
    };
  }
  if (op === constOp) return undefined;

  const isFromRounding = (x: number, i: number): boolean =>
    !Number.isFinite(x) && Number.isFinite(shadow[i]);
  let rounded = findElements(call, isFromRounding);
  if (rounded.count === 0) rounded = findElements(call, (x, i) => Number.isNaN(x) && isNoise(i));
  const rounding = rounded.count > 0 ? blameRounding(rounded.example) : undefined;
  if (rounding !== undefined) return rounding;

  const nans = findElements(call, Number.isNaN);
  if (nans.count > 0) {
    const wasGivenNaN = someOperandHolds(call, Number.isNaN);
    return { type: "outOfDomain", call, faulty: nans, wasGivenNaN };
  }
  const isEmpty = call.operands.some(({ elements }) => elements.length === 0);
  if (isEmpty || someOperandHolds(call, (x) => !Number.isFinite(x))) return undefined;

  const faulty = findElements(call, (x) => !Number.isFinite(x));
  const isAtPole = op.traits.poles.some(({ input, at }) => {
    const operand = call.operands[input];
    return call.contracts
      ? Array.prototype.includes.call(operand.elements, at)
      : broadcastElement(operand, call.result, faulty.example) === at;
  });
  return isAtPole
    ? { type: "outOfDomain", call, faulty, wasGivenNaN: false }
    : { type: "overflow", call, faulty, reference: exact[faulty.example] };
}
