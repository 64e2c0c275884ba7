// The loop that measures errors. A comparison has three to measure for every element that a step
// makes, and in JavaScript that alone costs more than ten steps.
import {
  access,
  Assembler,
  type Code,
  int,
  plus,
  shuffle,
  simd,
  times,
} from "../backends/wasm/assembler.ts";
import { type FloatFormat, powerOfTwo } from "../numeric/float-format.ts";

/** Each has two lanes. Those of a sum hold the even and the odd elements, and those of a record are equal. */
export const TOTALS = ["maxAbsError", "maxRelError", "maxUlps", "errorSquares", "squares"] as const;

type Total = (typeof TOTALS)[number];

/**
 * The elements are first skimmed, so many at a time, by a loop with no branch or division, whose values
 * all stay in registers. Few stretches hold a record, and only those are examined.
 */
export const STRETCH: number = 64;

const and = (a: Code, b: Code): Code => simd("v128.and", a, b);
const mul = (a: Code, b: Code): Code => simd("f64x2.mul", a, b);
const isLess = (a: Code, b: Code): Code => simd("f64x2.lt", a, b);
const isNumber = (x: Code): Code => simd("f64x2.eq", x, x);
// These two pass over a NaN in `other`.
const larger = (known: Code, other: Code): Code => simd("f64x2.pmax", known, other);
const smaller = (known: Code, other: Code): Code => simd("f64x2.pmin", known, other);

/**
 * `(totals, count, reference, ...arrays)`: measures one or two arrays, whose elements have so many
 * bytes, against a float64 reference. Their totals lie side by side. Zeros must fill up the last stretch.
 */
export function assembleErrors(format: FloatFormat, bytesPerValue: readonly number[]): Assembler {
  const asm = new Assembler(3 + bytesPerValue.length);
  const [totalsAt, count, reference, ...arrays] = asm.parameters;
  const constant = (value: number): Code => asm.constant(Float64Array.of(value, value));
  const magnitudeBits = asm.constant(Int32Array.of(-1, 2 ** 31 - 1, -1, 2 ** 31 - 1));
  const magnitudeOf = (x: Code): Code => asm.keep(and(x, magnitudeBits));
  const binadeOf = (x: Code): Code => and(x, constant(Infinity));
  const addSquare = (sum: Code, x: Code): void => asm.set(sum, simd("f64x2.add", sum, mul(x, x)));
  const perBinade = constant(powerOfTwo(-format.mantissaBits));
  const lowest = constant(powerOfTwo(format.minExponent));
  const highest = constant(powerOfTwo(format.maxExponent));

  const offsetOf = (array: number, total: Total): number =>
    16 * (array * TOTALS.length + TOTALS.indexOf(total));
  const read = (array: number, total: Total): Code =>
    access("v128.load", totalsAt, offsetOf(array, total));
  const write = (array: number, total: Total, value: Code): void =>
    asm.emit(access("v128.store", totalsAt, offsetOf(array, total), value));

  function load(address: Code, bytes: number, i: Code): Code {
    const at = plus(address, times(i, int(bytes)));
    if (bytes === 8) return asm.keep(access("v128.load", at, 0));
    return asm.keep(simd("f64x2.promote_low_f32x4", access("v128.load64_zero", at, 0)));
  }

  /** Takes in a stretch that may hold a record, or elements that are not finite. */
  function examine(array: number, start: Code): void {
    const totals = TOTALS.map((total) => asm.keep(read(array, total)));
    const [maxAbsError, maxRelError, maxUlps, errorSquares, squares] = totals;
    asm.loop(start, plus(start, int(STRETCH)), 2, (i) => {
      const value = load(arrays[array], bytesPerValue[array], i);
      const expected = load(reference, 8, i);
      const size = magnitudeOf(expected);
      // Equal infinities have no error, and nor have two NaNs.
      const hasNumber = simd("v128.or", isNumber(value), isNumber(expected));
      const differs = and(simd("f64x2.ne", value, expected), hasNumber);
      const error = magnitudeOf(and(differs, simd("f64x2.sub", value, expected)));
      const relative = and(isLess(constant(0), size), simd("f64x2.div", error, size));
      const unit = mul(smaller(larger(binadeOf(size), lowest), highest), perBinade);
      asm.set(maxAbsError, larger(maxAbsError, error));
      asm.set(maxRelError, larger(maxRelError, relative));
      asm.set(maxUlps, larger(maxUlps, simd("f64x2.div", error, unit)));
      addSquare(errorSquares, error);
      addSquare(squares, asm.keep(and(isLess(size, constant(Infinity)), size)));
    });
    for (const record of [maxAbsError, maxRelError, maxUlps]) {
      asm.set(record, larger(record, shuffle(record, record, [2, 3, 0, 1])));
    }
    totals.forEach((total, i) => write(array, TOTALS[i], total));
  }

  /**
   * One test serves both the `chosen` arrays: that of the larger error against the lower records. If it
   * fails, each is skimmed alone.
   */
  function skim(chosen: readonly number[], start: Code): void {
    const leastRecord = (total: Total): Code =>
      asm.keep(chosen.map((array) => read(array, total)).reduce(smaller));
    const largestRatio = leastRecord("maxRelError");
    const largestPerBinade = asm.keep(mul(leastRecord("maxUlps"), perBinade));
    // Beyond the format's range, a unit in the last place stops growing.
    const largest = asm.keep(smaller(leastRecord("maxAbsError"), mul(largestPerBinade, highest)));
    const errorSquares = chosen.map((array) => asm.keep(read(array, "errorSquares")));
    const squares = asm.keep(read(chosen[0], "squares"));
    const areOrdinary = asm.keep(asm.constant(Int32Array.of(-1, -1, -1, -1)));
    // Not unrolled: V8 does that itself, and would spill the sums if it were done here too.
    asm.loop(start, plus(start, int(STRETCH)), 2, (i) => {
      const expected = load(reference, 8, i);
      const errors = chosen.map((array) =>
        magnitudeOf(simd("f64x2.sub", load(arrays[array], bytesPerValue[array], i), expected)),
      );
      const size = magnitudeOf(expected);
      const byUlps = mul(largestPerBinade, binadeOf(size));
      const bound = smaller(smaller(largest, mul(largestRatio, size)), byUlps);
      asm.set(areOrdinary, and(areOrdinary, simd("f64x2.le", errors.reduce(larger), bound)));
      errors.forEach((error, at) => addSquare(errorSquares[at], error));
      addSquare(squares, size);
    });
    // A NaN in the second array gets past that test, but shows in its sum.
    const isPlain = errorSquares.slice(1).map(isNumber).reduce(and, areOrdinary);
    asm.when(
      simd("v128.any_true", simd("v128.not", isPlain)),
      () => {
        if (chosen.length === 1) examine(chosen[0], start);
        else for (const array of chosen) skim([array], start);
      },
      () =>
        chosen.forEach((array, at) => {
          write(array, "errorSquares", errorSquares[at]);
          write(array, "squares", squares);
        }),
    );
  }

  asm.loop(int(0), count, STRETCH, (start) => skim([...arrays.keys()], start));
  return asm;
}
