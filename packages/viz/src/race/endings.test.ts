import * as tf from "@halfstep/engine";
import { expect, test } from "vitest";
import { testViz } from "../../test/harness.ts";
import { stageChart } from "./figure.ts";
import { raceKind } from "./kind.ts";
import { endingOf, lanesOf } from "./lanes.ts";
import { raceScene } from "./scene.ts";
import { dtypeGrids } from "./terrain.ts";
import { gridViewport } from "./viewport.ts";

function endingAfter(x: number[], y = x.map(() => 0)) {
  const position = { x: Float64Array.from(x), y: Float64Array.from(y) };
  const ones = position.x.map(() => 1);
  const run = { optimizer: 0, dtype: "float16", loss: ones, slots: [] };
  return endingOf({ ...run, position, gradient: { x: ones, y: ones } })?.text;
}
const repeat = (values: number[], times: number) => Array(times).fill(values).flat();

test("a run that flips between neighbours has stalled, and one that creeps has not", () => {
  const flipping = "stalls at step 2, between 2 points";
  expect(endingAfter([9, 8, ...repeat([1, 2], 10)])).toBe(flipping);
  expect(endingAfter([9, 8, ...repeat([1, 1, 1, 2], 10)])).toBe(flipping);
  expect(endingAfter(repeat([1, 2], 10), repeat([1, 1, 2, 2], 5))).toMatch(/step 0, .* 4 points/);
  expect(endingAfter([9, ...repeat([1, 2], 10), ...repeat([2], 10)])).toBe("stalls at step 20");
  expect(endingAfter([9, 8, ...repeat([1, 2], 4)])).toBeUndefined();
  expect(endingAfter([1, 2, 3, 4].flatMap((x) => repeat([x], 8)))).toBeUndefined();
});

function raceOn(surface: string, dtypes: string[], options = {}) {
  const { viz, last } = testViz();
  const optimizers = { Momentum: () => new tf.train.MomentumOptimizer(0.005, { momentum: 0.9 }) };
  viz.trajectories(surface, { optimizers, dtypes, ...options });
  return last().read(raceKind);
}

// Every run overflows in the valley, and stays at x = 0 on the saddle.
test.each([
  ["beale", {}],
  ["bowl", {}],
  ["rosenbrock", {}],
  ["saddle", { start: [0, 1] }],
])("on %s, each dtype's grid can be seen on a phone", (surface, options) => {
  const dtypes = ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn"];
  const data = raceOn(surface, dtypes, options);
  for (const dtype of dtypes) {
    const frame = stageChart(gridViewport(lanesOf(data, data.runs), dtype, data.steps), 300);
    const [, points] = dtypeGrids([dtype], frame).shapes;
    expect(String(points.attributes.d).split("M").length, dtype).toBeGreaterThan(20);
  }
});

test("the sign for an ending leaves the legend with the runs that have it", () => {
  const data = raceOn("bowl", ["float64", "float16"], { start: [60_000, 60_000], steps: 5 });
  const namesWith = (hidden: string[]) =>
    raceScene(data, 640, { hidden }).legend.map(({ name }) => name);
  expect(namesWith([])).toContain("NaN or overflow");
  expect(namesWith(["float16"])).not.toContain("NaN or overflow");
});
