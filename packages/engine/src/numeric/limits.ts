// The limits on size. JavaScript cannot catch running out of heap, so each is checked beforehand.
import type { ScalarType } from "./dtype.ts";
import { ResourceExhaustedError } from "./errors.ts";
import { bytesPerElement } from "./host-array.ts";
import { formatShape, type Shape, sizeOf, type StaticShape } from "./shape.ts";

const MOST_BYTES = 2 ** 30;
const MOST_OBJECTS = 2 ** 24;
/** TensorFlow's limit. */
export const MOST_AXES = 254;
/** In the list of tensors that an op takes, as `concat` does, or returns, as `split` does. */
export const MOST_LISTED = 2 ** 20;
/** Along the axis that is sorted, whose positions fill a JavaScript array. */
export const MOST_SORTED = 2 ** 26;
/** In all the sums or maxima of one op. This many take several minutes. */
export const MOST_TERMS = 2 ** 40;

/** The call that the user wrote, which may stand for many ops. An error speaks of this alone. */
export interface UserCall {
  readonly label: string;
  readonly operands: readonly StaticShape[];
  /** The shape of its result, where that is known beforehand. */
  readonly result?: StaticShape | undefined;
  /** Whether it is the call's gradient that is being computed. */
  readonly isGradient?: boolean;
}

export function mostElements(type: ScalarType): number {
  const bytes = bytesPerElement(type);
  return bytes === 0 ? MOST_OBJECTS : MOST_BYTES / bytes;
}

export function isTooLarge(type: ScalarType, shape: Shape): boolean {
  const size = sizeOf(shape);
  // Sizes whose product overflows give NaN once it meets a size of 0.
  return !(size <= MOST_OBJECTS || size <= mostElements(type));
}

const ADVICE = "Ask for less, or work in smaller batches.";
const MOST_OPERANDS_LISTED = 3;

function describeShapes({ operands, result }: UserCall): string {
  const listed = operands.slice(0, MOST_OPERANDS_LISTED).map(formatShape);
  const more =
    operands.length > listed.length ? ` and ${operands.length - listed.length} more` : "";
  const lead = operands.length === 1 ? "Its operand has shape" : "Its operands have shapes";
  const sentences = [
    operands.length > 0 ? ` ${lead} ${listed.join(", ")}${more}.` : "",
    result ? ` Its result would have shape ${formatShape(result)}.` : "",
  ];
  return sentences.join("");
}

/** The error for a call that `needs` too much, such as "a list of 1000000000 tensors". */
export function pastLimit(call: UserCall, needs: string, limit: number | string): Error {
  return new ResourceExhaustedError(
    `${call.label}: ${call.isGradient ? "its gradient" : "it"} needs ${needs}, and the limit is ` +
      `${limit}.${describeShapes(call)} ${ADVICE}`,
  );
}

/** The error for an array that the call needs on the way, whose own shape means nothing to the user. */
export function workingArrayTooLarge(call: UserCall, type: ScalarType, shape: Shape): Error {
  return pastLimit(call, `a working array of ${sizeOf(shape)} elements`, mostElements(type));
}

function describeExcess(type: ScalarType, shape: Shape): string {
  return (
    `a tensor of shape ${formatShape(shape)} has ${sizeOf(shape)} elements, and the limit for its ` +
    `dtype is ${mostElements(type)}.`
  );
}

export function resultTooLarge(call: UserCall, type: ScalarType, shape: Shape): Error {
  const operands = describeShapes({ ...call, result: undefined });
  return new ResourceExhaustedError(
    `${call.label}: ${describeExcess(type, shape)}${operands} ${ADVICE}`,
  );
}

/** Refuses a tensor past the limit before any memory is taken. */
export function checkSize(type: ScalarType, shape: Shape): void {
  checkAxisCount(shape.length);
  if (!isTooLarge(type, shape)) return;
  throw new ResourceExhaustedError(`${describeExcess(type, shape)} ${ADVICE}`);
}

/** For a rank, or the length of a list that has an entry for each axis. */
export function checkAxisCount(count: number, caller?: string): void {
  if (count <= MOST_AXES) return;
  throw new ResourceExhaustedError(
    `${caller === undefined ? "" : `${caller}: `}that would be ${count} axes, and the limit is ` +
      `${MOST_AXES}. A shape is a short list of sizes, such as [2, 3].`,
  );
}
