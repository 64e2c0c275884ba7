import { describe, isPlainObject } from "./describe.ts";
import { ValueError } from "./errors.ts";

/** The option that every op takes. */
export interface NameOption {
  /** The operation's name in a graph. */
  name?: string;
}

/** One of some words. Any string passes the type checker, so that a loop over them does; a wrong one throws. */
export type Choice<Words extends string> = Words | (string & {});

const simplify = (name: string): string => name.replaceAll("_", "").toLowerCase();

/** Checks that `options` is absent, or an object with no key outside `allowed`. */
export function readOptions<T extends object>(
  caller: string,
  options: T | undefined,
  allowed: readonly (keyof T & string)[],
): Partial<T> {
  if (options === undefined) return {};
  if (!isPlainObject(options)) {
    throw new TypeError(
      `${caller}: expected an options object such as { ${allowed[0]}: … }, ` +
        `but got ${describe(options)}. The options are ${allowed.join(", ")}.`,
    );
  }
  for (const key of Object.keys(options)) {
    if ((allowed as readonly string[]).includes(key)) continue;
    const meant = allowed.find((name) => simplify(name) === simplify(key));
    throw new TypeError(
      `${caller}: unknown option "${key}". ${meant === undefined ? "" : `Did you mean "${meant}"? `}` +
        `The options are ${allowed.join(", ")}.`,
    );
  }
  return options;
}

/** The `name` of an op that has no other option. */
export function readName(caller: string, options: NameOption | undefined): string | undefined {
  return options === undefined ? undefined : readOptions(caller, options, ["name"]).name;
}

/** The options; or a bare value for the first of them, as in `x.sum(1)`, and then the others. */
export type ShortOptions<Options, Bare> = [options?: Options | Bare, others?: Options];

/** As `readOptions`, for the trailing arguments of a call that takes `ShortOptions`. */
export function readShortOptions<T extends object>(
  caller: string,
  [first, others, ...surplus]: readonly unknown[],
  allowed: readonly (keyof T & string)[],
): Partial<T> {
  const isBare = first !== undefined && !isPlainObject(first);
  if (surplus.length > 0 || (isPlainObject(first) && others !== undefined)) {
    throw new TypeError(
      `${caller}: too many arguments. Give the options last, in one object: ${allowed.join(", ")}.`,
    );
  }
  if (!isBare) return readOptions(caller, (first ?? others) as T | undefined, allowed);
  const [bare, ...rest] = allowed;
  return { ...readOptions(caller, others as T | undefined, rest), [bare]: first };
}

export function checkChoice<T extends string>(
  caller: string,
  option: string,
  value: unknown,
  choices: readonly T[],
): T {
  if (choices.includes(value as T)) return value as T;
  const list = choices.map((choice) => `"${choice}"`).join(", ");
  throw new ValueError(
    `${caller}: ${option} must be one of ${list}, but it is ${describe(value)}.`,
  );
}

export function checkInteger(
  caller: string,
  argument: string,
  value: unknown,
  least: number = -Infinity,
): number {
  const number = typeof value === "bigint" ? Number(value) : value;
  if (typeof number === "number" && Number.isInteger(number) && number >= least) return number;
  const bound = least === -Infinity ? "" : ` of at least ${least}`;
  throw new ValueError(
    `${caller}: ${argument} must be a whole number${bound}, but it is ${describe(value)}.`,
  );
}

export function checkBoolean(caller: string, option: string, value: unknown): boolean {
  if (value === undefined || typeof value === "boolean") return value ?? false;
  throw new TypeError(`${caller}: ${option} must be true or false, but it is ${describe(value)}.`);
}

/** Calls back, refusing a promise: whatever ran after its first `await` would escape the scope. */
export function callSynchronously<Args extends unknown[], T>(
  caller: string,
  callback: (...args: Args) => T,
  ...args: Args
): T {
  if (typeof callback !== "function") {
    throw new TypeError(`${caller}: expected a function, but got ${describe(callback)}.`);
  }
  const result = callback(...args);
  if (typeof (result as { then?: unknown } | null | undefined)?.then !== "function") return result;
  // The error below is the one to act on, not whatever the abandoned callback goes on to throw.
  Promise.resolve(result).catch(() => {});
  throw new TypeError(
    `${caller}: the callback returned a promise, but it must be synchronous. ` +
      `Remove "async", and await what it needs beforehand.`,
  );
}
