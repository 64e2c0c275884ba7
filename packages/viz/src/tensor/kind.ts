import { range } from "d3-array";
import type { Kind, Sheet } from "../data/kind.ts";
import { alignColumns } from "../figure/format.ts";
import { fitText, label } from "../figure/svg.ts";
import { stack, type Figure } from "../figure/figure.ts";
import { tensorSchema, type StoredTensor, type TensorData } from "./data.ts";
import { binEdges, tensorFigure } from "./figure.ts";
import { gridOf, indexOf } from "./region.ts";
import { firstScene, indexer, signature, statistics, textAt, type Scene } from "./scene.ts";

const heading = (scene: Scene): string =>
  [signature(scene.data), statistics(scene)].filter(Boolean).join(": ");

/** The statistics, and the corner of what is on show. */
export function sceneText(scene: Scene): string {
  const { rows, columns } = gridOf(scene.data.shape, scene.region);
  const exact = scene.region.mode !== "images" && rows.step * columns.step === 1;
  if (!exact || scene.shown.values.length === 0) return heading(scene);
  const corner = range(Math.min(rows.cells, 12)).map((row) => [
    ...range(Math.min(columns.cells, 8)).map((at) => textAt(scene, row * columns.cells + at)),
    ...(columns.cells > 8 ? ["…"] : []),
  ]);
  return `${heading(scene)}\n${alignColumns(corner, () => true)}${rows.cells > 12 ? "\n…" : ""}`;
}

/** A small tensor whole, and of a large one what is on show. */
export function sceneSheet(scene: Scene): Sheet {
  const { data, shown, summary } = scene;
  if (scene.region.mode === "histogram") {
    const edges = binEdges(scene);
    const rows = summary.bins.map((amount, at) => [edges[at], edges[at + 1], amount]);
    return [["from", "to", "elements"], ...rows];
  }
  const { values, texts } = data.values ? { values: data.values, texts: data.texts } : shown;
  const indexAt = data.values ? (at: number) => indexOf(data.shape, at) : indexer(scene);
  return [
    [...data.shape.map((_, axis) => `axis ${axis}`), "value"],
    ...Array.from(values, (value, at) => [...indexAt(at), texts?.[at] ?? value]),
  ];
}

export function captioned(scene: Scene, figure: Figure): Figure {
  const caption = label([0, 6], fitText(heading(scene), figure.width));
  return stack({ width: figure.width, height: 10, shapes: [caption], legend: [] }, figure);
}

export const tensorKind: Kind<StoredTensor, TensorData> = {
  name: "tensor",
  schema: tensorSchema,
  figure(data, width) {
    const scene = firstScene(data);
    return captioned(scene, tensorFigure(scene, width));
  },
  text: (data) => sceneText(firstScene(data)),
  sheet: (data) => sceneSheet(firstScene(data)),
};
