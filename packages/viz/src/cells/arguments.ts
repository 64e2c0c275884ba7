import { errors } from "@halfstep/engine";
import * as v from "valibot";
import { parse } from "../data/kind.ts";
import { refuseUnknown } from "../data/names.ts";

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
  // A promise, a map or a set has no properties, and would pass for an empty record.
  return Object.prototype.toString.call(value) === "[object Object]" && !isReadable(value);
}

/** The named items of a record or a map. */
export function entriesOf(value: unknown): [name: string, item: unknown][] | undefined {
  if (value instanceof Map) return Array.from(value, ([name, item]) => [String(name), item]);
  return isRecord(value) ? Object.entries(value) : undefined;
}

/** How many items a list or a tensor holds, found without reading them. */
export function lengthOf(value: unknown): number {
  if (isReadable(value)) return value.shape.reduce((size, side) => size * side, 1);
  return isList(value) ? value.length : 1;
}

export function describe(value: unknown): string {
  if (isReadable(value)) return `a ${value.dtype} tensor of shape [${value.shape.join(", ")}]`;
  if (isList(value)) return `a list of ${value.length}`;
  if (value instanceof Promise) return "a promise (await it first)";
  if (value instanceof Map) return "a Map";
  if (value instanceof Set) return "a Set";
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

/** Makes an argument past the last of `parameters` an error, where JavaScript would drop it. */
export function strictly<Args extends unknown[], Result>(
  call: string,
  parameters: string[],
  work: (...args: Args) => Result,
): (...args: Args) => Result {
  return (...args) => {
    const extra = args.findIndex((each, at) => at >= parameters.length && each !== undefined);
    // `rows.forEach(table.add)` also passes the key and the collection.
    const isCallback = extra === 1 && args.length === 3 && Symbol.iterator in Object(args[2]);
    if (extra < 0 || isCallback) return work(...args);
    throw new TypeError(
      `${call} takes (${parameters.join(", ")}), and has no use for argument ${extra + 1}, ${describe(args[extra])}.`,
    );
  };
}

/** Checks the names and the values of a call's options, and fills in their defaults. */
export function readOptions<Entries extends v.ObjectEntries>(
  call: string,
  entries: Entries,
  options: unknown = {},
): v.InferOutput<v.ObjectSchema<Entries, undefined>> {
  if (!isRecord(options)) {
    throw new TypeError(
      `${call}: the options must be an object, not ${describe(options)}. ` +
        `Its options are ${Object.keys(entries).join(", ")}.`,
    );
  }
  refuseUnknown(call, "option", options, Object.keys(entries));
  try {
    return parse(v.object(entries), options);
  } catch (error) {
    throw new errors.ValueError(`${call}: option ${(error as Error).message}.`);
  }
}
