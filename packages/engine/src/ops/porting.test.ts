// Spellings that someone who ports from TensorFlow types, each run in every mode.
import { describe, expect, test } from "vitest";
import { failureOf, inSession, MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

const int = (value) => tf.constant(value, "int32");
const matrix = tf.constant([1, 2, 3, 4, 5, 6], { shape: [2, 3] });
const cube = (x) => tf.stack([x, x.mul(10)], 1);
const sparse = (x) => new tf.IndexedSlices(x, [2, 2], { denseShape: [3, 3] });
const both = (pieces) => tf.concat(pieces.toReversed(), -1);

// Each row: an op on the matrix, and its result's shape and flat values.
const CASES: [(x: tf.Tensor) => tf.Tensor, number[], number[]][] = [
  [(x) => x.sum(1, { keepdims: true }), [2, 1], [6, 15]],
  [(x) => tf.cumsum(x, 1, { reverse: true }), [2, 3], [6, 5, 3, 15, 11, 6]],
  [(x) => tf.sort(x, int(0), { direction: "DESCENDING" }), [2, 3], [4, 5, 6, 1, 2, 3]],
  [(x) => x.reshape(-1).add(tf.ones(6)), [6], [2, 3, 4, 5, 6, 7]],
  [(x) => tf.concat([x, x], int(0)).argmax(int(1)), [4], [2, 2, 2, 2]],
  [(x) => tf.topK(x, int(1)).values, [2, 1], [3, 6]],
  [(x) => tf.eye(tf.shape(x).at(0)), [2, 2], [1, 0, 0, 1]],
  [() => tf.linspace(0, 1, int(3)), [3], [0, 0.5, 1]],
  [(x) => x.at(int(-1), null, 1n), [1], [5]],
  [(x) => tf.slice(x, [x.min(), 1], [1, -1]), [1, 2], [5, 6]],
  [(x) => tf.slice(x, int([0, 1]), tf.shape(x).sub(1)), [1, 2], [2, 3]],
  [(x) => both(tf.split(x, 3, -1)), [2, 3], [3, 2, 1, 6, 5, 4]],
  [(x) => both(tf.split(x, int([2, 1]), 1)), [2, 3], [3, 1, 2, 6, 4, 5]],
  [(x) => both(tf.split(x, [1, -1, 0, 1], 1)), [2, 3], [3, 2, 1, 6, 5, 4]],
  [(x) => both(tf.unstack(x, { num: 2 })), [6], [4, 5, 6, 1, 2, 3]],
  [(x) => tf.gather(x, [2, 0], { batchDims: 1 }), [2], [3, 4]],
  [(x) => tf.gather(x, [[2n], [1n]], { batchDims: -1 }), [2, 1], [3, 5]],
  [(x) => tf.gather(cube(x), [[2], [0]], { axis: 2, batchDims: 1 }), [2, 2, 1], [3, 30, 4, 40]],
  [(x) => x.matmul(x, { adjointB: true }), [2, 2], [14, 32, 32, 77]],
  [
    (x) => tf.imag(tf.matmul(tf.complex(x, x), [[1], [0]], { adjointA: true })),
    [3, 1],
    [-1, -2, -3],
  ],
  [(x) => tf.matvec(x, [1, 0, 2]), [2], [7, 16]],
  [(x) => tf.tensordot(x, x.transpose(), 1), [2, 2], [14, 32, 32, 77]],
  [
    (x) =>
      tf.tensordot(x, x, [
        [0, 1],
        [0, -1],
      ]),
    [],
    [91],
  ],
  [(x) => tf.tensordot(x.at(0), [1, 2], 0), [3, 2], [1, 2, 2, 4, 3, 6]],
  [(x) => tf.diag(x.at(":, 0")), [2, 2], [1, 0, 0, 4]],
  [(x) => tf.diagPart(cube(x)), [2, 2], [1, 20, 4, 50]],
  [(x) => tf.trace(x.transpose()), [], [6]],
  [(x) => tf.repeat(x.at(":, :1"), 2, 1), [2, 2], [1, 1, 4, 4]],
  [(x) => tf.repeat(x.at(":, 0"), 2), [4], [1, 1, 4, 4]],
  [() => tf.repeat([7, 8], [0, 2]), [2], [8, 8]],
  [(x) => tf.add(...tf.meshgrid(x.at(0), [10, 20])), [2, 3], [11, 12, 13, 21, 22, 23]],
  [(x) => tf.meshgrid(x.at(0), [0, 0], { indexing: "ij" })[0], [3, 2], [1, 1, 2, 2, 3, 3]],
  [(x) => tf.tensorScatterNdUpdate(x, [[0, 1]], x.at("1, :1")), [2, 3], [1, 4, 3, 4, 5, 6]],
  [(x) => tf.tensorScatterNdAdd(x, [[0], [0]], x), [2, 3], [6, 9, 12, 4, 5, 6]],
  [(x) => tf.tensorScatterNdSub(x, [[1], [0]], x), [2, 3], [-3, -3, -3, 3, 3, 3]],
  [(x) => tf.saturateCast(x.mul(50), "uint8"), [2, 3], [50, 100, 150, 200, 250, 255]],
  [(x) => tf.logSigmoid(x.at(0).mul(-200)), [3], [-200, -400, -600]],
  [(x) => tf.clipByValue(sparse(x), 0, 8), [3, 3], [0, 0, 0, 0, 0, 0, 5, 7, 8]],
  [(x) => tf.multiply(2, sparse(x.cast("float16"))).at(2), [3], [10, 14, 18]],
];

const MISTAKES: [(x: tf.Tensor) => unknown, RegExp][] = [
  [(x) => x.sum(1, true), /TypeError: reduceSum: expected an options object.*keepdims/],
  [(x) => x.sum({ axis: 1 }, true), /TypeError: reduceSum: too many arguments/],
  [(x) => x.sum(1, { axis: 0 }), /TypeError: reduceSum: unknown option "axis"/],
  [() => tf.constant([1, 2], "int32", [2, 1]), /TypeError: constant: expected an options object/],
  [(x) => x.argmax(int([0, 1])), /ValueError: argmax: axis must have rank 0/],
  [(x) => tf.slice(x, [0, 2], [1, 2]), /ValueError: .*\[2, 3\]/],
  [(x) => tf.slice(x, [0, x.max()], [1, 1]), /InvalidArgumentError: .*6.*\[0, 3\)/],
  [(x) => tf.topK(x, 4), /ValueError: .*(4.*\[2, 3\]|\[2, 3\].*4)/],
  [(x) => tf.split(x, 2, 1), /ValueError: .*3/],
  [(x) => tf.split(x, [1, 1], 1), /ValueError: .*3/],
  [(x) => tf.split(x, [4, -1], 1), /ValueError: split/],
  [(x) => tf.unstack(x, { num: 1 }), /ValueError: .*2/],
  [(x) => tf.gather(x, [0, 3], { batchDims: 1 }), /InvalidArgumentError: .*3.*\[0, 3\)/],
  [(x) => tf.gather(x, [0, 1], { batchDims: 1, axis: 0 }), /ValueError: gather: with batchDims 1/],
  [(x) => x.matmul(x, { adjointB: true, transposeB: true }), /ValueError: matmul: .*not both/],
  [(x) => tf.tensordot(x, x, 1), /ValueError: .*(2.*3|3.*2)/],
  [
    (x) => tf.tensorScatterNdAdd(x, [[0]], [1]),
    /ValueError: tensorScatterNdAdd: .*updates of shape/,
  ],
];

const named = <T extends unknown[]>(rows: T[]) =>
  rows.map((row) => [String(row[0]).replace(/__vi\w+\.|\s+/g, " "), ...row] as const);

describe.each(["eager", "jit on SIMD", "session with unknown sizes"])("%s", (mode) => {
  test.each(named(CASES))("%s", async (_name, op, shape, values) => {
    const result = await MODES[mode](op, [matrix]);
    expect([result.shape, Array.from(result.dataSync(), Number)]).toEqual([shape, values]);
  });

  test.each(named(MISTAKES))("refuses %s", async (_name, op, message) => {
    expect(await failureOf(() => MODES[mode](op, [matrix]))).toMatch(message);
  });
});

test("the gradients match finite differences", () => {
  const ops = [
    (x) => tf.tensorScatterNdUpdate(x, [[0, 1]], x.at("1, :1").square()),
    (x) => tf.tensorScatterNdSub(x, [[0], [0]], x.square()),
    (x) => tf.gather(cube(x), [[2], [0]], { axis: 2, batchDims: 1 }),
    (x) => tf.diag(tf.diagPart(x)),
    (x) => tf.slice(x, [int(1), 1], [1, -1]),
  ];
  for (const op of ops) {
    expect(tf.test.computeGradientError(op, matrix.cast("float64"))).toBeLessThan(1e-8);
  }
});

test("a slice at an offset in a tensor is compiled once", () => {
  let traces = 0;
  const row = tf.jit((i) => (traces++, tf.slice(matrix, [i, 0], [1, -1])));
  expect([row(int(0)).arraySync(), row(int(1)).arraySync(), traces]).toEqual([
    [[1, 2, 3]],
    [[4, 5, 6]],
    1,
  ]);
});

test("an axis that is only fed is refused when the graph is built", async () => {
  const failure = await failureOf(() => inSession((x, axis) => x.argmax(axis), [matrix, int(0)]));
  expect(failure).toMatch(/ValueError: argmax: axis must be known when the graph is built/);
});

test("categorical draws each class as often as its softmax says", () => {
  const logits = tf.log([
    [1, 3, 0],
    [0, 0, 1],
  ]);
  const draws = tf.random.categorical(logits, 4000, { seed: 1 });
  const [mixed, sure] = tf.oneHot(draws, 3).mean(1).arraySync();
  expect([draws.dtype, mixed[2], sure]).toEqual(["int64", 0, [0, 0, 1]]);
  expect(Math.abs(mixed[1] - 0.75)).toBeLessThan(0.03);
});

test("a variable has the scatters as methods", () => {
  const v = new tf.Variable([1, 2, 3]);
  v.scatterMul(new tf.IndexedSlices([5], [2]));
  expect(v.scatterNdSub([[0]], [4]).arraySync()).toEqual([-3, 2, 15]);
  expect(() => v.scatterAdd([0], [1])).toThrow(/take new tf.IndexedSlices\(updates, indices\)/);
});

test("a sparse gradient prints its parts", () => {
  expect(String(new tf.IndexedSlices([5], [2], { denseShape: [4] }))).toMatch(
    /^tf.IndexedSlices\(indices=tf.Tensor\(\[2\].*values=tf.Tensor\(\[5.\].*denseShape=\[4\]\)$/,
  );
});

test("a graph has one global step, whatever the scope", async () => {
  const graph = new tf.Graph();
  const [train, step, init] = graph.asDefault(() => {
    const globalStep = tf.nameScope("inner", () => tf.train.getOrCreateGlobalStep());
    const sgd = new tf.train.GradientDescentOptimizer(1);
    const train = sgd.minimize(new tf.Variable(1).square(), { globalStep });
    return [train, tf.train.getOrCreateGlobalStep(), tf.globalVariablesInitializer()];
  });
  const session = new tf.Session({ graph });
  for (const operation of [init, train, train]) await session.run(operation);
  expect([step.name, (await session.run(step)).item()]).toEqual(["global_step:0", 2n]);
  await expect(session.run(step, { feedDict: 5 })).rejects.toThrow(/run: feedDict holds pairs/);
});
