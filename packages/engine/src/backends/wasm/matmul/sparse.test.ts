import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { onPlainJs } from "../../../../test/modes.ts";
import * as tf from "../../../index.ts";
import { Heap } from "../heap.ts";
import { sparseProduct } from "./sparse.ts";

const seed = Number(process.env.HALFSTEP_SEED ?? 1);

/** Zeros of both signs, a subnormal now and then, and ordinary numbers. */
function withZeros(length, share, bytes) {
  return (bytes === 4 ? Float32Array : Float64Array).from({ length }, (_, i) => {
    const value = Math.sin(i * i + 1);
    if (Math.abs(Math.sin(i * i * 3)) < share) return value < 0 ? -0 : 0;
    return i % 97 === 0 ? (bytes === 4 ? 1e-42 : 1e-320) : value;
  });
}

/** Unlike `toEqual`, this is quick on long arrays. It tells -0 from 0, and no NaN from another. */
const firstDifference = (a, b) => a.findIndex((value, i) => !Object.is(value, b[i]));

test.each([
  ["f32", 4],
  ["f64", 8],
])("%s: skipping zeros gives the bits of the full sum, at any shape and strides", (type, bytes) => {
  const heap = new Heap();
  heap.reserve(2 ** 22);
  const floats = type === "f32" ? heap.floats : heap.doubles;
  const round = type === "f32" ? Math.fround : (x) => x;
  const [a, b, c, workspace] = [0, 1, 2, 3].map((i) => i * 2 ** 16);
  const side = (min) => fc.oneof(fc.integer({ min, max: 70 }), fc.constant(259));
  const flags = fc.tuple(fc.boolean(), fc.boolean(), fc.boolean());
  const shares = fc.constantFrom(0, 0.7, 0.99, 2);
  fc.assert(
    fc.property(
      side(25),
      side(35),
      side(50),
      flags,
      shares,
      (rows, depth, columns, flips, share) => {
        fc.pre([rows, depth, columns].filter((size) => size === 259).length < 2);
        const layout = (m, n, isFlipped) => ({ offset: 0, strides: isFlipped ? [1, m] : [n, 1] });
        const [left, right] = [layout(rows, depth, flips[0]), layout(depth, columns, flips[1])];
        const [outputRow, outputColumn] = layout(rows, columns, flips[2]).strides;
        floats.set(withZeros(rows * depth, share, bytes), a);
        floats.set(withZeros(depth * columns, 0.1, bytes), b);
        floats.fill(7, c, workspace);
        const expected = floats.slice(c, workspace);
        for (let i = 0; i < rows; i++) {
          for (let j = 0; j < columns; j++) {
            let total = 0;
            for (let k = 0; k < depth; k++) {
              const x = floats[a + i * left.strides[0] + k * left.strides[1]];
              const y = floats[b + k * right.strides[0] + j * right.strides[1]];
              total = round(total + round(x * y));
            }
            expected[i * outputRow + j * outputColumn] = total;
          }
        }
        const output = { offset: 0, strides: [outputRow, outputColumn] };
        const sides = { batch: [], rows: [rows], depth: [depth], columns };
        const kernel = { type, ...sides, left, right, output };
        const product = sparseProduct(heap, kernel, false);
        const end = workspace + Math.ceil(product.workspaceBytes / bytes);
        floats[end] = 7;
        expect(product.run(bytes * a, bytes * b, bytes * c, bytes * workspace, () => {})).toBe(
          true,
        );
        expect(firstDifference(expected, floats.subarray(c))).toBe(-1);
        expect(floats[end]).toBe(7);
      },
    ),
    { seed, numRuns: 30 },
  );
});

test.each([
  [0, 4],
  [1, 4],
  [0, 8],
  [1, 8],
])(
  "zeros in operand %i, of %i bytes, are skipped, but not beside an infinity or a NaN",
  (side, bytes) => {
    const compile = vi.spyOn(Heap.prototype, "compile");
    const size = 205 + side;
    for (const [stray, at] of [
      [1, 0],
      [Infinity, -1],
      [NaN, 3 * size],
    ]) {
      const [a, b] = [0, 1].map((operand) => {
        const values = withZeros(size * size, operand === side ? 0.9 : 0, bytes);
        if (operand !== side) values.fill(stray, at, at + 1 || undefined);
        return tf.constant(values, { shape: [size, size] });
      });
      const expected = onPlainJs(() => a.matmul(b)).dataSync();
      expect(firstDifference(expected, a.matmul(b).dataSync())).toBe(-1);
    }
    expect(compile.mock.calls.map(([, { kind }]) => kind)).toContain("sparse");
    compile.mockRestore();
  },
);

test("a float64 subnormal is a term, though its upper word is zero", () => {
  const size = 207;
  const a = tf.eye(size, { dtype: "float64" }).mul(5e-324);
  const b = tf.fill([size, size], 3, { dtype: "float64" });
  expect(new Set(a.matmul(b).dataSync())).toEqual(new Set([1.5e-323]));
});

test("a sum that rounds each term is not taken for a float64 one", () => {
  const size = 208;
  const [a, b] = [0.9, 0].map((share) =>
    tf.constant(withZeros(size * size, share, 4), { shape: [size, size] }),
  );
  const product = () => a.matmul(b, { accumulate: "bfloat16" }).dataSync();
  expect(firstDifference(onPlainJs(product), product())).toBe(-1);
});
