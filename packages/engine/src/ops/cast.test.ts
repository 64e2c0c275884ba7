import { f16round, Float16Array } from "@petamoriken/float16";
import { describe, expect, test } from "vitest";
import { onPlainJs, onSimd } from "../../test/modes.ts";
import * as tf from "../index.ts";

/** Every non-negative value of a format, in order, then the one that would come next. */
function gridOf(dtype) {
  const { mantissaBits, smallestSubnormal, max } = tf.finfo(dtype);
  const grid = [0];
  for (let gap = smallestSubnormal; grid.at(-1) <= max;) {
    if (grid.at(-1) >= gap * 2 ** (mantissaBits + 1)) gap *= 2;
    grid.push(grid.at(-1) + gap);
  }
  return grid;
}

function beyondMax(dtype) {
  if (dtype === "float8_e4m3fn") return NaN;
  return dtype.endsWith("fn") ? tf.finfo(dtype).max : Infinity;
}

/** Each value, each midpoint, and a point on either side of each midpoint, with where they must go. */
function pointsOf(dtype, nudge) {
  const grid = gridOf(dtype);
  const points = grid.slice(0, -1).flatMap((low, i) => {
    const high = i === grid.length - 2 ? beyondMax(dtype) : grid[i + 1];
    const [middle, hair] = [(low + grid[i + 1]) / 2, (grid[i + 1] - low) * nudge];
    return [
      { x: low, nearest: low, low, high: low },
      { x: middle - hair, nearest: low, low, high },
      { x: middle, nearest: i % 2 === 0 ? low : high, low, high },
      { x: middle + hair, nearest: high, low, high },
    ];
  });
  return [
    ...points,
    ...points.map(({ x, nearest, low, high }) => ({
      x: -x,
      nearest: -nearest,
      low: -low,
      high: -high,
    })),
  ];
}

/** The first few differences, so that a failure is readable. */
function differences(actual, points, expected) {
  const values = actual.cast("float64").dataSync();
  return points
    .flatMap((point, i) =>
      Object.is(values[i], expected(point)) ? [] : { ...point, got: values[i] },
    )
    .slice(0, 3);
}

const custom = (exponentBits, mantissaBits) => tf.floatFormat({ exponentBits, mantissaBits });
const FORMATS = [
  "float16",
  "bfloat16",
  "float8_e4m3fn",
  "float8_e5m2",
  "float6_e2m3fn",
  "float6_e3m2fn",
  "float4_e2m1fn",
  custom(3, 4),
  custom(2, 1),
  custom(7, 2),
  custom(8, 1),
  custom(3, 12),
];

describe.each(FORMATS)("to %s", (dtype) => {
  test.each([
    ["float32", 2 ** -10],
    // Through float32, these would land on the midpoint and round a second time.
    ["float64", 2 ** -35],
  ])("every value and every midpoint rounds once from %s, in each mode", (from, nudge) => {
    const points = pointsOf(dtype, nudge);
    const values = points.map(({ x }) => x);
    const x = tf.constant(values, from);
    expect(differences(tf.constant(values, dtype), points, (p) => p.nearest)).toEqual([]);
    for (const on of [onSimd, onPlainJs]) {
      const cast = (rounding) => on(() => x.cast(dtype, { rounding }));
      expect(differences(cast("nearestEven"), points, (p) => p.nearest)).toEqual([]);
      expect(differences(cast("towardZero"), points, (p) => p.low)).toEqual([]);
      expect(differences(cast("up"), points, (p) => (p.x > 0 ? p.high : p.low))).toEqual([]);
      expect(differences(cast("down"), points, (p) => (p.x > 0 ? p.low : p.high))).toEqual([]);
    }
  });

  test("saturate holds what is out of range at the limit", () => {
    const { max } = tf.finfo(dtype);
    expect(tf.cast([1e300, -Infinity, 1], dtype, { saturate: true }).arraySync()).toEqual([
      max,
      -max,
      1,
    ]);
  });

  test("stochastic rounding is unbiased, and repeats from a seed", () => {
    const { eps } = tf.finfo(dtype);
    const x = tf.fill([40_000], -(1 + eps / 4));
    const draw = (seed) => x.cast(dtype, { rounding: "stochastic", seed });
    expect(new Set(draw(1).cast("float32").dataSync())).toEqual(new Set([-1, -(1 + eps)]));
    expect(draw(1).less(-1).cast("float32").mean().item()).toBeCloseTo(0.25, 2);
    expect([1, 2].map((seed) => draw(1).equal(draw(seed)).all().item())).toEqual([true, false]);
  });
});

test("all 65,536 bit patterns of the 16-bit formats agree with an independent library", () => {
  const codes = Uint16Array.from({ length: 65_536 }, (_, i) => i);
  const asSingles = new Float32Array(Uint32Array.from(codes, (code) => code << 16).buffer);
  for (const [dtype, values] of [
    ["float16", Float32Array.from(new Float16Array(codes.buffer))],
    ["bfloat16", asSingles],
  ]) {
    const decoded = tf.bitcast(codes, dtype);
    expect(decoded.cast("float32").dataSync()).toEqual(
      values.map((x) => (Number.isNaN(x) ? NaN : x)),
    );
    const back = tf.bitcast(tf.constant(values).cast(dtype), "uint16").dataSync();
    expect(codes.filter((code) => back[code] !== code && !Number.isNaN(values[code]))).toHaveLength(
      0,
    );
  }
  const points = pointsOf("float16", 2 ** -35);
  expect(points.filter(({ x, nearest }) => !Object.is(f16round(x), nearest))).toEqual([]);
});

