import * as tf from "@halfstep/engine";
import { expect, test } from "vitest";
import { testViz } from "../../test/harness.ts";
import { stageChart } from "./figure.ts";
import { raceKind } from "./kind.ts";
import { endingOf, lanesOf } from "./lanes.ts";
import { dtypeGrids } from "./terrain.ts";
import { closeUp, gridLanes } from "./viewport.ts";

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

test.each(["beale", "bowl"])("on %s, each dtype's grid can be seen on a phone", (surface) => {
  const { viz, last } = testViz();
  const dtypes = ["float32", "float16", "bfloat16", "float8_e4m3fn"];
  const optimizers = { Momentum: () => new tf.train.MomentumOptimizer(0.005, { momentum: 0.9 }) };
  viz.trajectories(surface, { optimizers, dtypes });
  const data = last().read(raceKind);
  const offered = gridLanes(lanesOf(data, data.runs), data.steps);
  expect(offered.map(({ dtype }) => dtype)).toEqual(dtypes);
  for (const lane of offered) {
    const frame = stageChart(closeUp(lane, data.steps, data), 300);
    const [, points] = dtypeGrids([lane.dtype], frame).shapes;
    expect(String(points.attributes.d).split("M").length, lane.dtype).toBeGreaterThan(20);
  }
});
