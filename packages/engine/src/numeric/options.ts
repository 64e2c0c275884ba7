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

/** The end of a public function's arguments. It is a rest parameter, so that nothing after it goes unseen. */
export type LastOptions<Options> = [options?: Options];

function tooManyArguments(caller: string, surplus: unknown, advice: string): TypeError {
  return new TypeError(
    `${caller}: too many arguments: nothing takes ${describe(surplus)}. ${advice}`,
  );
}

/** Nothing is lost with an argument that is undefined, null or `{}`. */
export const isGiven = (argument: unknown): boolean =>
  isPlainObject(argument) ? Object.keys(argument).length > 0 : (argument ?? null) !== null;

const optionsAdvice = (allowed: readonly string[]): string =>
  `Give the options last, in one object: ${allowed.join(", ")}.`;

/** As `readOptions`, for the trailing arguments of a call that takes `LastOptions`. */
export function readLastOptions<T extends object>(
  caller: string,
  trailing: Readonly<LastOptions<T>>,
  allowed: readonly (keyof T & string)[],
): Partial<T> {
  const options = readOptions(caller, trailing[0], allowed);
  const surplus = trailing.length > 1 ? trailing.slice(1).find(isGiven) : undefined;
  if (surplus === undefined) return options;
  throw tooManyArguments(caller, surplus, optionsAdvice(allowed));
}

/** The `name` of an op that has no other option. */
export function readName(
  caller: string,
  trailing: Readonly<LastOptions<NameOption>>,
): string | undefined {
  return trailing.length === 0 ? undefined : readLastOptions(caller, trailing, ["name"]).name;
}

/** Whether these are the index and the array that `xs.map(f)` or `xs.reduce(f)` passes after an element. */
function followElement(element: unknown, [index, array, ...others]: readonly unknown[]): boolean {
  if (typeof index !== "number" || !Array.isArray(array) || others.length > 0) return false;
  return index in array && Object.is(array[index], element);
}

/** The arguments after `element`, or none if they come from an array's method, as in `xs.map(tf.exp)`. */
export function unlessMapped<Trailing extends readonly unknown[]>(
  element: unknown,
  trailing: Trailing,
): Trailing | [] {
  return trailing.length === 2 && followElement(element, trailing) ? [] : trailing;
}

/** What a scope hands its callback, as in `graph.asDefault(tf.globalVariablesInitializer)`. */
function isGraphOrScope(value: unknown): boolean {
  if (typeof value === "string") return value.endsWith("/");
  return (
    typeof value === "object" &&
    value !== null &&
    ("asDefault" in value || "reuseVariables" in value)
  );
}

/** For a function that does not end in `LastOptions`: refuses any arguments beyond its parameters. */
export function checkArity(
  caller: string,
  args: ArrayLike<unknown>,
  parameters: readonly string[],
): void {
  if (args.length <= parameters.length) return;
  const all = Array.from(args);
  const surplus = all.slice(parameters.length).find(isGiven);
  if (surplus === undefined || followElement(all.at(-3), all.slice(-2))) return;
  if (parameters.length === 0 && all.length === 1 && isGraphOrScope(surplus)) return;
  const takes = parameters.length === 0 ? "no arguments" : `(${parameters.join(", ")})`;
  throw tooManyArguments(caller, surplus, `It takes ${takes}.`);
}

/**
 * For a function of one value, after which a whole number could mean nothing: the arguments after
 * the value, or none if they start with the index that `Array.from(xs, f)` and `xs.map(f)` pass.
 */
export function unlessIndexed<Trailing extends readonly unknown[]>(
  trailing: Trailing,
): Trailing | [] {
  return Number.isInteger(trailing[0]) && trailing.length <= 2 ? [] : trailing;
}

/** As `checkArity`, for such a function. */
export function checkOneArgument(
  caller: string,
  args: ArrayLike<unknown>,
  parameter: string,
): void {
  const [value, ...trailing] = Array.from(args);
  checkArity(caller, [value, ...unlessIndexed(trailing)], [parameter]);
}

/** Refuses an option that was given where it could have no effect. `reason` says why. */
export function checkUnset(caller: string, option: string, value: unknown, reason: string): void {
  if (value === undefined) return;
  throw new ValueError(`${caller}: ${option} would have no effect, since ${reason}. Leave it out.`);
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
  const unused = (isPlainObject(first) ? [others, ...surplus] : surplus).find(isGiven);
  if (unused !== undefined) throw tooManyArguments(caller, unused, optionsAdvice(allowed));
  if (!isBare) return readOptions(caller, (first ?? others) as T | undefined, allowed);
  const [bare, ...rest] = allowed;
  return { ...readOptions(caller, others as T | undefined, rest), [bare]: first };
}

const areEqual = (a: unknown, b: unknown): boolean =>
  Array.isArray(a) && Array.isArray(b) ? a.join() === b.join() : a === b;

/** Refuses a value that was given twice, in two ways that disagree. */
export function checkAgree(caller: string, ways: string, one: unknown, other: unknown): void {
  if (one === undefined || other === undefined || areEqual(one, other)) return;
  throw new ValueError(
    `${caller}: give ${ways}, not both. They are ${describe(one)} and ${describe(other)}.`,
  );
}

/** A seed with no `rounding` beside it is a slip. With one, it may be meant for some of several runs. */
export function checkSeedHasRounding(
  caller: string,
  options: { rounding?: unknown; seed?: unknown },
): void {
  if ("rounding" in options) return;
  checkUnset(caller, "seed", options.seed, `it is for { rounding: "stochastic" }`);
}

/** Makes `target[option] = value` an error, for options that are read only once, when the object is made. */
export function refuseAssignments(
  target: object,
  caller: string,
  options: readonly string[],
  advice: string,
): void {
  for (const option of options.filter((each) => !(each in target))) {
    const set = (): never => {
      throw new TypeError(`${caller}: setting ${option} would have no effect. ${advice}`);
    };
    Object.defineProperty(target, option, { set, configurable: true });
  }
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
