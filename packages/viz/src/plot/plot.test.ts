import * as tf from "@halfstep/engine";
import { afterEach, expect, test, vi } from "vitest";
import { testViz } from "../../test/harness.ts";
import { dtypeColor } from "../figure/colors.ts";
import { pathOf } from "../figure/svg.ts";
import { VIEW_MIME_TYPE } from "../mime.ts";
import { plotFigure } from "./figure.ts";
import { plotKind } from "./kind.ts";

afterEach(() => vi.useRealTimers());

test("a synchronous loop is drawn as it goes, a few times a second, and whole at the end", () => {
  const { viz, updates, last } = testViz();
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  const plot = viz.plot();
  for (; now < 1000; now++) plot.add("loss", now, 1 / (1 + now));
  clock.mockRestore();
  expect(updates.length).toBeGreaterThan(5);
  expect(updates.length).toBeLessThan(20);
  expect(updates[1]["text/plain"]).toContain("81 points");
  expect(last().read(plotKind).series[0].y).toHaveLength(1000);
  expect(last().svg).toMatch(/^<svg xmlns/);
});

test("points added after the cell has ended still arrive", () => {
  vi.useFakeTimers();
  const { viz, updates, flush } = testViz();
  const plot = viz.plot();
  flush();
  plot.add("a", 1);
  plot.add("a", 2);
  vi.runAllTimers();
  expect(updates.at(-1)[VIEW_MIME_TYPE].series[0].y).toEqual([1, 2]);
});

test("it takes lists, tensors, a shared x and pairs, and keeps NaN, Infinity and -0", () => {
  const { viz, last } = testViz();
  const seriesOf = () =>
    last()
      .read(plotKind)
      .series.map(({ name, x, y }) => [name, [...x], [...y]]);
  viz.plot([NaN, -Infinity, -0], { yLabel: "odd" });
  expect(seriesOf()).toEqual([["odd", [0, 1, 2], [NaN, -Infinity, -0]]]);
  viz.plot({ x: [1, 2], a: tf.constant([3, 4], "float16"), b: { x: [5], y: [tf.constant(6)] } });
  expect(seriesOf()).toEqual([
    ["a", [1, 2], [3, 4]],
    ["b", [5], [6]],
  ]);
});

test("a series that names a dtype has its colour, and a dash tells two of one dtype apart", () => {
  const { viz, last } = testViz();
  viz.plot({ float16: [1], bfloat16: [1], "bfloat16 with Kahan": [1], other: [1] });
  const { legend } = plotFigure(last().read(plotKind), 600);
  expect(legend.slice(0, 3).map(({ color }) => color)).toEqual(
    ["float16", "bfloat16", "bfloat16"].map(dtypeColor),
  );
  expect(legend[1].dash).not.toBe(legend[2].dash);
});

test.each(["line", "points"] as const)(
  "100,000 %s keep a lone spike, in a small picture",
  (mark) => {
    const { viz, last } = testViz();
    const y = Array.from({ length: 100_000 }, (_, at) => (at === 54_321 ? 9 : Math.sin(at / 999)));
    viz.plot(y, { mark });
    const data = last().read(plotKind);
    const { frame, probe } = plotFigure(data, 640);
    const cell = probe!.locate([frame.x(54_321), frame.y(9)])!;
    expect(probe!.read(cell)!.lines[0].value).toBe("9");
    const heights = [...last().svg.matchAll(/[ML][\d.]+ ([\d.]+)/g)].map(([, top]) => Number(top));
    expect(heights.some((top) => Math.abs(top - frame.y(9)) <= 0.5)).toBe(true);
    expect(last().svg.length).toBeLessThan(60_000);
    expect(plotKind.sheet(data)).toHaveLength(100_001);
  },
);

test("what a log axis cannot show is marked, and the text says where it began", () => {
  const { viz, last } = testViz();
  viz.plot({ loss: [1, 0.1, 0, 0.1, NaN, NaN] }, { xLabel: "step", yScale: "log" });
  const names = plotFigure(last().read(plotKind), 600).legend.map(({ name }) => name);
  expect(names).toEqual(["loss", "NaN", "below the axis"]);
  expect(last().text).toContain("first NaN at step 4");
});

test("mistakes are named, and add nothing", () => {
  const { viz, last } = testViz();
  expect(() => viz.plot({ ylabel: "a" } as any)).toThrow(/no option "ylabel".*yLabel/);
  expect(() => viz.plot([1], { yScale: "ln" as any })).toThrow(/yScale.*"ln"/);
  expect(() => viz.plot([1], { yScale: "log", yDomain: [0, 1] })).toThrow(/above 0/);
  expect(() => viz.plot(tf.zeros([2, 3]))).toThrow(/one axis.*\[2, 3\]/);
  expect(() => viz.plot(Promise.resolve([1]) as any)).toThrow(/await/);
  const plot = viz.plot();
  expect(() => plot.add("a", [1, 2], [1])).toThrow(/2 x values and 1 y/);
  expect(() => plot.add("a", 1, undefined as any)).toThrow(/must be a number/);
  expect(() => (plot as any).add(1, 2)).toThrow(/named by a string/);
  expect(last().stored.series).toEqual([]);
});

test("a point between gaps gets a marker, as it has no line", () => {
  const { viz, last } = testViz();
  const marksOf = (values: number[]) => {
    viz.plot({ float16: values }, { yDomain: [0, 4] });
    return last().svg.split(dtypeColor("float16").match(/#\w+/)![0]).length;
  };
  expect(marksOf([1, 2, NaN, 3, NaN]) - marksOf([1, 2, NaN, 3, 3, NaN])).toBe(1);
});

test("low and high are a band, which the axis covers and the pointer reads", () => {
  const { viz, last } = testViz();
  const plot = viz.plot({ float16: { y: [1, 2], low: [0, -8], high: tf.constant([3, 9]) } });
  plot.add("float16", 5);
  plot.add("float16", { x: 7, y: 1, low: 0.5, high: 1.5 });
  const data = last().read(plotKind);
  expect([...data.series[0].low!]).toEqual([0, -8, NaN, 0.5]);
  expect(plotKind.sheet(data).slice(0, 3)).toEqual([
    ["series", "x", "y", "low", "high"],
    ["float16", 0, 1, 0, 3],
    ["float16", 1, 2, -8, 9],
  ]);
  expect(last().text).toContain("a band within -8 to 9");
  const { frame, probe, legend } = plotFigure(data, 640);
  expect(frame.y.domain()).toEqual([-10, 10]);
  expect(probe!.read([1, 0])!.lines[0].value).toBe("2 (-8 to 9)");
  expect(legend.map(({ name }) => name)).toContain("low to high");
  const corners = [
    [0, 3],
    [1, 9],
    [1, -8],
    [0, 0],
  ].map(([x, y]) => [frame.x(x), frame.y(y)] as const);
  expect(last().svg).toContain(`d="${pathOf(corners)}Z`);
});

test("a thinned band keeps its widest point", () => {
  const { viz, last } = testViz();
  const y = new Float32Array(500_000);
  viz.plot({ a: { y, low: y.with(123_457, -5), high: y } });
  const { low, total } = last().read(plotKind).series[0];
  expect(low!.length).toBeLessThan(total!);
  expect(low).toContain(-5);
  expect(last().svg.length).toBeLessThan(60_000);
});
