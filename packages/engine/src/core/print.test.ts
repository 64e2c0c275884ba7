import { inspect } from "node:util";
import { expect, test, vi } from "vitest";
import { MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";
import { formatElement } from "./print.ts";

test.each([
  [tf.constant(0.1, "float16"), "tf.Tensor(0.1, shape=(), dtype=float16)"],
  [tf.constant(2), "tf.Tensor(2.0, shape=(), dtype=float32)"],
  [tf.constant([1 / 3], "bfloat16"), "tf.Tensor([0.334], shape=(1,), dtype=bfloat16)"],
  [
    tf.constant([1 / 3], "float16").cast("float32"),
    "tf.Tensor([0.33325195], shape=(1,), dtype=float32)",
  ],
  [tf.constant([NaN, -Infinity, -0]), "tf.Tensor([ nan  -inf    -0.], shape=(3,), dtype=float32)"],
  [
    tf.constant([65504, 6e-8], "float16"),
    "tf.Tensor([6.55e+04 6e-08   ], shape=(2,), dtype=float16)",
  ],
  [tf.constant([448], "float8_e4m3fn"), "tf.Tensor([448.], shape=(1,), dtype=float8_e4m3fn)"],
  [
    tf.constant([
      [1.5, -20],
      [3, 0.25],
    ]),
    "tf.Tensor(\n[[  1.5  -20.  ]\n [  3.     0.25]], shape=(2, 2), dtype=float32)",
  ],
  [
    tf.constant([[[1n]], [[-22n]]]),
    "tf.Tensor(\n[[[  1]]\n\n [[-22]]], shape=(2, 1, 1), dtype=int64)",
  ],
  [tf.constant([true, false]), "tf.Tensor([ true false], shape=(2,), dtype=bool)"],
  [tf.constant(["a\0", "é"]), 'tf.Tensor(["a\\u0000" "é"], shape=(2,), dtype=string)'],
  [tf.constant([{ re: 0.1, im: -2 }]), "tf.Tensor([0.1-2.j], shape=(1,), dtype=complex64)"],
  [tf.zeros([2, 0]), "tf.Tensor([], shape=(2, 0), dtype=float32)"],
  [
    tf.range(2000, { dtype: "int32" }),
    "tf.Tensor([   0    1    2 ... 1997 1998 1999], shape=(2000,), dtype=int32)",
  ],
  [new tf.Variable([1, 2]), "tf.Variable([1. 2.], shape=(2,), dtype=float32)"],
])("prints %s", (tensor, text) => {
  expect([String(tensor), inspect(tensor)]).toEqual([text, text]);
});

test("a large tensor prints briefly, in short lines, whatever its rank", () => {
  for (const shape of [[900], [500, 500], Array(20).fill(2)]) {
    const lines = String(tf.random.normal(shape, { seed: 1 })).split("\n");
    expect(lines.join("").length).toBeLessThan(40_000);
    expect(Math.max(...lines.slice(0, -1).map((line) => line.length))).toBeLessThanOrEqual(76);
  }
});

test.each(["float16", "bfloat16"])(
  "every %s value reads back from its text, and not from one digit fewer",
  (dtype) => {
    const all = tf
      .bitcast(tf.range(0x8000, { dtype: "uint16" }), dtype)
      .arraySync()
      .filter(Number.isFinite);
    const texts = all.map((x) => formatElement(dtype, x));
    expect(tf.constant(texts.map(Number), dtype).arraySync()).toEqual(all);
    const fractions = all.filter((x) => !Number.isInteger(x));
    const digitsOf = (x) =>
      Number(formatElement(dtype, x))
        .toExponential()
        .replace(/\.|e.*/g, "").length;
    const longer = fractions.filter((x) => digitsOf(x) > 1);
    const shortened = tf
      .constant(
        longer.map((x) => Number(x.toPrecision(digitsOf(x) - 1))),
        dtype,
      )
      .arraySync();
    expect(longer.filter((x, i) => x === shortened[i])).toEqual([]);
  },
);

test.each(Object.entries(MODES))("tf.print logs when it runs, in order, %s", async (_mode, run) => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const result = await run(
    (x) => tf.print("then", tf.print("x is", x).sum(), 3, { sep: "|" }),
    [tf.constant([1, 2])],
  );
  expect(log.mock.calls.map((call) => call.at(-1))).toEqual(["x is [1. 2.]", "then|3.0|3"]);
  expect(result.item()).toBe(3);
  log.mockRestore();
});
