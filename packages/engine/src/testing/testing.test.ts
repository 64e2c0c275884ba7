import { describe, expect, test } from "vitest";
import * as tf from "../index.ts";

const { assertAllClose, assertAllCloseAccordingToType, assertAllEqual, computeGradientError } =
  tf.test;

describe("assertions", () => {
  test.each([
    ["float64", 1e-6],
    ["float32", 1e-6],
    ["float16", 1e-3],
    ["bfloat16", 1e-2],
    ["float8_e5m2", 0.25],
  ])("the tolerance for %s on either side is %d", (dtype, tolerance) => {
    const zero = tf.zeros([1], dtype);
    assertAllCloseAccordingToType(zero, [0.99 * tolerance]);
    assertAllCloseAccordingToType([2 + 2.9 * tolerance], tf.constant([2], dtype));
    const tooFar = [2 + 3.1 * tolerance];
    expect(() => assertAllCloseAccordingToType(tooFar, tf.constant([2], dtype))).toThrow("within");
    expect(() => assertAllClose(zero, [2e-6])).toThrow("not within 0.000001");
  });

  test("the relative tolerance scales the second side", () => {
    assertAllClose(1, 2, { rtol: 0.5, atol: 0 });
    expect(() => assertAllClose(2, 1, { rtol: 0.5, atol: 0 })).toThrow("off by 1");
    assertAllCloseAccordingToType(tf.constant(1, "float16"), 1.1, { halfAtol: 0.2 });
  });

  test("a failure says where, and by how much", () => {
    const actual = tf.constant([1, 2, 3, 4], { shape: [2, 2] });
    expect(() =>
      assertAllClose(
        { w: [actual] },
        {
          w: [
            [
              [1, 2.5],
              [3, 8],
            ],
          ],
        },
        { msg: "step 3" },
      ),
    ).toThrow(
      "assertAllClose: in .w[0], 2 of 4 values are not within 0.000001 + 0.000001 · |b| (float32 and float64):\n" +
        "  at [0, 1]: 2 and 2.5, off by 0.5 (relative 0.2)\n" +
        "  at [1, 1]: 4 and 8, off by 4 (relative 0.5)\n" +
        "The largest gap is 4, at [1, 1].\nstep 3",
    );
  });

  test.each([
    [[NaN, Infinity, -0], tf.constant([NaN, Infinity, 0])],
    [tf.constant([0.1]), [0.1]],
    [new tf.Variable([1n, 2n]), new Uint8Array([1, 2])],
    [tf.constant([2n ** 64n - 1n], "uint64"), [2n ** 64n - 1n]],
    [tf.constant([true, false]), [true, false]],
    [tf.constant(["a\0"]), ["a\0"]],
    [tf.constant({ re: 0.1, im: 2 }), { re: 0.1, im: 2 }],
    [
      [tf.ones([1]), tf.zeros([2], "int32")],
      [[1], [0, 0]],
    ],
    [tf.zeros([2, 0]), [[], []]],
    [new tf.TensorShape([2, 3]), [2, 3]],
  ])("pair %# is equal", (a, b) => {
    for (const assert of [assertAllEqual, assertAllClose]) expect(() => assert(a, b)).not.toThrow();
  });

  test.each([
    [[1], [1 + 2 ** -40], "off by 9.09e-13"],
    [tf.constant(257, "bfloat16"), 257, "256 and 257"],
    [tf.constant(2n ** 53n + 1n), 2 ** 53, "off by 1 "],
    [[NaN], [1], "NaN and 1"],
    [["1"], [1], '"1" and 1'],
    [[true], [false], "true and false"],
    [{ re: 1, im: 2 }, { re: 1, im: -2 }, "1+2j and 1-2j, off by 4"],
    [tf.ones([2]), 1, "shapes differ: [2] and []"],
    [{ a: 1 }, { a: 1, b: 2 }, "only one side has .b"],
    [tf.ones([99]), tf.zeros([99]), "and 94 more"],
  ])("pair %# is not equal", (a, b, words) => {
    expect(() => assertAllEqual(a, b)).toThrow(words);
  });

  test("nothing finite is close to infinity, and mistakes do not pass", () => {
    expect(() => assertAllClose(1, Infinity)).toThrow("1 and Infinity");
    expect(() => assertAllClose(undefined, undefined)).toThrow(TypeError);
    expect(() => assertAllClose(Promise.resolve(1), Promise.resolve(1))).toThrow("a Promise");
    expect(() => assertAllClose(1, 1, { atol: NaN })).toThrow("0 or more");
  });
});

describe("computeGradientError", () => {
  const x = tf.constant([0.5, -1, 2], "float64");

  test("is the error of central differences when the gradient is right", () => {
    expect(computeGradientError((v) => v.pow(3), x, { delta: 0.1 })).toBeCloseTo(0.01, 10);
    expect(computeGradientError((a, b) => a.mul(b).softmax(), [x, x.neg()])).toBeLessThan(1e-5);
    expect(computeGradientError((v) => v.mul(2), tf.constant([3, 500], "bfloat16"))).toBe(0);
  });

  test("finds a wrong gradient, even where the errors sum to nothing", () => {
    const detached = (v) => tf.constant(v.arraySync(), "float64");
    const wrong = (v) => tf.stack([detached(v), detached(v).neg()]).mul(3);
    expect(computeGradientError(wrong, x)).toBeCloseTo(3, 9);
    expect(computeGradientError((v) => v.sqrt(), x)).toBeNaN();
  });

  test("takes TensorFlow 1's arguments in a graph", async () => {
    const { a, scale, cubes, filled } = new tf.Graph().asDefault(() => {
      const [a, scale] = [tf.constant(5, "float64"), tf.placeholder("float64")];
      const cubes = a.pow(3).mul(scale).mul(new tf.Variable(1, "float64"));
      return { a, scale, cubes, filled: tf.fill([2, 3], a) };
    });
    expect(await computeGradientError(a, [], filled, [2, 3])).toBeLessThan(1e-9);
    const options = { delta: 0.1, xInitValue: 1, extraFeedDict: [[scale, 2]] };
    expect(await computeGradientError(a, [], cubes, [], options)).toBeCloseTo(0.02, 10);
    await expect(computeGradientError(x, [3], x, [3])).rejects.toThrow("tensors of a graph");
  });
});
