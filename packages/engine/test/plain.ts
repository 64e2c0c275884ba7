import * as tf from "../src/index.ts";

/** A snapshot of any value for `toEqual`, which keeps classes, the order of keys, and which objects are one. */
export function plain(value: any, seen = new Map<object, number>()): unknown {
  if (value instanceof tf.Tensor) return [value.dtype, value.arraySync()];
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return value;
  if (seen.has(value)) return `object ${seen.get(value)}`;
  seen.set(value, seen.size);
  const entries = Symbol.iterator in value ? [...value.entries()] : Object.entries(value);
  return [value.constructor?.name, entries.map((entry) => entry.map((part) => plain(part, seen)))];
}
