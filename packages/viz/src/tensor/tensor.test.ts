import * as tf from "@halfstep/engine";
import { expect, test } from "vitest";
import { testViz } from "../../test/harness.ts";
import { VIEW_MIME_TYPE } from "../mime.ts";
import { tensorFigure } from "./figure.ts";
import { tensorKind } from "./kind.ts";
import { firstRegion } from "./region.ts";
import { firstScene, localSample, readElement } from "./scene.ts";

const counting = (shape: number[]) =>
  tf.constant(
    new Float32Array(shape.reduce((a, b) => a * b)).map((_, at) => at),
    { shape },
  );

test("a cell's last value gets the view if it is a tensor with values", async () => {
  const { viz, bundleOf } = testViz();
  const tensor = tf.constant([1, 2], "float16");
  expect(await bundleOf(tensor)).toMatchObject({
    [VIEW_MIME_TYPE]: { kind: "tensor", version: 1, dtype: "float16", values: [1, 2] },
    "text/plain": String(tensor),
    "image/svg+xml": expect.stringContaining("<image"),
  });
  expect(await bundleOf(new tf.Graph().asDefault(() => tf.constant(1)))).toBeUndefined();
  expect(await bundleOf([1])).toBeUndefined();
  expect(await bundleOf(viz.plot([1]))).toBeNull();
});

test("a reading gives the index, the exact value and the bits, and special values are marked", () => {
  const { viz, last } = testViz();
  viz.tensor(
    tf.constant(
      [
        [1, NaN, 1e-6],
        [Infinity, 0.1, -Infinity],
      ],
      "float16",
    ),
  );
  const { probe, legend } = tensorFigure(firstScene(last().read(tensorKind)), 600);
  const { heading, lines, at } = probe!.read([1, 1])!;
  expect([heading, ...lines.map(({ value }) => value)]).toEqual([
    "[1, 1]",
    "0.1",
    "0.0999755859375",
    "0 01011 1001100110",
  ]);
  expect(probe!.locate(at)).toEqual([1, 1]);
  expect(legend.map(({ name }) => name)).toEqual(["NaN", "+Infinity", "−Infinity", "subnormal"]);
  expect(last().text).toContain("1 NaN · 2 infinite · 1 subnormal");
});

test("any two axes can be picked, at any index of the others", () => {
  const { viz, last } = testViz();
  viz.tensor(counting([2, 3, 4]));
  const region = {
    mode: "heatmap" as const,
    axes: [2, 0] as [number, number],
    start: [0, 1, 0],
    zoom: 1,
  };
  expect([...localSample(last().read(tensorKind), region)!.values]).toEqual([
    4, 16, 5, 17, 6, 18, 7, 19,
  ]);
});

test("of a large tensor only what is seen leaves the kernel, and a lone NaN or outlier is seen", async () => {
  const { viz, last } = testViz();
  const values = new Float32Array(1000 * 1500).fill(0.5);
  [values[777 * 1500 + 1234], values[3 * 1500 + 1499]] = [NaN, -40];
  const variable = new tf.Variable(tf.constant(values, { shape: [1000, 1500] }));
  viz.tensor(variable);
  variable.assignAdd(1);
  expect(JSON.stringify(last().stored).length).toBeLessThan(150_000);
  const scene = firstScene(last().read(tensorKind));
  const where = (test: (value: number) => boolean) =>
    readElement(scene, scene.shown.values.findIndex(test)).heading;
  expect([where(Number.isNaN), where((value) => value < 0)]).toEqual(["[777, 1234]", "[3, 1499]"]);
  expect(scene.summary).toMatchObject({ min: -40, max: 0.5, nan: 1 });

  const corner = await last().query({ ...firstRegion([1000, 1500], "values"), start: [777, 1233] });
  expect(corner.values).toHaveLength(120);
  expect([...corner.values.subarray(0, 3)]).toEqual([0.5, NaN, 0.5]);
});

test("a histogram counts every finite value, and gives labels a bin each", () => {
  const { viz, last } = testViz();
  viz.tensor(tf.constant([0, 2, 2, 3], "int32"), { as: "histogram" });
  expect(firstScene(last().read(tensorKind)).summary).toMatchObject({
    bins: [1, 0, 2, 1],
    mean: expect.closeTo(1.75),
  });
  viz.tensor(tf.constant([-1.7e308, 1.7e308, NaN], "float64"), { as: "histogram" });
  const { bins, mean } = firstScene(last().read(tensorKind)).summary;
  expect([bins[0], bins.at(-1), mean]).toEqual([1, 1, 0]);
});

test("a batch of images is shown as images, and a pixel knows its index", async () => {
  const { viz, last } = testViz();
  viz.tensor(counting([100, 10, 12, 3]));
  expect(last().svg.match(/<image/g)).toHaveLength(24);
  const { probe } = tensorFigure(firstScene(last().read(tensorKind)), 640);
  expect(probe!.read([12 + 5, 2])!.heading).toBe("[1, 2, 5, 0]");
  const page = await last().query({ ...firstRegion([100, 10, 12, 3], "images"), start: [50] });
  expect(page.values[0]).toBe(50 * 360);
  expect(() => viz.tensor(tf.zeros([3, 5]), { as: "images" })).toThrow(/shape \[3, 5\]/);
});

test.each([
  ["int64", [2n ** 62n + 1n], "4611686018427387905"],
  ["bool", [true], "true"],
  ["string", ["<b>"], '"<b>"'],
  ["complex64", [{ re: 1, im: -2 }], "1.-2.j"],
])("%s is spelled exactly", (dtype, values, text) => {
  const { viz, last } = testViz();
  viz.tensor(tf.constant(values, dtype));
  expect(readElement(firstScene(last().read(tensorKind)), 0).lines[0].value).toBe(text);
});
