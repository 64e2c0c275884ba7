// Transcendental functions. In float32 they are polynomials in the scalar language, so they fuse,
// vectorise, and give the same bits on both CPU back ends. In float64 they call the host's.
import type { ScalarBuilder } from "./scalar-builder.ts";
import type { Value } from "./value.ts";

/** ln 2 in two parts. The first has 12 bits, so its product with any exponent is exact. */
const LN2_HIGH = Math.round(Math.LN2 * 4096) / 4096;
const LN2_LOW = Math.LN2 - LN2_HIGH;
/** 1.5 · 2^23, and its bits. Adding it leaves the nearest integer in the low bits. */
const INTEGER_SHIFTER = 12_582_912;
const INTEGER_SHIFTER_BITS = 0x4b400000;
const ROOT_HALF_BITS = 0x3f3504f3;

/** The coefficients run from the constant term up. */
export function polynomial(b: ScalarBuilder, x: Value, coefficients: readonly number[]): Value {
  const highest = b.constant(x.type, coefficients.at(-1)!);
  return coefficients.slice(0, -1).reduceRight((sum, c) => b.add(b.mul(sum, x), c), highest);
}

/** Writes e^x as 2^n · (1 + excess), and returns `excess` and a function that multiplies by 2^n. */
function splitExp(b: ScalarBuilder, x: Value): { excess: Value; scale: (y: Value) => Value } {
  const bounded = b.clamp(x, -105, 89);
  const shifted = b.add(b.mul(bounded, Math.LOG2E), INTEGER_SHIFTER);
  const exponent = b.sub(b.bitcast(shifted, "i32"), INTEGER_SHIFTER_BITS);
  // From the bits, as a GPU's compiler may cancel the addition against a subtraction.
  const n = b.convert(exponent, "f32");
  const r = b.sub(b.sub(bounded, b.mul(n, LN2_HIGH)), b.mul(n, LN2_LOW));
  const series = polynomial(b, r, [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720, 1 / 5040]);
  // In two factors, because 2^n itself may be outside the normal range.
  const half = b.shr(exponent, 1);
  const factors = [half, b.sub(exponent, half)].map((e) =>
    b.bitcast(b.shl(b.add(e, 127), 23), "f32"),
  );
  return {
    excess: b.add(r, b.mul(b.mul(r, r), series)),
    scale: (y) => b.mul(b.mul(y, factors[0]), factors[1]),
  };
}

export function exp(b: ScalarBuilder, x: Value): Value {
  if (x.type !== "f32") return b.call("exp", x);
  const { excess, scale } = splitExp(b, x);
  return scale(b.add(excess, 1));
}

function moderateExpm1(b: ScalarBuilder, x: Value): Value {
  const { excess, scale } = splitExp(b, x);
  const power = scale(b.constant("f32", 1));
  return b.add(b.mul(power, excess), b.sub(power, 1));
}

export function expm1(b: ScalarBuilder, x: Value): Value {
  if (x.type !== "f32") return b.call("expm1", x);
  return b.select(b.lt(20, x), exp(b, x), b.select(b.eq(x, 0), x, moderateExpm1(b, x)));
}

export function tanh(b: ScalarBuilder, x: Value): Value {
  if (x.type !== "f32") return b.call("tanh", x);
  const grown = moderateExpm1(b, b.mul(b.clamp(b.abs(x), 0, 10), 2));
  const magnitude = b.div(grown, b.add(grown, 2));
  return b.select(b.lt(x, 0), b.neg(magnitude), b.select(b.eq(x, 0), x, magnitude));
}

export function log(b: ScalarBuilder, x: Value): Value {
  if (x.type !== "f32") return b.call("log", x);
  // A subnormal's bits count units of 2^-149, and reading them so needs no subnormal arithmetic.
  const isSubnormal = b.lt(x, 2 ** -126);
  const normal = b.select(isSubnormal, b.convert(b.bitcast(x, "i32"), "f32"), x);
  // x = 2^k · (1 + f), with 1 + f between √½ and √2.
  const bits = b.sub(b.bitcast(normal, "i32"), ROOT_HALF_BITS);
  const exponent = b.convert(b.shr(bits, 23), "f32");
  const k = b.select(isSubnormal, b.sub(exponent, 149), exponent);
  const f = b.sub(b.bitcast(b.add(b.and(bits, 0x7fffff), ROOT_HALF_BITS), "f32"), 1);
  // ln(1 + f) = 2 atanh(s) = 2s + s · tail, and 2s = f - s · f leaves only a small term inexact.
  const s = b.div(f, b.add(f, 2));
  const z = b.mul(s, s);
  const tail = b.mul(z, polynomial(b, z, [2 / 3, 2 / 5, 2 / 7, 2 / 9]));
  const fraction = b.sub(f, b.sub(b.mul(s, b.sub(f, tail)), b.mul(k, LN2_LOW)));
  const special = b.select(b.eq(x, 0), -Infinity, b.select(b.lt(x, 0), NaN, x));
  const isOrdinary = b.and(b.lt(0, x), b.lt(x, Infinity));
  return b.select(isOrdinary, b.add(b.mul(k, LN2_HIGH), fraction), special);
}

export function log1p(b: ScalarBuilder, x: Value): Value {
  if (x.type !== "f32") return b.call("log1p", x);
  const sum = b.add(x, 1);
  // Adds back, to first order, what the sum rounded away.
  const corrected = b.add(log(b, sum), b.div(b.sub(x, b.sub(sum, 1)), sum));
  const isOrdinary = b.and(b.lt(0, sum), b.lt(sum, Infinity));
  return b.select(b.eq(sum, 1), x, b.select(isOrdinary, corrected, log(b, sum)));
}

export function sigmoid(b: ScalarBuilder, x: Value): Value {
  const decay = exp(b, b.neg(b.abs(x)));
  return b.div(b.select(b.lt(x, 0), decay, 1), b.add(1, decay));
}

export function softplus(b: ScalarBuilder, x: Value): Value {
  return b.add(b.select(b.lt(x, 0), 0, x), log1p(b, exp(b, b.neg(b.abs(x)))));
}
