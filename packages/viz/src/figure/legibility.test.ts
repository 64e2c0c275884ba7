// What holds for every figure that has lines, bars or axes.
import * as tf from "@halfstep/engine";
import { expect, test } from "vitest";
import { testViz } from "../../test/harness.ts";
import { plotFigure } from "../plot/figure.ts";
import { plotKind } from "../plot/kind.ts";
import { opsFigure } from "../precision/figure.ts";
import { precisionKind } from "../precision/kind.ts";
import { lossFigure, stageChart, stageFigure } from "../race/figure.ts";
import { raceKind } from "../race/kind.ts";
import { lanesOf } from "../race/lanes.ts";
import { tensorFigure } from "../tensor/figure.ts";
import { tensorKind } from "../tensor/kind.ts";
import { firstScene } from "../tensor/scene.ts";
import { dtypeColor, PAPER } from "./colors.ts";
import type { Shape } from "./svg.ts";

const PHONE = 300;

const flatten = (shapes: Shape["children"]): Shape[] =>
  shapes.flatMap((each) => (typeof each === "string" ? [] : [each, ...flatten(each.children)]));
const textsOf = ({ shapes }: { shapes: Shape[] }) =>
  flatten(shapes).flatMap(({ tag, children }) => (tag === "text" ? [children[0] as string] : []));
const linesOf = ({ shapes }: { shapes: Shape[] }, dtype: string) =>
  flatten(shapes)
    .map(({ attributes }) => attributes as Record<string, any>)
    .filter(({ stroke, d }) => stroke === dtypeColor(dtype) && /^M.*L/.test(d));

const { viz, last } = testViz();
function plotOf(...args: [any, any?]) {
  viz.plot(...args);
  return plotFigure(last().read(plotKind), PHONE);
}

/** The path's commands: M starts a line, and L goes on with it. */
const movesOf = (x: number[], options = {}) =>
  linesOf(plotOf({ x, float16: x.map((_, at) => at) }, options), "float16")[0].d.replace(
    /[^ML]/g,
    "",
  );

test("a line starts afresh where x goes back, and a path does not", () => {
  expect(movesOf([0, 1, 2, 0, 1, 2])).toBe("MLLMLL");
  expect(movesOf([0, 1, 1, 2])).toBe("MLLL");
  expect(movesOf([3, 2, 1, 3, 2, 1])).toBe("MLLMLL");
  expect(movesOf([0, 1, 2, 0, 1, 2], { mark: "path" })).toBe("MLLLLL");
  const twice = Array.from({ length: 500_000 }, (_, at) => at % 250_000);
  expect(movesOf(twice)).toMatch(/^ML+ML+$/);
});

test("a recorded run that begins again is not joined to its first pass in either plot", () => {
  const paths = viz.trajectories.record();
  for (const [step, x] of [
    [0, 0],
    [1, 1],
    [2, 3],
    [0, 5],
    [1, 4],
    [2, 2],
  ]) {
    paths.add("float16", step, [tf.constant([x, x * x])]);
  }
  const drawn = [...last().svg.matchAll(/d="(M[^"]*h0L[^"]*)"/g)];
  expect(drawn.map(([, d]) => d.replace(/[^ML]/g, ""))).toEqual(["MLLMLL", "MLLMLL"]);
});

const DTYPES = ["float64", "float32", "float16", "bfloat16"];

/** The topmost lines must be opaque stretches on a blank ground, as many for each dtype. */
function expectTurns({ shapes }: { shapes: Shape[] }) {
  const paths = flatten(shapes)
    .map(({ attributes }) => attributes as Record<string, any>)
    .filter(({ d, fill }) => fill === "none" && /^M.*L/.test(d));
  const blank = paths.findLastIndex(({ stroke }) => stroke === PAPER);
  const turns = paths.slice(blank + 1, blank + 1 + DTYPES.length);
  expect(turns.map(({ stroke }) => stroke)).toEqual(DTYPES.map(dtypeColor));
  expect(turns.map(({ d }) => d).join("")).toBe(paths[blank].d);
  expect(turns.filter(({ opacity }) => opacity !== undefined)).toEqual([]);
  const counts = turns.map(({ d }) => d.split("M").length);
  expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
}

test.each([3, 20, 5000])("lines of %i points that coincide take turns", (length) => {
  const y = Array.from({ length }, (_, at) => Math.sin(at));
  const series = Object.fromEntries(DTYPES.map((dtype) => [dtype, y]));
  expectTurns(plotOf(series));
  const dots = flatten(plotOf(series, { mark: "points" }).shapes);
  expect(dots.filter(({ attributes }) => attributes.opacity !== undefined)).toEqual([]);
});

test("a line that crosses another, or runs through its noise, is left whole", () => {
  for (const other of [[1, -1], Array.from({ length: 5000 }, (_, at) => Math.sin(at))]) {
    const figure = plotOf({ float32: other, float16: { x: [0, other.length], y: [0, 0] } });
    expect([...linesOf(figure, "float32"), ...linesOf(figure, "float16")]).toHaveLength(2);
  }
});

