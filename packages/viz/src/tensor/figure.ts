import { max, range } from "d3-array";
import { chart, domainOf, notice } from "../figure/axes.ts";
import { dtypeColor, INK, WASH } from "../figure/colors.ts";
import type { Figure } from "../figure/figure.ts";
import { brief, clamp, percent, whole } from "../figure/format.ts";
import { heatFigure, specialMarks, type HeatAxis } from "../figure/heat.ts";
import { raster, type Rgba } from "../figure/raster.ts";
import { CENTRED, fitText, label, rect, type Box, type Point } from "../figure/svg.ts";
import { sizeOf } from "./data.ts";
import { batchOf, gridOf, pageOf, type Batch, type Side } from "./region.ts";
import { hasNumbers, readElement, textAt, type Scene } from "./scene.ts";
import { smallestNormalOf } from "./summary.ts";

function emptyFigure(width: number): Figure {
  const box = { x: 0, y: 0, width: Math.min(width, 240), height: 44 };
  const shapes = [rect(box, { fill: WASH, rx: 6 }), notice({ ...box, y: 10 }, "No elements")];
  return { width, height: box.height, shapes, legend: [] };
}

function heatMap(scene: Scene, width: number, log: boolean): Figure {
  const { data, summary, region, shown } = scene;
  const { rows, columns } = gridOf(data.shape, region);
  const axisOf = (side: Side): HeatAxis => ({
    ...side,
    title: side.axis < 0 ? "" : `axis ${side.axis}`,
  });
  const pooled = rows.step * columns.step > 1;
  const quantity = data.dtype.startsWith("complex") ? "magnitude" : "value";
  return heatFigure(
    {
      rows: axisOf(rows),
      columns: axisOf(columns),
      values: shown.values,
      quantity: pooled
        ? `${quantity} farthest from 0 in each ${rows.step} × ${columns.step} block`
        : quantity,
      limit: hasNumbers(data.dtype) ? Math.max(-summary.min, summary.max) || 1 : undefined,
      log,
      smallestNormal: smallestNormalOf(data.dtype),
      textOf: pooled ? undefined : (at) => fitText(textAt(scene, at), 150),
      read: (at) => readElement(scene, at),
    },
    width,
  );
}

/** The two ends of each bin. Those of whole numbers are the first and the last that it holds. */
export function binEnds({ summary: { min, max, bins, binWidth } }: Scene): [number, number][] {
  if (binWidth) {
    const startOf = (at: number): number => (Math.floor(min / binWidth) + at) * binWidth;
    return bins.map((_, at) => [startOf(at), startOf(at + 1) - 1]);
  }
  const edge = (at: number): number => min * (1 - at / bins.length) + max * (at / bins.length);
  return bins.map((_, at) => [edge(at), edge(at + 1)]);
}

function histogram(scene: Scene, width: number): Figure {
  const { bins, binWidth } = scene.summary;
  const ends = binEnds(scene);
  const isWhole = binWidth !== undefined;
  // A whole number's bar stands over its tick.
  const sides = isWhole ? ends.map(([first, last]) => [first - 0.5, last + 0.5]) : ends;
  const nameOf = (at: number): string =>
    [...new Set(ends[at])].map((end) => brief(end, isWhole ? 16 : 4)).join(" to ");
  const { box, x, y, axes } = chart(
    { width, height: 240 },
    { title: "value", domain: domainOf(sides), wholeNumbers: isWhole, exact: isWhole },
    { title: "elements", domain: [0, max(bins) || 1], wholeNumbers: true },
  );
  const barOf = (at: number): Box => {
    const [left, right] = sides[at].map((end) => clamp(x(end), 0, width));
    // A bin with one outlier among millions must still be seen.
    const height = bins[at] > 0 ? Math.max(1.5, y(0) - y(bins[at])) : 0;
    const span = right === left ? { x: left - 6, width: 12 } : { x: left, width: right - left - 1 };
    return { ...span, y: y(0) - height, height };
  };
  const color = dtypeColor(scene.data.dtype);
  const bars = bins.map((_, at) => rect(barOf(at), { fill: color }));
  return {
    width,
    height: 240,
    shapes: [...axes, ...(bins.length > 0 ? bars : [notice(box, "No finite values")])],
    legend: [{ name: `finite ${scene.data.dtype} values`, color }],
    probe: {
      columns: bins.length,
      rows: 1,
      locate: ([left]) => [
        Math.max(
          0,
          bins.findLastIndex((_, at) => barOf(at).x <= left),
        ),
        0,
      ],
      read: ([at]) => ({
        at: [barOf(at).x, barOf(at).y],
        heading: nameOf(at),
        lines: [
          { name: "elements", value: whole(bins[at]) },
          { name: "share", value: percent(bins[at] / sizeOf(scene.data.shape)) },
        ],
        highlight: [rect(barOf(at), { fill: "none", stroke: INK, strokeWidth: 1.5 })],
      }),
    },
  };
}

