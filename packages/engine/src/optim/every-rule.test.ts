// What the driver promises for every rule, a user's included.
import { describe, expect, test } from "vitest";
import { onSimd } from "../../test/modes.ts";
import {
  EVERY_OPTIMIZER,
  makeOptimizer,
  slotsOf,
  stateOf,
  TOUCH_ALL_ROWS,
  TRAINERS,
} from "../../test/optimizers.ts";
import * as tf from "../index.ts";

const START = [
  [1, -0.5],
  [0.25, 2],
  [-1.5, 0.75],
];
const GRADIENT = [
  [0.5, -0.25],
  [0.125, 0.75],
  [-0.5, 0.375],
];

function stepped(name, dtype, options = {}, gradient = (): any => tf.constant(GRADIENT, dtype)) {
  const [w, optimizer] = [new tf.Variable(START, dtype), makeOptimizer(name, 0.125, options)];
  for (let i = 0; i < 3; i++) optimizer.applyGradients([[gradient(), w]]);
  return { w, optimizer };
}

describe.each(EVERY_OPTIMIZER)("%s", (name) => {
  test("with every remedy, all modes and both CPU back ends give the same bits", async () => {
    const options = { rounding: "stochastic", seed: 5, kahan: true, slotDtype: "float32" };
    const build = () => {
      const w = new tf.Variable(START, "bfloat16");
      const optimizer = new tf.train.LossScaleOptimizer(
        makeOptimizer(name, tf.train.cosineDecay(0.1, 5), options),
      );
      return { w, step: () => optimizer.minimize(() => tf.gather(w, [2, 0, 2]).square()) };
    };
    const results = [];
    for (const start of Object.values(TRAINERS)) {
      const { w, step, read } = await start(build);
      for (let i = 0; i < 3; i++) await step();
      results.push((await read(w)).arraySync());
    }
    const { w, step } = build();
    for (let i = 0; i < 3; i++) onSimd(step);
    expect(w.arraySync()).not.toEqual(START);
    expect(results).toEqual([w.arraySync(), w.arraySync(), w.arraySync()]);
  });

  test("a sparse gradient acts as the dense one on the rows that it may change", () => {
    const rows = () => new tf.IndexedSlices(tf.constant(GRADIENT, "float16"), [2, 0, 2]);
    const summed = () => tf.unsortedSegmentSum(rows().values, rows().indices, 3);
    const [sparse, dense] = [rows, summed].map((gradient) =>
      stepped(name, "float16", {}, gradient),
    );
    const pick = ({ w, optimizer }, row) =>
      [w, ...Object.values(slotsOf(optimizer, w))].map((x) => x.arraySync()[row]);
    for (const row of [0, 2]) expect(pick(sparse, row)).toEqual(pick(dense, row));
    if (TOUCH_ALL_ROWS.includes(name)) expect(pick(sparse, 1)).toEqual(pick(dense, 1));
    else expect(sparse.w.arraySync()[1]).toEqual(START[1]);
  });

  test("a scalar and an empty variable can be trained", () => {
    const [scalar, empty] = [new tf.Variable(1), new tf.Variable(tf.zeros([0, 2]))];
    makeOptimizer(name, 0.125).minimize(() => scalar.add(empty.sum()));
    expect(scalar.item()).toBeLessThan(1);
  });

  test("master weights take float32's steps, bit for bit", () => {
    const [mixed, wide] = [
      stepped(name, "bfloat16", { masterWeights: true }),
      stepped(name, "float32"),
    ];
    const { master, ...slots } = slotsOf(mixed.optimizer, mixed.w);
    expect(master.arraySync()).toEqual(wide.w.arraySync());
    expect(mixed.w.arraySync()).toEqual(wide.w.cast("bfloat16").arraySync());
    expect(Object.entries(slots).map(([key, x]) => [key, x.arraySync()])).toEqual(
      stateOf(wide.optimizer, wide.w).slots,
    );
  });

  test("it runs in fp8 and in a custom format, and keeps to that dtype", () => {
    const fine = tf.floatFormat({ exponentBits: 6, mantissaBits: 14 });
    const expected = stepped(name, "float64").w;
    const distance = ({ w }) => tf.abs(w.cast("float64").sub(expected)).max().item();
    expect(distance(stepped(name, fine))).toBeLessThan(2e-3);
    const coarse = stepped(name, "float8_e4m3fn", { masterWeights: true });
    expect(coarse.w.dtype).toBe("float8_e4m3fn");
    expect(distance(coarse)).toBeLessThanOrEqual(0.125);
  });

  test("a skipped step changes no weight, slot or count", () => {
    const { w, optimizer } = stepped(name, "float16", { masterWeights: true, kahan: true });
    const [before, globalStep] = [stateOf(optimizer, w), new tf.Variable(7n)];
    const shared = () => Object.values(optimizer.sharedState(undefined)).map((x) => x.item());
    const sharedBefore = shared();
    const bad = new tf.IndexedSlices(tf.constant([[1, Infinity]], "float16"), [1]);
    new tf.train.LossScaleOptimizer(optimizer).applyGradients([[bad, w]], { globalStep });
    expect([stateOf(optimizer, w), shared(), globalStep.item()]).toEqual([
      before,
      sharedBefore,
      7n,
    ]);
  });
});
