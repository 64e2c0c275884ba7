import { describe, expect, test } from "vitest";
import { MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

describe.each(Object.entries(MODES))("%s", (_mode, run) => {
  test("minimize returns the loss from before the step", async () => {
    const w = new tf.Variable([1, 2]);
    const optimizer = new tf.train.MomentumOptimizer(0.25, { momentum: 0.5 });
    const step = (x) => optimizer.minimize(() => w.mul(x).sum());
    expect((await run(step, [tf.constant([4, 8])])).item()).toBe(20);
    expect((await run(step, [tf.constant([4, 8])])).item()).toBe(0);
    expect(w.arraySync()).toEqual([-1.5, -3]);
    expect(optimizer.getSlot(w, "momentum").arraySync()).toEqual([6, 12]);
  });
});

test("Adam trains a graph's variables", async () => {
  const graph = new tf.Graph();
  const { w, step, init } = graph.asDefault(() => {
    const w = new tf.Variable([1, 2]);
    const step = new tf.train.AdamOptimizer(0.5).minimize(w.square());
    return { w, step, init: tf.globalVariablesInitializer() };
  });
  const session = new tf.Session({ graph });
  await session.run(init);
  await session.run(step);
  expect((await session.run(w)).arraySync()).toEqual([expect.closeTo(0.5), expect.closeTo(1.5)]);
});