function images(scene: Scene, batch: Batch, width: number): Figure {
  const { summary, shown } = scene;
  const page = pageOf(batch, scene.region);
  const { channels } = page;
  const pixels = page.height * page.width;
  const most = page.count <= 4 ? Math.min(page.count, width < 480 ? 2 : 4) : width < 480 ? 4 : 8;
  const perRow = Math.min(page.count, most);
  const pitch = Math.min((width + 8) / perRow, page.count <= 4 ? 232 : 104);
  const size = (pitch - 8) / Math.max(page.width, page.height);
  const rowPitch = page.height * size + 24;
  const boxOf = (image: number): Box => ({
    x: (image % perRow) * pitch,
    y: Math.floor(image / perRow) * rowPitch,
    width: page.width * size,
    height: page.height * size,
  });
  const placeOf = (at: number): Point => {
    const pixel = Math.floor(at / channels);
    const { x, y } = boxOf(Math.floor(pixel / pixels));
    const row = Math.floor((pixel % pixels) / page.width);
    return [x + ((pixel % page.width) + 0.5) * size, y + (row + 0.5) * size];
  };

  const { min, max } = summary;
  const [black, white] = min >= 0 && max <= 1 ? [0, 1] : [Math.min(min, 0), Math.max(max, 0)];
  const level = (at: number): number => (255 * (shown.values[at] - black)) / (white - black);
  const colorOf = (at: number): Rgba =>
    channels === 1
      ? [level(at), level(at), level(at), 255]
      : [level(at), level(at + 1), level(at + 2), channels === 4 ? level(at + 3) : 255];
  const shapes = range(page.count).flatMap((image) => {
    const box = boxOf(image);
    const name = `image ${page.first + image}`;
    return [
      raster(box, [page.width, page.height], (at) => colorOf((image * pixels + at) * channels)),
      label([box.x + box.width / 2, box.y + box.height + 10], name, { ...CENTRED, fontSize: 11 }),
    ];
  });
  const specials = specialMarks(shown.values, smallestNormalOf(scene.data.dtype), placeOf);
  const lines = Math.ceil(page.count / perRow);
  const swatch = { stroke: "#858c9a" };
  return {
    width,
    height: Math.ceil(lines * rowPitch),
    shapes: [...shapes, ...specials.shapes],
    legend: [
      { name: brief(black), color: "#000000", block: swatch },
      { name: brief(white), color: "#ffffff", block: swatch },
      ...specials.legend,
    ],
    probe: {
      columns: perRow * page.width,
      rows: lines * page.height,
      locate([x, y]) {
        const column = Math.floor((x % pitch) / size);
        const row = Math.floor((y % rowPitch) / size);
        if (Math.min(x, y) < 0 || column >= page.width || row >= page.height) return undefined;
        const across = Math.floor(x / pitch);
        const down = Math.floor(y / rowPitch);
        return [across * page.width + column, down * page.height + row];
      },
      read([column, row]) {
        const image = Math.floor(row / page.height) * perRow + Math.floor(column / page.width);
        if (image >= page.count) return undefined;
        const pixel = image * pixels + (row % page.height) * page.width + (column % page.width);
        const readings = range(channels).map((at) => readElement(scene, pixel * channels + at));
        const [x, y] = placeOf(pixel * channels);
        const outline = { x: x - size / 2, y: y - size / 2, width: size, height: size };
        return {
          at: [x, y],
          heading: readings[0].heading,
          lines: readings.flatMap((reading) => reading.lines),
          highlight: [rect(outline, { fill: "none", stroke: "#e24830", strokeWidth: 1.5 })],
        };
      },
    },
  };
}

export function tensorFigure(scene: Scene, width: number, log = false): Figure {
  const { mode } = scene.region;
  if (scene.shown.values.length === 0) return emptyFigure(width);
  if (mode === "histogram") return histogram(scene, width);
  const batch = mode === "images" ? batchOf(scene.data.shape) : undefined;
  return batch ? images(scene, batch, width) : heatMap(scene, width, log);
}
