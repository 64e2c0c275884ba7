import { IndexedSlices } from "../core/indexed-slices.ts";
import { VariableStorage } from "../core/source.ts";
import { Tensor } from "../core/tensor.ts";
import { isPlainObject } from "../numeric/describe.ts";
import { TensorShape } from "../numeric/tensor-shape.ts";

const identities = new WeakMap<object, number>();
let identityCount = 0;

function identityOf(value: object): string {
  if (!identities.has(value)) identities.set(value, identityCount++);
  return `#${identities.get(value)}`;
}

/** A tensor that is passed to the program. A variable is followed instead, as the very one it is. */
export function isArgumentTensor(value: unknown): value is Tensor {
  return value instanceof Tensor && !(value.source instanceof VariableStorage);
}

/**
 * Text that is equal for arguments that one trace serves. Plain data counts by value; functions,
 * variables and instances of classes by identity. The tensors' dtypes and shapes are left to the cache.
 */
export function signatureOf(value: unknown): string {
  if (isArgumentTensor(value)) return "T";
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return identityOf(value);
  if (typeof value !== "object" || value === null) {
    return Object.is(value, -0) ? "-0" : `${typeof value === "bigint" ? "n" : ""}${String(value)}`;
  }
  if (Array.isArray(value)) return `[${value.map(signatureOf).join()}]`;
  if (value instanceof Map) return `Map${signatureOf([...value])}`;
  if (value instanceof IndexedSlices) return `Slices${signatureOf(value.denseShape)}`;
  if (value instanceof TensorShape) return `Shape${signatureOf(value.dims)}`;
  if (ArrayBuffer.isView(value)) {
    return `${Object.prototype.toString.call(value)}${signatureOf([...(value as Float32Array)])}`;
  }
  return isPlainObject(value) ? `{${signatureOf(Object.entries(value))}}` : identityOf(value);
}
