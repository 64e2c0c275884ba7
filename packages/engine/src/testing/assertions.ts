import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { type Scalar, VariantValue } from "../numeric/host-array.ts";
import { type LastOptions, readLastOptions } from "../numeric/options.ts";
import { assertAll, type Criterion, distance, magnitude } from "./comparison.ts";

/** A tensor, a plain value, or lists and records of those. */
export type Comparable =
  TensorLike | readonly Comparable[] | { readonly [key: string]: Comparable };

export interface AssertOptions {
  /** Added to the message of a failure. */
  msg?: string;
}

export interface ToleranceOptions extends AssertOptions {
  rtol?: number;
  atol?: number;
}

export interface TypedToleranceOptions extends ToleranceOptions {
  floatRtol?: number;
  floatAtol?: number;
  halfRtol?: number;
  halfAtol?: number;
  bfloat16Rtol?: number;
  bfloat16Atol?: number;
}

function within(rtol: number, atol: number): Criterion {
  return {
    words: `within ${atol} + ${rtol} · |b|`,
    holds(a, b) {
      const apart = distance(a, b);
      return apart === 0 || (Number.isFinite(apart) && apart <= atol + rtol * magnitude(b));
    },
  };
}

function readTolerances<T extends AssertOptions>(
  caller: string,
  options: LastOptions<T>,
  names: readonly (keyof T & string)[],
): Partial<T> {
  const given = readLastOptions(caller, options, [...names, "msg"]);
  for (const name of names) {
    const value: unknown = given[name];
    if (value === undefined || (typeof value === "number" && value >= 0)) continue;
    throw new ValueError(`${caller}: ${name} must be 0 or more, but it is ${describe(value)}.`);
  }
  return given;
}

/** Throws unless the shapes are equal and |a − b| ≤ atol + rtol · |b| everywhere. Both are 1e-6 by default. */
export function assertAllClose(
  a: Comparable,
  b: Comparable,
  ...options: LastOptions<ToleranceOptions>
): void {
  const caller = "assertAllClose";
  const { rtol = 1e-6, atol = 1e-6, msg } = readTolerances(caller, options, ["rtol", "atol"]);
  assertAll(caller, [a, b], msg, () => within(rtol, atol));
}

/**
 * As `assertAllClose`, with tolerances of 1e-3 if either side is float16 and 1e-2 if bfloat16. Other
 * narrow floats get their `eps`.
 */
export function assertAllCloseAccordingToType(
  a: Comparable,
  b: Comparable,
  ...options: LastOptions<TypedToleranceOptions>
): void {
  const caller = "assertAllCloseAccordingToType";
  const given = readTolerances(caller, options, [
    "rtol",
    "atol",
    "floatRtol",
    "floatAtol",
    "halfRtol",
    "halfAtol",
    "bfloat16Rtol",
    "bfloat16Atol",
  ]);
  const toleranceOf = (dtype: DType, kind: "Rtol" | "Atol"): number => {
    if (dtype === "float32" || dtype === "complex64") return given[`float${kind}`] ?? 1e-6;
    if (dtype === "float16") return given[`half${kind}`] ?? 1e-3;
    if (dtype === "bfloat16") return given[`bfloat16${kind}`] ?? 1e-2;
    const { format } = dtypeInfo(dtype);
    return format === undefined || format.bits === 64 ? 0 : 2 ** -format.mantissaBits;
  };
  assertAll(caller, [a, b], given.msg, (...sides) => {
    const widest = (least: number, kind: "Rtol" | "Atol"): number =>
      Math.max(least, ...sides.map(({ dtype }) => toleranceOf(dtype, kind)));
    return within(widest(given.rtol ?? 1e-6, "Rtol"), widest(given.atol ?? 1e-6, "Atol"));
  });
}

function toFloat32(x: Scalar): Scalar {
  if (typeof x === "number") return Math.fround(x);
  if (typeof x !== "object" || x instanceof VariantValue) return x;
  return { re: Math.fround(x.re), im: Math.fround(x.im) };
}

/**
 * Throws unless the shapes and the values are equal; NaN equals NaN. Plain numbers are taken as they
 * are, except beside a float32 or complex64 tensor, where they are float32.
 */
export function assertAllEqual(
  a: Comparable,
  b: Comparable,
  ...options: LastOptions<AssertOptions>
): void {
  const { msg } = readLastOptions("assertAllEqual", options, ["msg"]);
  assertAll("assertAllEqual", [a, b], msg, (...sides) => {
    const isSingle =
      sides.some(({ isPlain }) => isPlain) &&
      sides.some(({ dtype }) => dtype === "float32" || dtype === "complex64");
    const seen = (x: Scalar): Scalar => (isSingle ? toFloat32(x) : x);
    return { words: "equal", holds: (x, y) => distance(seen(x), seen(y)) === 0 };
  });
}
