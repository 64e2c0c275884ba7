// One op's run as plain data. It holds no tensor, so keeping it keeps no chain of earlier ones.
import type { Origin } from "../../core/origin.ts";
import type { Tensor } from "../../core/tensor.ts";
import { type DType, dtypeInfo } from "../../numeric/dtype.ts";
import type { Shape } from "../../numeric/shape.ts";
import type { Floats } from "../shadow.ts";
import type { Operand } from "../types.ts";

export interface Values {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly elements: ArrayLike<number>;
}

export interface Call {
  /** As the user calls it. */
  readonly op: string;
  readonly type: string;
  readonly origin: Origin;
  readonly operands: readonly Values[];
  readonly result: Values;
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

/** The elements, repeated as broadcasting to `target` repeats them. Undefined if it cannot. */
export function spreadTo(
  { shape, elements }: Values,
  target: Shape,
): ArrayLike<number> | undefined {
  const extra = target.length - shape.length;
  if (extra < 0 || shape.some((size, i) => size !== 1 && size !== target[i + extra]))
    return undefined;
  const spread = new Float64Array(target.reduce((a, b) => a * b, 1));
  if (elements.length === spread.length) return elements;
  if (elements.length === 1) return spread.fill(elements[0]);
  for (let i = 0; i < spread.length; i++) {
    let [rest, position, stride] = [i, 0, 1];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      const size = target[axis + extra];
      if (shape[axis] > 1) position += (rest % size) * stride;
      stride *= shape[axis];
      rest = Math.floor(rest / size);
    }
    spread[i] = elements[position];
  }
  return spread;
}

/** Ops whose result's elements do not line up with their operands', although the shapes may. */
const MIXING = /MatMul|Conv|Einsum|Cum|Sum|Mean|Prod|Softmax|Scatter|Gather/;

/** The operands, each with its value at one element of the result. */
export function describeOperands({ type, operands, result }: Call, index: number): Operand[] {
  return operands.map((operand) => {
    let [min, max] = [Infinity, -Infinity];
    for (let i = 0; i < operand.elements.length; i++) {
      const x = operand.elements[i];
      if (Number.isFinite(x)) [min, max] = [Math.min(min, x), Math.max(max, x)];
    }
    const value = MIXING.test(type) ? undefined : spreadTo(operand, result.shape)?.[index];
    const range = min <= max ? { min, max } : { min: null, max: null };
    return { dtype: operand.dtype, shape: [...operand.shape], value: value ?? null, ...range };
  });
}

export function holdsAny({ operands }: Call, test: (element: number) => boolean): boolean {
  return operands.some(({ elements }) => Array.prototype.some.call(elements, test));
}

/** The elements that went wrong: how many, and where the first is. */
export interface Hits {
  readonly count: number;
  readonly index: number;
}

export function findHits(length: number, isHit: (index: number) => boolean): Hits {
  let [count, index] = [0, 0];
  for (let i = length - 1; i >= 0; i--) {
    if (!isHit(i)) continue;
    count++;
    index = i;
  }
  return { count, index };
}

/** The sum of the finite magnitudes. */
export function massOf(elements: ArrayLike<number>): number {
  let mass = 0;
  for (let i = 0; i < elements.length; i++) {
    const size = Math.abs(elements[i]);
    if (size < Infinity) mass += size;
  }
  return mass;
}
