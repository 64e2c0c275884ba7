import { errors } from "@halfstep/engine";
import * as v from "valibot";
import { parse } from "../data/kind.ts";

/** A tensor or a variable. */
export interface Readable {
  readonly dtype: string;
  readonly shape: readonly number[];
  dataSync(): ArrayLike<unknown>;
}

export type NumberList = ArrayLike<number | bigint | Readable> | Readable;

export function isReadable(value: unknown): value is Readable {
  return typeof (value as Partial<Readable> | null | undefined)?.dataSync === "function";
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  // By its tag, because a stand-in for Float16Array is no real typed array.
  return typeof value === "object" && Object.prototype.toString.call(value).endsWith("Array]");
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !isList(value) && !isReadable(value);
}

export function describe(value: unknown): string {
  if (isReadable(value)) return `a ${value.dtype} tensor of shape [${value.shape.join(", ")}]`;
  if (isList(value)) return `a list of ${value.length}`;
  if (value instanceof Promise) return "a promise (await it first)";
  if (typeof value === "function") return "a function";
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  return isRecord(value) ? "an object" : String(value);
}

const isReal = (tensor: Readable): boolean => !/^(complex|string|variant)/.test(tensor.dtype);

/** `what` names the argument in the error, as in "viz.plot: y". */
export function toNumber(value: unknown, what: string): number {
  if (typeof value === "number" || typeof value === "bigint") return Number(value);
  if (isReadable(value) && isReal(value) && value.shape.every((size) => size === 1)) {
    return Number(value.dataSync()[0]);
  }
  throw new TypeError(`${what} must be a number, but it is ${describe(value)}.`);
}

/** A number gives a list of one. */
export function toNumbers(value: unknown, what: string): number[] {
  if (isList(value)) return Array.from(value, (item, at) => toNumber(item, `${what}[${at}]`));
  if (!isReadable(value) || !isReal(value)) return [toNumber(value, what)];
  if (value.shape.filter((size) => size !== 1).length > 1) {
    throw new errors.ValueError(
      `${what} must have one axis, but it is ${describe(value)}. Slice or reshape it.`,
    );
  }
  return Array.from(value.dataSync(), Number);
}

/** Checks the names and the values of a call's options, and fills in their defaults. */
export function readOptions<Entries extends v.ObjectEntries>(
  call: string,
  entries: Entries,
  options: unknown = {},
): v.InferOutput<v.ObjectSchema<Entries, undefined>> {
  if (!isRecord(options)) {
    throw new TypeError(`${call}: the options must be an object, not ${describe(options)}.`);
  }
  const stranger = Object.keys(options).find((name) => !Object.hasOwn(entries, name));
  if (stranger !== undefined) {
    const known = Object.keys(entries).join(", ");
    throw new TypeError(`${call} has no option "${stranger}". Its options are ${known}.`);
  }
  try {
    return parse(v.object(entries), options);
  } catch (error) {
    throw new errors.ValueError(`${call}: option ${(error as Error).message}.`);
  }
}
