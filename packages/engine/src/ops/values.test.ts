import { describe, expect, test } from "vitest";
import { MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

const c = tf.constant;
const matrix = c([
  [1, 2, 3],
  [4, 5, 6],
]);
const specials = c([1, NaN, -Infinity], "bfloat16");
const z = (re, im) => ({ re, im });
const f = Math.fround;

// Each row: the op on its inputs, the inputs, the values, and the dtype if it is not the first input's.
const CASES = {
  less: [
    (x) => x.less(3),
    [matrix],
    [
      [true, true, false],
      [false, false, false],
    ],
    "bool",
  ],
  greaterEqual: [(x) => x.greaterEqual([2n, 2n]), [c([1n, 2n])], [false, true], "bool"],
  "unsigned order": [(x) => x.greater(1), [c([2 ** 32 - 1, 0], "uint32")], [true, false], "bool"],
  "equal with NaN": [(x) => x.equal(x), [specials], [true, false, true], "bool"],
  logic: [
    (x, y) =>
      tf.stack([tf.logicalAnd(x, y), tf.logicalOr(x, y), tf.logicalXor(x, y), tf.logicalNot(x)]),
    [c([true, false]), c(true)],
    [
      [true, false],
      [true, true],
      [false, true],
      [false, true],
    ],
  ],
  "all and any": [
    (x) => tf.stack([x.all(1), x.any(1)]),
    [
      c([
        [true, false],
        [true, true],
      ]),
    ],
    [
      [false, true],
      [true, true],
    ],
  ],
  "isNan, isInf and isFinite": [
    (x) => tf.stack([x.isNan(), tf.isInf(x), x.isFinite()]),
    [specials],
    [
      [false, true, false],
      [false, false, true],
      [true, false, false],
    ],
    "bool",
  ],
  "integer division": [(x) => x.div(2), [c([3, -3], "int32")], [1.5, -1.5], "float64"],
  "integer power": [(x) => x.pow([5, 0, 3]), [c([3, 0, -2], "int8")], [-13, 1, -8]],
  "float floormod": [(x) => x.mod([2, -2]), [c([-3.5, 3.5])], [0.5, -0.5]],
  sign: [(x) => x.sign(), [c([-2, -0, NaN, 3])], [-1, 0, NaN, 1]],
  "string addition": [(x) => x.add("!"), [c(["a", "b"])], ["a!", "b!"]],
  "complex arithmetic": [(x) => x.mul(x).div(z(0, 1)).sub(1), [c([z(1, 2)])], [z(3, 3)]],
  "complex parts": [
    (x) => tf.stack([x.abs(), tf.real(x), tf.imag(tf.conj(x))]),
    [c(z(3, 4))],
    [5, 3, -4],
    "float32",
  ],
  "complex root": [(x) => x.sqrt(), [c([z(-4, 0), z(3, -4)], "complex128")], [z(0, 2), z(2, -1)]],
  "complex matmul": [
    (x) => x.matmul(x),
    [
      c([
        [z(0, 1), 1],
        [0, 2],
      ]),
    ],
    [
      [z(-1, 0), z(2, 1)],
      [z(0, 0), z(4, 0)],
    ],
  ],
  "int64 matmul": [(x) => x.matmul(x), [c([[2n ** 31n + 1n]])], [[2n ** 62n + 2n ** 32n + 1n]]],
  range: [(n) => tf.range(n), [c(4, "int32")], [0, 1, 2, 3]],
  "range downwards": [() => tf.range(5, 0, -2), [], [5, 3, 1], "float32"],
  "range of fractions": [() => tf.range(1, 1.3, 0.1), [], [1, f(1.1), f(1.2)], "float32"],
  "range of nothing": [() => tf.range(2n, 2n), [], [], "int64"],
  "range past bfloat16's whole numbers": [
    () => tf.range(255, 260, { dtype: "bfloat16" }),
    [],
    [255, 256, 256, 258, 260],
    "bfloat16",
  ],
  linspace: [() => tf.linspace(-1, 1, 5, "float16"), [], [-1, -0.5, 0, 0.5, 1], "float16"],
  "linspace of one": [() => tf.linspace(3, 9, 1), [], [3], "float32"],
  eye: [
    () => tf.eye(2, { numColumns: 3, dtype: "int8" }),
    [],
    [
      [1, 0, 0],
      [0, 1, 0],
    ],
    "int8",
  ],
  split: [
    () => tf.split(matrix, [1, -1], 1)[1],
    [],
    [
      [2, 3],
      [5, 6],
    ],
    "float32",
  ],
  "split evenly": [
    () => tf.stack(tf.split(matrix, 3, { axis: -1 })),
    [],
    [
      [[1], [4]],
      [[2], [5]],
      [[3], [6]],
    ],
    "float32",
  ],
  "squeeze and expandDims": [
    (x) => x.expandDims(-1).expandDims(0).squeeze(0),
    [c([1, 2])],
    [[1], [2]],
  ],
  broadcastTo: [
    (x) => tf.broadcastTo(x, [2, 2]),
    [c(["a", "b"])],
    [
      ["a", "b"],
      ["a", "b"],
    ],
  ],
  slice: [
    (x) => tf.slice(x, [0, 1], [-1, 2]),
    [matrix],
    [
      [2, 3],
      [5, 6],
    ],
  ],
  reflect: [(x) => tf.pad(x, [[2, 1]], { mode: "REFLECT" }), [c([1, 2, 3])], [3, 2, 1, 2, 3, 2]],
  symmetric: [
    (x) => tf.pad(x, [[2, 3]], { mode: "SYMMETRIC" }),
    [c([1, 2, 3])],
    [2, 1, 1, 2, 3, 3, 2, 1],
  ],
  "float indices": [
    (x, i) => x.gather(i, 1),
    [matrix, c([2, 0])],
    [
      [3, 1],
      [6, 4],
    ],
  ],
  gatherNd: [
    (x) =>
      tf.gatherNd(x, [
        [1, 2],
        [0, 0],
      ]),
    [matrix],
    [6, 1],
  ],
  bandPart: [
    (x) => tf.bandPart(x, -1, 0),
    [matrix],
    [
      [1, 0, 0],
      [4, 5, 0],
    ],
  ],
  argmin: [
    (x) => x.argmin(1),
    [
      c([
        [3, 1, 1],
        [2, NaN, 0],
      ]),
    ],
    [1n, 1n],
    "int64",
  ],
  sort: [
    (x) => tf.sort(x, { axis: 0, direction: "DESCENDING" }),
    [
      c([
        [1, NaN],
        [3, 2],
      ]),
    ],
    [
      [3, NaN],
      [1, 2],
    ],
  ],
  "argsort keeps ties in order": [
    (x) => tf.argsort(x),
    [c([2n, 1n, 2n, 1n])],
    [1, 3, 0, 2],
    "int32",
  ],
  topK: [
    (x) => tf.stack([tf.topK(x, { k: 2 }).values, tf.topK(x, 2)[1].cast("float32")]),
    [c([1, 7, 3, 7])],
    [
      [7, 7],
      [1, 3],
    ],
  ],
  "norm that float16 could not square": [(x) => tf.norm(x), [c([300, 400], "float16")], 500],
  "other norms": [
    (x) =>
      tf.stack([
        tf.norm(x, { ord: 1 }),
        tf.norm(x, { ord: Infinity }),
        tf.norm(x, { ord: 1, axis: [0, 1] }),
      ]),
    [matrix],
    [21, 6, 9],
  ],
  moments: [
    (x) => tf.stack(tf.nn.moments(x, [0])),
    [matrix],
    [
      [2.5, 3.5, 4.5],
      [2.25, 2.25, 2.25],
    ],
  ],
  reduceStd: [(x) => tf.reduceStd(x, 0), [matrix], [1.5, 1.5, 1.5]],
  countNonzero: [(x) => tf.countNonzero(x), [c([0, 2, NaN, -0])], 2n, "int64"],
  "einsum product": [
    (x) => tf.einsum("ij,kj", x, x),
    [matrix],
    [
      [14, 32],
      [32, 77],
    ],
  ],
  "einsum diagonal": [(x) => tf.einsum("ii->i", x.at(":, 1:")), [matrix], [2, 6]],
  "einsum ellipsis": [(x, y) => tf.einsum("...j,j->...", x, y), [matrix, c([1, 0, -1])], [-2, -2]],
  gelu: [
    (x) => tf.stack([tf.nn.gelu(x), tf.nn.gelu(x, { approximate: true }), tf.nn.silu(x)]),
    [c([-3, 1], "float16")],
    [
      [-0.00405, 0.8413],
      [-0.003637, 0.8413],
      [-0.1423, 0.731],
    ].map((row) => c(row, "float16").arraySync()),
  ],
  clipByNorm: [
    (x) => tf.clipByNorm(x, 2.5, { axes: [1] }),
    [
      c([
        [3, 4],
        [0, 0],
        [1, 0],
      ]),
    ],
    [
      [1.5, 2],
      [0, 0],
      [1, 0],
    ],
  ],
  clipByGlobalNorm: [
    (x, y) => ((r) => tf.stack([...r.clipped, r.globalNorm]))(tf.clipByGlobalNorm([x, y], 2.5)),
    [c(3), c(4)],
    [1.5, 2, 5],
  ],
  "bitcast to a narrower dtype": [
    (x) => tf.bitcast(x, "uint8"),
    [c([1, -2], "float16")],
    [
      [0, 0x3c],
      [0, 0xc0],
    ],
    "uint8",
  ],
  "bitcast to a wider dtype": [
    (x) => tf.bitcast(x, "float64"),
    [c([0, 0x3ff00000], "int32")],
    1,
    "float64",
  ],
  "bitcast of a word": [(x) => tf.bitcast(x, "int32"), [c([-2])], [-0x40000000], "int32"],
  "a million tenths": [
    (x) => tf.broadcastTo(x, [1_000_003]).sum(),
    [c(0.1)],
    f(1_000_003 * f(0.1)),
  ],
  "a wide sum of bfloat16": [
    (x) => tf.cumsum(x).at(-1).add(x.sum()),
    [tf.ones([1024], "bfloat16")],
    2048,
  ],
  "a sum that stalls": [
    (x) => tf.stack([x.sum({ accumulate: "bfloat16" }), x.sum({ accumulate: "float16" })]),
    [tf.ones([3000])],
    [256, 2048],
  ],
  "a product that stalls": [
    (x) => x.matmul(x, { transposeB: true, accumulate: "bfloat16" }),
    [tf.ones([1, 600])],
    [[256]],
  ],
  "products are not rounded first": [
    (x, y) => x.matmul(y, { accumulate: "float16" }),
    [c([[1, 1]]), c([[-1], [1 + 2 ** -12]])],
    [[2 ** -12]],
  ],
  "a convolution that stalls": [
    (x) => tf.nn.conv2d(x, tf.ones([20, 20, 1, 1]), 1, "VALID", { accumulate: "bfloat16" }),
    [tf.ones([1, 20, 20, 1])],
    [[[[256]]]],
  ],
  "a gradient that stalls": [
    (w, x) => tf.grad((v) => x.matmul(v, { accumulate: "bfloat16" }))(w),
    [c([[1]]), tf.ones([600, 1])],
    [[256]],
  ],
};

describe.each(Object.entries(MODES))("%s", (_mode, run) => {
  test.each(Object.entries(CASES))("%s", async (_name, [op, inputs, values, dtype]) => {
    const result = await run(op, inputs);
    expect([result.arraySync(), result.dtype]).toEqual([values, dtype ?? inputs[0].dtype]);
  });

  test("equal works in every dtype", async () => {
    const numeric =
      "float16 bfloat16 float64 float8_e4m3fn float4_e2m1fn int8 uint16 uint32 int64 uint64 complex128 qint8 quint16 qint32 bool";
    const held = {};
    const pairs = [
      ...numeric.split(" ").map((dtype) => c([1, 0], dtype)),
      c(["a\0", "a"]),
      tf.stack([tf.variant("t", held), tf.variant("t", {})]),
    ];
    for (const pair of pairs) {
      expect((await run((x) => x.equal(x.at(0)), [pair])).arraySync(), pair.dtype).toEqual([
        true,
        false,
      ]);
    }
  });
});

test.each([
  "float8_e4m3fn",
  "float8_e5m2",
  "float6_e2m3fn",
  "float6_e3m2fn",
  "float4_e2m1fn",
  "float12_e4m7",
])("%s rounds after every op", (dtype) => {
  const [a, b] = [0, 1].map((i) => tf.random.statelessNormal([5000], [1, i], { dtype }));
  const round = (values) => c(values, dtype).arraySync();
  const [xs, ys] = [a.arraySync(), b.arraySync()];
  const expected = round(round(xs.map((x, i) => x * ys[i])).map((product, i) => product + xs[i]));
  expect(
    tf
      .jit((x, y) => x.mul(y).add(x))(a, b)
      .arraySync(),
  ).toEqual(expected);
});

test("clipping keeps sparse gradients sparse, and passes null on", () => {
  const sparse = new tf.IndexedSlices([[3], [4]], [0, 5], { denseShape: [9, 1] });
  const [[clipped, nothing], norm] = tf.clipByGlobalNorm([sparse, null], 2.5);
  expect([clipped.values.arraySync(), clipped.indices.arraySync(), nothing, norm.item()]).toEqual([
    [[1.5], [2]],
    [0, 5],
    null,
    5,
  ]);
});
