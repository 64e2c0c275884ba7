import { describe, expect, test } from "vitest";
import { SPARE_BYTES } from "../backends/wasm/heap.ts";
import { sharedHeap } from "../backends/wasm/shared-heap.ts";
import * as tf from "../index.ts";
import { borrowingResults } from "../ir/store-pool.ts";
import { formatOf } from "../numeric/dtype.ts";
import { unitInLastPlace } from "../numeric/float-format.ts";
import { ErrorSplitter, measureError, splitError } from "./error-size.ts";
import { BLOCK } from "./error-totals.ts";
import { type Floats, floatsOf } from "./shadow.ts";

const format = formatOf("float16");
const LENGTH = 3 * BLOCK + 37;

function plainError(values: Floats, reference: Floats) {
  const size = { maxAbsError: 0, maxRelError: 0, maxUlps: 0 };
  let errorSquares = 0;
  let squares = 0;
  for (const [i, expected] of reference.entries()) {
    if (Number.isFinite(expected)) squares += expected ** 2;
    if (values[i] === expected || Object.is(values[i], expected)) continue;
    const error = Math.abs(values[i] - expected);
    if (!Number.isFinite(error)) {
      const all = Infinity;
      return { maxAbsError: all, maxRelError: all, maxUlps: all, normRelError: all };
    }
    size.maxAbsError = Math.max(size.maxAbsError, error);
    if (expected !== 0) size.maxRelError = Math.max(size.maxRelError, error / Math.abs(expected));
    size.maxUlps = Math.max(size.maxUlps, error / unitInLastPlace(format, expected));
    errorSquares += error ** 2;
  }
  return { ...size, normRelError: expect.closeTo(Math.sqrt(errorSquares / squares), 12) };
}

const plainSplit = (values: Floats, exact: Floats, shadow: Floats) => ({
  own: plainError(values, exact),
  inherited: plainError(exact, shadow),
  total: plainError(values, shadow),
});

/** An op's results, whose operands have drifted by up to this share. */
function results(drift: number, length = LENGTH) {
  const shadow = Float64Array.from({ length }, (_, i) => Math.sin(i + 1) * 2 ** ((i % 9) - 2));
  const exact = shadow.map((value, i) => value * (1 + drift * Math.sin(i * i)));
  return [Float32Array.from(tf.constant(exact).cast("float16").dataSync()), exact, shadow] as const;
}

// With much drift the total and the inherited error are skimmed together, and with little, apart.
describe.each([1e-6, 2e-3, 0.1])("with a drift of %f, the errors are a plain loop's", (drift) => {
  test("whether the elements come at once or in parts", () => {
    const [values, exact, shadow] = results(drift);
    const expected = plainSplit(values, exact, shadow);
    expect(splitError(values, exact, shadow, format)).toEqual(expected);
    expect(splitError(Float64Array.from(values), exact, shadow, format)).toEqual(expected);
    const splitter = new ErrorSplitter(format);
    for (let start = 0; start < LENGTH; start += 1000) {
      const part = (array: Floats) => array.subarray(start, start + 1000);
      splitter.add(part(values), part(exact), part(shadow));
    }
    expect(splitter.errors).toEqual(expected);
  });

  test("with any odd number in any of the arrays", () => {
    const arrays = results(drift, BLOCK + 200);
    const odd = [NaN, Infinity, -Infinity, 0, -0, 2 ** -24, 1e-42, 5e-324, 1e6];
    for (const [n, value] of odd.entries()) {
      for (let chosen = 1; chosen < 8; chosen++) {
        const [values, exact, shadow] = arrays.map((array, i) =>
          chosen & (1 << i) ? array.with(BLOCK + 70 + n, value) : array,
        );
        const { own, inherited, total } = splitError(values, exact, shadow, format);
        const expected = plainSplit(values, exact, shadow);
        // An outlier makes the norm large, so that its last bits are too.
        const maxima = (size: object) => ({ ...size, normRelError: undefined });
        expect([own, inherited, total].map(maxima)).toEqual(Object.values(expected).map(maxima));
        expect(inherited).toEqual(measureError(exact, shadow, format));
        expect(total).toEqual(measureError(values, shadow, format));
      }
    }
  });
});

test.each([64, 2 * BLOCK, LENGTH])(
  "%i borrowed elements have the errors of a copy, and no program's memory is touched",
  (length) => {
    const [values, exact, shadow] = results(0.1, LENGTH).map((array) => array.slice(0, length));
    for (const [position, array] of [values, exact, shadow].entries()) {
      const negated = tf.tile(tf.constant(array), [32]).neg();
      const borrowed = floatsOf(borrowingResults(() => negated.neg())).subarray(0, length);
      const { buffer } = sharedHeap.get().memory;
      expect(borrowed.buffer === buffer).toBe(true);
      const before = Buffer.from(buffer.slice(SPARE_BYTES));
      const [a, b, c] = [values, exact, shadow].with(position, borrowed);
      expect(splitError(a, b, c, format)).toEqual(splitError(values, exact, shadow, format));
      expect(before.equals(Buffer.from(buffer, SPARE_BYTES))).toBe(true);
    }
  },
);
