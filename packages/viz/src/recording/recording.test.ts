import * as tf from "@halfstep/engine";
import { expect, test } from "vitest";
import { testViz } from "../../test/harness.ts";
import { projectionFigure, recordingKind } from "./kind.ts";

test("runs that lie in a plane keep their distances in the projection", () => {
  const { viz, last } = testViz();
  const recorder = viz.trajectories.record();
  for (let step = 0; step <= 10; step++) {
    recorder.add("a", step, { w: tf.constant([3 * step, 0, 7]), b: tf.constant(0) });
    recorder.add("b", step, { w: tf.constant([0, 0, 7]), b: tf.constant(4 * step) });
  }
  const {
    runs: [a, b],
    explained,
  } = last().read(recordingKind);
  expect([a.x[0], a.y[0]]).toEqual([0, 0]);
  expect(Math.hypot(a.x[10] - b.x[10], a.y[10] - b.y[10])).toBeCloseTo(50, 4);
  expect(explained[0] + explained[1]).toBeCloseTo(1);
  expect(a.tracks[0]).toMatchObject({ variable: "w", measure: "distance from the start" });
  expect(a.tracks[0].values[10]).toBe(30);
});

test("a large model's distances are kept roughly, and a NaN spoils no other run", () => {
  const { viz, last } = testViz();
  const recorder = viz.trajectories.record();
  const w = new tf.Variable(tf.zeros([10_000]));
  recorder.add("good", 0, [w]);
  recorder.add("bad", 0, [w.div(0)]);
  w.assignAdd(1);
  recorder.add("good", 1, [w]);
  const [good, bad] = last().read(recordingKind).runs;
  expect(Math.abs(good.x[1])).toBeGreaterThan(85);
  expect(Math.abs(good.x[1])).toBeLessThan(115);
  expect(bad.x[0]).toBeNaN();
});

test("a long run is thinned evenly, and keeps its first and last steps", () => {
  const { viz, last } = testViz();
  const recorder = viz.trajectories.record();
  for (let step = 0; step < 1234; step++) recorder.add("a", step, [tf.constant(step)]);
  const steps = [...last().read(recordingKind).runs[0].steps];
  expect(steps).toEqual([...Array.from({ length: 155 }, (_, at) => 8 * at), 1233]);
  expect(() => recorder.add("b", 0, [tf.zeros([2])])).toThrow(/\[2\].*first run/);
  expect(() => recorder.add("b", 0, {})).toThrow(/float variables/);
});

test("the start is in the projection, however far from it the runs are", () => {
  const [steps, x, y] = [
    [0, 1],
    [5, 6],
    [-8, -9],
  ].map((list) => Float64Array.from(list));
  const runs = [{ name: "far", steps, x, y, tracks: [] }];
  const { frame }: any = projectionFigure({ title: "", explained: [1, 0], runs }, 640);
  expect(frame.x.domain()[0]).toBeLessThan(0);
  expect(frame.y.domain()[1]).toBeGreaterThan(0);
});