test("the paths of a race take turns too, and its few steps get whole ticks", () => {
  const optimizers = { SGD: () => new tf.train.GradientDescentOptimizer(0.02) };
  viz.trajectories("bowl", { optimizers, dtypes: DTYPES, steps: 2 });
  const data = last().read(raceKind);
  const lanes = lanesOf(data, data.runs);
  const frame = stageChart(data, 640);
  expectTurns(stageFigure({ frame, lanes, start: data.start, step: 2 }, 640));
  expect(textsOf(lossFigure(lanes, 2, 640)).slice(-4)).toEqual(["0", "1", "2", "step"]);
});

test.each([
  [{ y: [1, 2, NaN] }, {}],
  [{ y: [0, 1, 2] }, { xDomain: [0, 2], yDomain: [0, 2] }],
  [
    { x: [1, 2, 3], y: [1, 2, 3] },
    { xScale: "log", yScale: "log" },
  ],
])("the whole numbers of %j get whole ticks with %j", (series, options) => {
  const ticks = textsOf(plotOf(series, options)).filter((text) => /\d/.test(text));
  expect(ticks.length).toBeGreaterThan(3);
  expect(ticks.filter((text) => text.includes("."))).toEqual([]);
});

function histogramOf(tensor: tf.Tensor) {
  viz.tensor(tensor, { as: "histogram" });
  const figure = tensorFigure(firstScene(last().read(tensorKind)), 640);
  const bars = Array.from({ length: figure.probe!.columns }, (_, at) => {
    const { heading, lines } = figure.probe!.read([at, 0])!;
    return `${heading}: ${lines[0].value}`;
  });
  return { bars, fractions: textsOf(figure).filter((text) => text.includes(".")) };
}

test.each(["int32", "int64", "float16"])("whole numbers in %s get whole bins", (dtype) => {
  expect(histogramOf(tf.constant([-1, 1, 1]).cast(dtype))).toEqual({
    bars: ["-1: 1", "0: 0", "1: 2"],
    fractions: [],
  });
  expect(histogramOf(tf.constant([7]).cast(dtype))).toEqual({ bars: ["7: 1"], fractions: [] });
  // Each number comes as often as any other, so the bars are level. The second is too large to store.
  for (const copies of [1, 100]) {
    const { bars } = histogramOf(tf.tile(tf.range(0, 100), [copies]).cast(dtype));
    expect(bars[1]).toBe(`2 to 3: ${2 * copies}`);
    expect(new Set(bars.map((bar) => bar.split(": ")[1])).size).toBe(1);
  }
});

test("on a phone, an axis keeps its title and an op its name", async () => {
  const xLabel = "second principal axis (12.5% of the variance)";
  expect(textsOf(plotOf([0.000123, 0.000456], { xLabel }))).toContain(xLabel);

  await viz.precision((dtype) =>
    tf.nn.sparseSoftmaxCrossEntropyWithLogits([1], tf.constant([[0.1, 0.7]], dtype)),
  );
  const data = last().read(precisionKind);
  const texts = textsOf(opsFigure(data, [...data.ops.keys()], PHONE));
  expect(texts).toContainEqual(expect.stringMatching(/^sparseSoftmaxCrossEntropyWithLogits\b/));
  expect(texts).toContain("relative error against float64");
});

test("dense dots that coincide take turns, and bands that overlap do not mix", () => {
  const y = Array.from({ length: 900 }, (_, at) => Math.exp(-at / 300));
  const band = { y, low: y.map((value) => value - 1), high: y.map((value) => value + 1) };
  const { shapes } = plotOf({ float32: band, float16: band }, { mark: "points" });
  const paths = flatten(shapes).map(({ attributes }) => attributes as Record<string, any>);
  const [lower, upper] = paths.filter(({ d }) => d?.endsWith("h0")).map(({ d }) => d.split("h0"));
  expect(Math.min(lower.length, upper.length)).toBeGreaterThan(100);
  expect(lower.filter((dot: string) => dot && upper.includes(dot))).toEqual([]);
  const areas = paths.filter(({ d, fill }) => d?.endsWith("Z") && fill !== "none");
  expect(areas.map(Object.keys)).toEqual(Array(2).fill(["d", "fill"]));
});

test("an axis too narrow for its ticks to differ counts from an origin", () => {
  const { axes } = stageChart(
    { xDomain: [-2 - 4e-15, -2 + 4e-15], yDomain: [1 - 2e-15, 1 + 2e-15] },
    PHONE,
  );
  const texts = textsOf({ shapes: axes });
  expect(texts).toEqual(expect.arrayContaining(["↑ y − 1", "x + 2", "−1e-15", "0", "1e-15"]));
});
