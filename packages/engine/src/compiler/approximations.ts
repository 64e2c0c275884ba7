// float32 forms of the functions that the CPU takes from float64, for a back end that has none.
// WGSL's own sine may be 2^-11 off.
import { exp, log, polynomial } from "./functions.ts";
import type { Approximations, ScalarBuilder } from "./scalar-builder.ts";
import type { Value } from "./value.ts";

/** π/2 in parts of 11 bits and a rest, so that the first products are exact up to 2^13 quarter turns. */
const QUARTER_TURN = ((): number[] => {
  const first = Math.round((Math.PI / 2) * 2 ** 10) / 2 ** 10;
  const second = Math.round((Math.PI / 2 - first) * 2 ** 28) / 2 ** 28;
  return [first, second, Math.PI / 2 - first - second];
})();

/** The sine of x plus some quarter turns. */
function sine(b: ScalarBuilder, x: Value, quarters: number): Value {
  const turns = b.unary("nearest", b.mul(x, 2 / Math.PI));
  const r = b.clamp(
    QUARTER_TURN.reduce((rest, part) => b.sub(rest, b.mul(turns, part)), x),
    -1,
    1,
  );
  const z = b.mul(r, r);
  const odd = b.add(
    r,
    b.mul(b.mul(r, z), polynomial(b, z, [-1 / 6, 1 / 120, -1 / 5040, 1 / 362_880])),
  );
  const even = polynomial(b, z, [1, -1 / 2, 1 / 24, -1 / 720, 1 / 40_320, -1 / 3_628_800]);
  const quadrant = b.add(b.convert(turns, "i32"), quarters);
  const unsigned = b.select(b.eq(b.and(quadrant, 1), 0), b.select(b.eq(x, 0), x, odd), even);
  const signed = b.select(b.eq(b.and(quadrant, 2), 0), unsigned, b.neg(unsigned));
  return b.select(b.lt(b.abs(x), Infinity), signed, NaN);
}

const SERIES_LIMIT = 1.5;

/** erf(x) below the limit by its Taylor series, and erfc(|x|) above it by a continued fraction. */
function errorParts(b: ScalarBuilder, x: Value): { isNear: Value; near: Value; tail: Value } {
  const coefficients = [2 / Math.sqrt(Math.PI)];
  for (let n = 1; n < 15; n++)
    coefficients.push((-coefficients[n - 1] * (2 * n - 1)) / (n * (2 * n + 1)));
  const far = b.clamp(b.abs(x), SERIES_LIMIT, 11);
  let fraction = far;
  for (let n = 20; n > 0; n--) fraction = b.add(far, b.div(n / 2, fraction));
  return {
    isNear: b.not(b.lt(SERIES_LIMIT, b.abs(x))),
    near: b.mul(x, polynomial(b, b.mul(x, x), coefficients)),
    tail: b.div(exp(b, b.neg(b.mul(far, far))), b.mul(fraction, Math.sqrt(Math.PI))),
  };
}

/** Whole exponents of this many bits are multiplied out, so that 3² is 9. */
const MULTIPLIED_BITS = 3;

function pow(b: ScalarBuilder, x: Value, y: Value): Value {
  const size = b.abs(x);
  const count = b.convert(b.abs(y), "i32");
  let product = b.constant("f32", 1);
  for (let bit = 0, factor = size; bit < MULTIPLIED_BITS; bit++, factor = b.mul(factor, factor))
    product = b.select(b.eq(b.and(count, 1 << bit), 0), product, b.mul(product, factor));
  const isWhole = b.eq(b.unary("floor", y), y);
  const isSmall = b.and(isWhole, b.and(b.le(0, y), b.lt(y, 2 ** MULTIPLIED_BITS)));
  // Chosen by comparisons, as a GPU's arithmetic need not honour infinity.
  const isExtreme = b.or(b.eq(size, 0), b.eq(b.max(size, b.abs(y)), Infinity));
  const extreme = b.select(b.xor(b.lt(size, 1), b.lt(y, 0)), b.constant("f32", 0), Infinity);
  const general = b.select(isExtreme, extreme, exp(b, b.mul(y, log(b, size))));
  const magnitude = b.select(b.eq(size, 1), 1, b.select(isSmall, product, general));
  const isOdd = b.and(b.and(isWhole, b.lt(b.abs(y), 2 ** 24)), b.eq(b.and(count, 1), 1));
  const isNegative = b.and(isOdd, b.lt(b.bitcast(x, "i32"), 0));
  const hasNoRoot = b.and(b.not(isWhole), b.and(b.lt(x, 0), b.lt(-Infinity, x)));
  const isNaN = b.or(hasNoRoot, b.or(b.ne(x, x), b.ne(y, y)));
  const signed = b.select(isNaN, NaN, b.select(isNegative, b.neg(magnitude), magnitude));
  return b.select(b.or(b.eq(y, 0), b.eq(x, 1)), 1, signed);
}

export const approximations: Approximations = {
  pow,
  sin: (b, x) => sine(b, x, 0),
  cos: (b, x) => sine(b, x, 1),
  erf(b, x) {
    const { isNear, near, tail } = errorParts(b, x);
    return b.select(isNear, near, b.select(b.lt(x, 0), b.sub(tail, 1), b.sub(1, tail)));
  },
  erfc(b, x) {
    const { isNear, near, tail } = errorParts(b, x);
    return b.select(isNear, b.sub(1, near), b.select(b.lt(x, 0), b.sub(2, tail), tail));
  },
};
