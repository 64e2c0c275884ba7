import type { ScalarType } from "./dtype.ts";
import { ResourceExhaustedError } from "./errors.ts";

/** A complex number. */
export interface Complex {
  readonly re: number;
  readonly im: number;
}

/** One element of a variant tensor: any JavaScript value, under a label. */
export class VariantValue {
  readonly typeName: string;
  readonly value: unknown;

  constructor(typeName: string, value: unknown) {
    this.typeName = typeName;
    this.value = value;
  }
}

/** One element as the engine holds it; bool is 0 or 1. */
export type Scalar = number | bigint | string | Complex | VariantValue;

/** The elements of a tensor: a typed array, or a plain one for complex, string and variant. */
export interface HostArray<T = Scalar> extends Iterable<T> {
  [index: number]: T;
  readonly length: number;
  slice(start?: number, end?: number): HostArray<T>;
  fill(value: T, start?: number, end?: number): unknown;
  indexOf(value: T): number;
}

interface TypedArrayClass {
  new (length: number): HostArray;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): HostArray;
  readonly BYTES_PER_ELEMENT: number;
}

export const TYPED_ARRAYS: Partial<Record<ScalarType, TypedArrayClass>> = {
  f32: Float32Array,
  f64: Float64Array,
  i32: Int32Array,
  u32: Uint32Array,
  bool: Int32Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
};

/** Zero for the types that live in plain arrays. */
export function bytesPerElement(type: ScalarType): number {
  return TYPED_ARRAYS[type]?.BYTES_PER_ELEMENT ?? 0;
}

export function allocate(type: ScalarType, length: number): HostArray {
  const TypedArray = TYPED_ARRAYS[type];
  try {
    return TypedArray === undefined ? Array.from<Scalar>({ length }) : new TypedArray(length);
  } catch (cause) {
    throw new ResourceExhaustedError(
      `Out of memory for ${length} elements. Work in smaller batches, or keep fewer tensors.`,
      { cause },
    );
  }
}

/** Faster than `slice`, which first fills the new array with zeros. */
export function copyOf(elements: HostArray): HostArray {
  if (Array.isArray(elements)) return elements.slice();
  return new (elements.constructor as new (source: HostArray) => HostArray)(elements);
}

/** A small whole number as a value of the type. */
export function scalarOf(type: ScalarType, value: number): Scalar {
  if (type === "i64" || type === "u64") return BigInt(value);
  return type === "complex" ? { re: value, im: 0 } : value;
}