test.each([onSimd, onPlainJs])("a NaN with any payload stays a NaN", (on) => {
  const nans = tf.bitcast(
    new Uint32Array([0x7f800001, 0x7fffffff, 0xffffffff, 0xff80ffff]),
    "float32",
  );
  for (const dtype of ["float16", "bfloat16", "float8_e4m3fn", custom(8, 12)]) {
    expect(on(() => nans.cast(dtype)).arraySync()).toEqual([NaN, NaN, NaN, NaN]);
  }
});

describe.each([onSimd, onPlainJs])("integers", (on) => {
  const cast = (values, from, to, options?) =>
    on(() => tf.constant(values, from).cast(to, options)).arraySync();

  test("floats go toward zero unless told", () => {
    const values = [-2.5, -0.5, 1.5, 2.7];
    expect(cast(values, "float32", "int32")).toEqual([-2, 0, 1, 2]);
    expect(cast(values, "float64", "int64")).toEqual([-2n, 0n, 1n, 2n]);
    expect(cast(values, "float32", "int8", { rounding: "nearestEven" })).toEqual([-2, 0, 2, 3]);
    expect(cast(values, "float32", "int8", { rounding: "down" })).toEqual([-3, -1, 1, 2]);
    expect(cast(values, "float16", "int16", { rounding: "up" })).toEqual([-2, 0, 2, 3]);
  });

  test("wrap, or saturate when told", () => {
    expect(cast([300, -1], "int32", "uint8")).toEqual([44, 255]);
    expect(cast([-1], "int8", "uint64")).toEqual([2n ** 64n - 1n]);
    expect(cast([2n ** 32n + 5n], "int64", "int32")).toEqual([5]);
    expect(cast([300, -1], "int32", "uint8", { saturate: true })).toEqual([255, 0]);
    expect(cast([2 ** 32 - 1], "uint32", "int32", { saturate: true })).toEqual([2 ** 31 - 1]);
    expect(cast([1e30, -1e30], "float32", "int8", { saturate: true })).toEqual([127, -128]);
  });

  test("round once on the way to a float", () => {
    expect(cast([2 ** 24 + 2 ** 16 + 1], "int32", "bfloat16")).toEqual([2 ** 24 + 2 ** 17]);
    expect(cast([2n ** 60n + 2n ** 36n + 1n], "int64", "float32")).toEqual([2 ** 60 + 2 ** 37]);
    expect(cast([2 ** 32 - 1], "uint32", "float64")).toEqual([2 ** 32 - 1]);
  });

  test("bool and complex", () => {
    expect(cast([0, -0, 0.5, NaN], "float16", "bool")).toEqual([false, false, true, true]);
    expect(cast([true, false], "bool", "float64")).toEqual([1, 0]);
    expect(cast([{ re: 1.5, im: 2 }], "complex64", "int32")).toEqual([1]);
    expect(cast([0.1], "float64", "complex64")).toEqual([{ re: Math.fround(0.1), im: 0 }]);
  });
});

test.each([
  ["float16", 16, 5, 10, 65504, 2 ** -14],
  ["bfloat16", 16, 8, 7, 3.3895313892515355e38, 2 ** -126],
  ["float32", 32, 8, 23, 3.4028234663852886e38, 2 ** -126],
  ["float64", 64, 11, 52, Number.MAX_VALUE, 2.2250738585072014e-308],
  ["float8_e4m3fn", 8, 4, 3, 448, 2 ** -6],
  ["float8_e5m2", 8, 5, 2, 57344, 2 ** -14],
  ["float6_e2m3fn", 6, 2, 3, 7.5, 1],
  ["float6_e3m2fn", 6, 3, 2, 28, 0.25],
  ["float4_e2m1fn", 4, 2, 1, 6, 1],
  [custom(4, 3), 8, 4, 3, 240, 2 ** -6],
])("finfo of %s", (dtype, bits, exponentBits, mantissaBits, max, smallestNormal) => {
  const eps = 2 ** -mantissaBits;
  expect(tf.finfo(dtype)).toEqual({
    bits,
    exponentBits,
    mantissaBits,
    eps,
    max,
    smallestNormal,
    smallestSubnormal: smallestNormal * eps,
  });
});

test("floatFormat names the built-in formats, and refuses what float32 cannot hold", () => {
  expect([custom(5, 10), custom(8, 7), custom(8, 23), custom(5, 2)]).toEqual([
    "float16",
    "bfloat16",
    "float32",
    "float8_e5m2",
  ]);
  for (const bits of [
    [9, 3],
    [1, 3],
    [5, 24],
    [5, 0],
    [4.5, 2],
  ])
    expect(() => custom(...bits)).toThrow(tf.errors.ValueError);
});

test("arithmetic in a format of more than 10 mantissa bits rounds once", () => {
  const dtype = custom(8, 20);
  const [a, b] = [0, 1].map((i) => tf.random.statelessNormal([20_000], [3, i], { dtype }));
  for (const op of [tf.add, tf.multiply, tf.divide]) {
    const exact = op(a.cast("float64"), b.cast("float64")).cast(dtype);
    expect(op(a, b).equal(exact).all().item()).toBe(true);
  }
});
