import * as tf from "@halfstep/engine";
import { expect, test } from "vitest";
import { testViz } from "../../test/harness.ts";
import { stageChart } from "./figure.ts";
import { raceKind } from "./kind.ts";
import { endingOf, lanesOf } from "./lanes.ts";
import { heightOf, SURFACE_NAMES, SURFACES } from "./surfaces.ts";
import { dtypeGrids } from "./terrain.ts";
import { coarsest, gridViewport } from "./viewport.ts";

const Adam = (rate = 0.05) => new tf.train.AdamOptimizer(rate, { beta2: 0.99, epsilon: 1e-4 });
const SGD = (rate = 0.01) => new tf.train.GradientDescentOptimizer(rate);

test.each(["float32", "float16", "bfloat16"])(
  "a path is the real optimizer's, bit for bit, in %s",
  (dtype) => {
    const { viz, last } = testViz();
    viz.trajectories("beale", { optimizers: { Adam: () => Adam() }, dtypes: [dtype], steps: 37 });
    const [run] = last().read(raceKind).runs;

    const [x, y] = SURFACES.beale.start.map((value) => new tf.Variable(value, { dtype }));
    const adam = Adam();
    const loss = () => SURFACES.beale.loss<tf.Tensor>(x, y);
    for (let step = 0; step < 37; step++) adam.minimize(loss);
    expect([run.position.x[37], run.position.y[37], run.loss[37]]).toEqual([
      x.item(),
      y.item(),
      loss().item(),
    ]);
    expect(run.loss).toHaveLength(38);
    expect(run.gradient.x[37]).toBe(
      tf
        .grad((at: tf.Tensor) => SURFACES.beale.loss<tf.Tensor>(at, y))(x)
        .item(),
    );
    expect(run.slots.map(({ name, y }) => [name, y[37]])).toEqual(
      adam.getSlotNames().map((name) => [name, adam.getSlot(y, name)!.item()]),
    );
  },
);

const STATEFUL: Record<string, (rate: number) => tf.train.Optimizer> = {
  Adam,
  Adagrad: (rate) => new tf.train.AdagradOptimizer(rate),
  RMSProp: (rate) => new tf.train.RMSPropOptimizer(rate),
  "master weights": (rate) => new tf.train.AdamOptimizer(rate, { masterWeights: true }),
  Kahan: (rate) => new tf.train.GradientDescentOptimizer(rate / 20, { kahan: true }),
  "stochastic rounding": (rate) =>
    new tf.train.GradientDescentOptimizer(rate / 20, { rounding: "stochastic", seed: 1 }),
  "a dynamic loss scale": (rate) => new tf.train.LossScaleOptimizer(Adam(rate)),
};

test.each(Object.entries(STATEFUL))(
  "a dragged start and rate give what a new cell would, with no state left over: %s",
  async (_, make) => {
    const { viz, last } = testViz();
    const options = { dtypes: ["float32", "float16"], steps: 60 };
    viz.trajectories("himmelblau", {
      ...options,
      optimizers: { it: () => make(0.2) },
      start: [1, -2],
    });
    const expected = last().read(raceKind);
    viz.trajectories("himmelblau", { ...options, optimizers: { it: () => make(0.05) } });
    await last().query({ race: { start: [1e9, 1e9], rates: [5] } });
    const rates = [expected.optimizers[0].learningRate];
    expect(await last().query({ race: { start: [1, -2], rates } })).toEqual(expected.runs);
  },
);

test("float16 is marked where it sticks, and a close-up shows the grid that it is stuck on", () => {
  const { viz, last } = testViz();
  viz.trajectories("bowl", {
    optimizers: { SGD: () => SGD() },
    dtypes: ["float32", "float16"],
    steps: 600,
  });
  const data = last().read(raceKind);
  const lanes = lanesOf(data, data.runs);
  expect(lanes.map(({ ending }) => ending?.kind)).toEqual([undefined, "stall"]);
  const {
    position: { x },
    ending,
  } = lanes[1];
  expect(x[ending!.step]).toBe(x[600]);
  expect(x[ending!.step - 1]).not.toBe(x[600]);
  expect(last().text).toContain(`SGD in float16: stalls at step ${ending!.step}`);

  const gridsIn = (viewport: any) =>
    dtypeGrids(["float32", "float16"], stageChart(viewport, 640)).legend.map(({ name }) => name);
  expect(gridsIn(data)).toEqual([]);
  expect(gridsIn(gridViewport(lanes, coarsest(lanes, 600)!.dtype, 600))).toEqual([
    "values of float16",
  ]);
});

test("the step at which a run breaks is marked", () => {
  const { viz, last } = testViz();
  const optimizers = { Adam: () => new tf.train.AdamOptimizer(0.01) };
  viz.trajectories("saddle", { optimizers, dtypes: ["float16"], start: [1, 0] });
  expect(endingOf(last().read(raceKind).runs[0])).toEqual({
    kind: "nan",
    step: 1,
    text: "turns NaN at step 1",
  });
});

test.each(SURFACE_NAMES)(
  "the usual optimizers all descend %s, whose minima are where it says",
  (name) => {
    const { viz, last } = testViz();
    viz.trajectories(name);
    for (const { loss } of last().read(raceKind).runs) expect(loss[500]).toBeLessThan(loss[0] / 10);
    for (const [x, y] of SURFACES[name].minima)
      expect(heightOf(SURFACES[name])(x, y)).toBeCloseTo(0, 8);
  },
);

test("the user's own loss is sampled for contours, at any zoom", async () => {
  const { viz, last } = testViz();
  const target = tf.constant([1, 2]);
  viz.trajectories((x, y) => tf.stack([x, y]).sub(target).square(), {
    optimizers: { SGD: () => SGD(0.1) },
    xDomain: [0, 3],
    yDomain: [0, 4],
  });
  const { field, runs } = last().read(raceKind);
  expect([field!.values[0], field!.values.at(-1)]).toEqual([5, 8]);
  expect(runs[0].position.y[500]).toBeCloseTo(2);
  expect((await last().query({ field: { xDomain: [1, 2], yDomain: [1, 2] } })).values[0]).toBe(0);
});

test("mistakes are named", () => {
  const { viz } = testViz();
  const shared = SGD();
  expect(() => viz.trajectories("hill")).toThrow(/"hill".*rosenbrock/);
  expect(() => viz.trajectories("bowl", { optimizers: { shared } as any })).toThrow(/\(\) => new/);
  expect(() =>
    viz.trajectories("bowl", { optimizers: { a: () => shared, b: () => shared } }),
  ).toThrow(/new optimizer/);
  expect(() => viz.trajectories("bowl", { dtypes: ["int32"] })).toThrow(/float dtype/);
  expect(() => viz.trajectories((() => 1) as any)).toThrow(/must return a tensor/);
});
