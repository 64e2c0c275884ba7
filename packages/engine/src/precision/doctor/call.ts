// One op's run as plain data. It holds no tensor, so keeping it keeps no chain of earlier ones.
import { isOp, type Op } from "../../core/op.ts";
import type { Origin } from "../../core/origin.ts";
import type { Tensor } from "../../core/tensor.ts";
import { type DType, dtypeInfo } from "../../numeric/dtype.ts";
import type { Shape } from "../../numeric/shape.ts";
import { castOp } from "../../ops/cast.ts";
import { constOp } from "../../ops/constant.ts";
import { greater, greaterEqual, less, lessEqual } from "../../ops/logic.ts";
import type { Floats } from "../shadow.ts";

export interface Values {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly elements: ArrayLike<number>;
}

export interface Call {
  /** Undefined where the call is a whole optimizer's. */
  readonly op: Op | undefined;
  /** What the user calls the op or the optimizer. */
  readonly label: string;
  /** The user's call, if the op is only a part of it, as a division is of `dropout`. */
  readonly partOf?: string | undefined;
  readonly origin: Origin;
  readonly operands: readonly Values[];
  readonly result: Values;
  /** Whether several elements of an operand meet in one of the result, as in a sum. */
  readonly contracts: boolean;
  /** Whether it narrows a gradient that goes back through the user's cast to 8 bits or fewer. */
  readonly isInRoundTrip?: boolean;
}

export function valuesOf(tensor: Tensor): Values {
  const { dtype, shape } = tensor;
  const { storage } = dtypeInfo(dtype);
  const stored = tensor.store().readSync();
  if (storage === "object" || storage === "complex") return { dtype, shape, elements: [] };
  const isBig = storage === "i64" || storage === "u64";
  const elements = isBig ? Float64Array.from(stored as BigInt64Array, Number) : (stored as Floats);
  return { dtype, shape, elements };
}

function canBroadcast(shape: Shape, target: Shape): boolean {
  const extra = target.length - shape.length;
  return extra >= 0 && shape.every((size, axis) => size === 1 || size === target[axis + extra]);
}

/** The position in `shape` of the element that broadcasting puts at `index` of `target`. */
function positionBeforeBroadcast(shape: Shape, target: Shape, index: number): number {
  const extra = target.length - shape.length;
  let rest = index;
  let position = 0;
  let stride = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const size = target[axis + extra];
    if (shape[axis] > 1) position += (rest % size) * stride;
    stride *= shape[axis];
    rest = Math.floor(rest / size);
  }
  return position;
}

/** The element that broadcasting puts at an index of the result, if the operand broadcasts to it. */
export function broadcastElement(
  operand: Values,
  result: Values,
  index: number,
): number | undefined {
  if (!canBroadcast(operand.shape, result.shape)) return undefined;
  return operand.elements[positionBeforeBroadcast(operand.shape, result.shape, index)];
}

function repeatRuns(elements: Floats, run: number, times: number): Floats {
  const length = elements.length * times;
  const repeated =
    elements instanceof Float32Array ? new Float32Array(length) : new Float64Array(length);
  for (let start = 0; start < elements.length; start += run) {
    const at = start * times;
    if (run === 1) repeated.fill(elements[start], at, at + times);
    else {
      const part = elements.subarray(start, start + run);
      for (let i = 0; i < times; i++) repeated.set(part, at + i * run);
    }
  }
  return repeated;
}

/** The elements of an elementwise op's operand, repeated to match the result's. */
export function broadcastElements({ shape, elements }: Values, result: Values): ArrayLike<number> {
  if (elements.length === result.elements.length) return elements;
  // Each axis is repeated in turn, from the last, by copying whole runs.
  let repeated = elements as Floats;
  let run = 1;
  for (let back = 1; back <= result.shape.length; back++) {
    const size = result.shape.at(-back)!;
    if ((shape.at(-back) ?? 1) !== size) repeated = repeatRuns(repeated, run, size);
    run *= size;
  }
  return repeated;
}

export function isInequality(op: Op): boolean {
  return isOp(op, less, lessEqual, greater, greaterEqual);
}

export function isConversion({ op }: Call): boolean {
  return isOp(op, constOp, castOp);
}

export function someOperandHolds({ operands }: Call, test: (element: number) => boolean): boolean {
  return operands.some(({ elements }) => Array.prototype.some.call(elements, test));
}

/** The elements of a result that went wrong. */
export interface FaultyElements {
  readonly count: number;
  /** The index of the one that a message quotes. */
  readonly example: number;
}

/** The elements of the call's result that pass a test. The example is the first. */
export function findElements(
  { result: { elements } }: Call,
  isFaulty: (value: number, index: number) => boolean,
): FaultyElements {
  let count = 0;
  let example = 0;
  for (let i = elements.length - 1; i >= 0; i--) {
    if (!isFaulty(elements[i], i)) continue;
    count++;
    example = i;
  }
  return { count, example };
}

export function difference(left: ArrayLike<number>, right: ArrayLike<number>): Float64Array {
  const result = new Float64Array(left.length);
  for (let i = 0; i < result.length; i++) result[i] = left[i] - right[i];
  return result;
}

/** The sum of the finite magnitudes. */
export function l1Norm(elements: ArrayLike<number>): number {
  let norm = 0;
  for (let i = 0; i < elements.length; i++) {
    const magnitude = Math.abs(elements[i]);
    if (magnitude < Infinity) norm += magnitude;
  }
  return norm;
}

/** The largest finite magnitude. */
export function peakOf(elements: ArrayLike<number>): number {
  let peak = 0;
  for (let i = 0; i < elements.length; i++) {
    const magnitude = Math.abs(elements[i]);
    if (magnitude > peak && magnitude < Infinity) peak = magnitude;
  }
  return peak;
}

/** `x - x` is NaN only for an infinity or a NaN. The loop has no branch, and adds to its total once for four. */
export function isAllFinite(elements: ArrayLike<number>): boolean {
  const { length } = elements;
  let total = 0;
  for (let i = 3; i < length; i += 4) {
    const a = elements[i - 3];
    const b = elements[i - 2];
    const c = elements[i - 1];
    const d = elements[i];
    total += a - a + (b - b) + (c - c + (d - d));
  }
  for (let i = length - (length % 4); i < length; i++) total += elements[i] - elements[i];
  return total === 0;
}
