// What every reader and writer takes, and the limits on it.
import { toOperand } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import { ResourceExhaustedError, ValueError } from "../numeric/errors.ts";
import type { Shape } from "../numeric/shape.ts";

/** A file's contents. */
export type Bytes = ArrayBuffer | ArrayBufferView;

/** Tensors by name. */
export type NamedTensors = Readonly<Record<string, TensorLike>> | ReadonlyMap<string, TensorLike>;

/** For a file, for what it unpacks to, and for the memory that its tensors take. */
export const MAX_BYTES = 2 ** 30;
export const MAX_TENSORS = 65_535;
const MAX_RANK = 32;

const SIGNATURES = [
  ["\x93NUMPY", "an .npy file: use tf.io.decodeNpy"],
  ["PK\x03\x04", "a zip archive: for an .npz file, use tf.io.decodeNpz"],
  ["version https://git-lfs", "a Git LFS pointer: download the file that it points to"],
];

export function checkLimit(what: string, amount: number, limit: number, unit: string): void {
  if (amount <= limit) return;
  const [actual, most] = [amount, limit].map((n) => n.toLocaleString("en"));
  throw new ResourceExhaustedError(
    `${what} ${actual} ${unit}, and the limit is ${most}. Split the data into smaller files.`,
  );
}

export function toBytes(file: unknown, limit: number = MAX_BYTES): Uint8Array {
  const isBuffer = Object.prototype.toString.call(file) === "[object ArrayBuffer]";
  const view = isBuffer ? new Uint8Array(file as ArrayBuffer) : file;
  if (!ArrayBuffer.isView(view)) {
    throw new TypeError(
      `expected a file's bytes, as from "await files.bytes(name)", but got ${describe(file)}.`,
    );
  }
  checkLimit("the file has", view.byteLength, limit, "bytes");
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function startsWith(bytes: Uint8Array, signature: string): boolean {
  return String.fromCharCode(...bytes.subarray(0, signature.length)) === signature;
}

/** What a file is, if its first bytes tell. */
export function kindOf(bytes: Uint8Array): string | undefined {
  return SIGNATURES.find(([signature]) => startsWith(bytes, signature))?.[1];
}

export function wrongKind(bytes: Uint8Array, expected: string): ValueError {
  const kind = bytes.length === 0 ? "empty" : kindOf(bytes);
  return new ValueError(`this is not ${expected}. ${kind ? `It is ${kind}.` : "Check the file."}`);
}

export function truncated(what: string, needed: number, present: number): ValueError {
  return new ValueError(
    `the file is truncated: ${what} needs ${needed} bytes, but only ${present} are there. ` +
      `Save or download it again.`,
  );
}

export function damaged(cause: string): ValueError {
  return new ValueError(`the file is damaged: ${cause}. Save or download it again.`);
}

export function checkStoredShape(shape: unknown): Shape {
  const isSize = (size: unknown): boolean => Number.isInteger(size) && (size as number) >= 0;
  if (!Array.isArray(shape) || shape.length > MAX_RANK || !shape.every(isSize)) {
    throw damaged(`the shape ${describe(shape)} is not a list of up to ${MAX_RANK} sizes`);
  }
  // Even with no elements, a shape such as [1e15, 0] has rows that a reader would walk.
  const places = (shape as number[]).reduce((product, size) => product * Math.max(size, 1), 1);
  checkLimit(`the shape ${describe(shape)} spans`, places, MAX_BYTES, "elements");
  return shape as number[];
}

export function toNamedTensors(tensors: NamedTensors): [string, Tensor][] {
  if (!(tensors instanceof Map) && !isPlainObject(tensors)) {
    throw new TypeError(`expected tensors by name, as in { w, b }, but got ${describe(tensors)}.`);
  }
  const entries = tensors instanceof Map ? [...tensors] : Object.entries(tensors);
  checkLimit("there are", entries.length, MAX_TENSORS, "tensors");
  return (entries as [string, TensorLike][]).map(([name, value]) => [
    String(name),
    toOperand(describe(name), value).snapshot(),
  ]);
}

export function joinBytes(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  checkLimit("the file would have", length, MAX_BYTES, "bytes");
  const joined = new Uint8Array(length);
  parts.reduce((offset, part) => (joined.set(part, offset), offset + part.length), 0);
  return joined;
}
