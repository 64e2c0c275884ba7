import { describe, expect, test } from "vitest";
import { failureOf, MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

const MISTAKES = [
  [(x) => x.add(x.cast("float16")), /TypeError: add: .*float32 and float16.*cast\("float32"\)/],
  [(x) => x.cast("int32").mul(0.5), /TypeError: multiply: .*0\.5.*int32.*cast/],
  [(x) => x.cast("int32").exp(), /TypeError: exp: .*int32.*cast\("float32"\)/],
  [(x) => x.add([1, 2]), /ValueError: add: shapes \[2, 3\] and \[2\] do not broadcast/],
  [(x) => x.add(undefined), /TypeError: add: Cannot use undefined/],
  [(x) => x.matmul(x), /ValueError: matmul: cannot multiply \[2, 3\] by \[2, 3\].*transpose/],
  [(x) => x.matmul([1, 2, 3]), /ValueError: matmul: .*rank 2 or more.*\[3\]/],
  [
    (x) => x.matmul(x, { transpose_b: true }),
    /TypeError: matmul: unknown option "transpose_b". Did you mean "transposeB"/,
  ],
  [(x) => x.matmul(x, false, true), /TypeError: matmul: expected an options object/],
  [
    (x) => x.sum({ keepDims: true }),
    /TypeError: reduceSum: unknown option "keepDims". Did you mean "keepdims"/,
  ],
  [
    (x) => x.sum(2),
    /ValueError: reduceSum: axis 2 is out of range for rank 2. Use an axis from -2 to 1/,
  ],
  [(x) => x.sum([0, -2]), /ValueError: reduceSum: .*twice/],
  [(x) => x.sum(0.5), /ValueError: reduceSum: .*whole number.*0\.5/],
  [(x) => x.sum({ accumulate: "int32" }), /TypeError: reduceSum: accumulate needs float dtypes/],
  [(x) => x.cast("float17"), /TypeError: cast: Unknown dtype "float17". Use one of float16/],
  [(x) => x.cast("string"), /TypeError: cast: cannot cast float32 to string/],
  [
    (x) => x.cast("float16", { rounding: "nearest" }),
    /ValueError: cast: rounding must be one of "nearestEven"/,
  ],
  [
    (x) => x.reshape([4, -1]),
    /ValueError: reshape: cannot reshape \[2, 3\].*6 elements.*\[4, -1\]/,
  ],
  [(x) => x.transpose([0, 0]), /ValueError: transpose: /],
  [(x) => x.squeeze(0), /ValueError: squeeze: axis 0 of \[2, 3\]/],
  [(x) => x.at(2), /ValueError: at: index 2 is out of range for axis 0 of \[2, 3\]/],
  [(x) => x.at("1;2"), /ValueError: at: cannot read "1;2"/],
  [(x) => x.gather([2]), /InvalidArgumentError: gather: the index 2 .*\[0, 2\)/],
  [(x) => x.gather([2n ** 32n]), /InvalidArgumentError: gather: the index 4294967296 /],
  [(x) => x.gather([0.5]), /InvalidArgumentError: gather: .*whole number.*0\.5/],
  [(x) => tf.concat([x, x.transpose()], 0), /ValueError: concat: shapes \[2, 3\] and \[3, 2\]/],
  [(x) => tf.stack([x, x.at(0)]), /ValueError: stack: .*\[2, 3\] and \[3\]/],
  [(x) => tf.split(x, 2, 1), /ValueError: split: cannot split a length of 3 by 2/],
  [(x) => tf.where(x, x, x), /TypeError: where: it takes bool conditions, but got float32/],
  [(x) => tf.topK(x, 4), /ValueError: topK: k is 4/],
  [(x) => tf.einsum("ij,jk->ik", x, x), /ValueError: einsum: .*"j" have sizes 3 and 2/],
  [(x) => tf.einsum("ijk", x), /ValueError: einsum: "ijk" does not fit/],
  [(x) => tf.nn.conv2d(x, x, 1, "SAME"), /ValueError: conv2d: the input.*rank 4/],
  [
    (x) => tf.nn.maxPool(x.at("None, ..., None"), 3, 1, "VALID"),
    /ValueError: maxPool: a window of height 3 does not fit/,
  ],
  [(x) => tf.nn.maxPool(x, 2, 1, "same"), /ValueError: maxPool: padding must be "SAME"/],
  [
    (x) => tf.nn.sparseSoftmaxCrossEntropyWithLogits([0, 3], x),
    /InvalidArgumentError: sparse.*the label 3 .*\[0, 3\)/,
  ],
  [
    (x) => tf.nn.sparseSoftmaxCrossEntropyWithLogits(x, x),
    /ValueError: sparse.*need labels of shape \[2\]/,
  ],
  [(x) => tf.nn.dropout(x, 1), /ValueError: dropout: rate/],
  [(x) => tf.norm(x.cast("int32")), /TypeError: norm: it takes float/],
  [
    (x) => tf.checkNumerics(x.div(0), "the loss"),
    /InvalidArgumentError: .*the loss : Tensor had Inf values/,
  ],
  [() => tf.range(0, 5, 0), /ValueError: range: steps of 0/],
  [() => tf.range(5, 0), /ValueError: range: /],
  [() => tf.random.uniform([2], { dtype: "int32" }), /ValueError: uniform: int32 needs a maxval/],
  [
    () => tf.random.statelessNormal([2], [1, 2, 3]),
    /ValueError: statelessNormal: a seed is a pair/,
  ],
  [() => tf.zeros([1e6, 1e6]), /ResourceExhaustedError: zeros: .*\[1000000, 1000000\].*limit/],
  [(x) => tf.tile(x, [1e5, 1e5]), /ResourceExhaustedError: tile: /],
  [(x) => x * 2, /TypeError: .*\.mul\(2\)/],
];

describe.each(["eager", "jit on SIMD", "session"])("%s", (mode) => {
  test.each(MISTAKES)("%s says what is wrong", async (mistake, message) => {
    expect(await failureOf(() => MODES[mode](mistake, [tf.ones([2, 3])]))).toMatch(message);
  });
});

test.each(["jit on SIMD", "jit on plain JS", "session"])(
  "a compiled step that fails changes no variable, %s",
  async (mode) => {
    const [counter, table] = [new tf.Variable(tf.zeros([3000])), new tf.Variable(tf.zeros([4, 2]))];
    const step = (rows) => [
      counter.assignAdd(1),
      tf.scatterAdd(table, [0], 1),
      table
        .exp()
        .matmul([[1], [1]])
        .gather(rows),
    ];
    expect(await failureOf(() => MODES[mode](step, [tf.constant([9], "int32")]))).toMatch(
      "InvalidArgumentError",
    );
    expect([counter.sum().item(), table.sum().item()]).toEqual([0, 0]);
  },
);
