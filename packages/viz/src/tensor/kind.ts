import { range } from "d3-array";
import type { Kind, Sheet } from "../data/kind.ts";
import { alignColumns } from "../figure/format.ts";
import type { TextCell, TextTable } from "../figure/table.ts";
import { sizeOf, tensorSchema, type StoredTensor, type TensorData } from "./data.ts";
import { binEnds, tensorFigure } from "./figure.ts";
import { batchOf, gridOf, indexOf, pageOf } from "./region.ts";
import { indexer, readElement, signature, statistics, textAt, type Scene } from "./scene.ts";
import { shownScene, tensorStateSchema, type TensorState } from "./state.ts";

type Span = { first: number; length: number };

export const spanText = (first: number, length: number): string =>
  length === 1 ? String(first) : `${first}–${first + length - 1}`;

/** The indices on show along each axis. */
function spansOf({ data: { shape }, region }: Scene): Span[] {
  const whole = shape.map((length) => ({ first: 0, length }));
  if (region.mode === "histogram" || sizeOf(shape) === 0) return whole;
  const batch = region.mode === "images" ? batchOf(shape) : undefined;
  if (batch) {
    const { first, count } = pageOf(batch, region);
    return count === batch.count ? whole : whole.with(0, { first, length: count });
  }
  const { rows, columns, start } = gridOf(shape, region);
  return start.map((first, axis) => ({
    first,
    length: [rows, columns].find((side) => side.axis === axis)?.span ?? 1,
  }));
}

/** The tensor's statistics, and which slice of it is on show unless all is. */
function captionsOf(scene: Scene): string[] {
  const heading = [signature(scene.data), statistics(scene)].filter(Boolean).join(": ");
  const spans = spansOf(scene);
  const isWhole = (axis: number): boolean => spans[axis].length === scene.data.shape[axis];
  const parts = spans.flatMap(({ first, length }, axis) =>
    isWhole(axis) ? [] : `axis ${axis} = ${spanText(first, length)}`,
  );
  if (parts.length === 0) return [heading];
  const subscripts = spans.map(({ first, length }, axis) => {
    if (isWhole(axis)) return ":";
    return length === 1 ? first : `${first}:${first + length}`;
  });
  return [heading, `Slice [${subscripts.join(", ")}]: ${parts.join(", ")}`];
}

export const showsValues = ({ data, region }: Scene): boolean =>
  region.mode === "values" && sizeOf(data.shape) > 0;

export function valuesTable(scene: Scene): TextTable {
  const { rows, columns } = gridOf(scene.data.shape, scene.region);
  const cellOf = (text: string | number): TextCell => ({ text: String(text), isNumber: true });
  const corner = rows.axis < 0 ? "index" : `${rows.axis} \\ ${columns.axis}`;
  return {
    header: [corner, ...range(columns.start, columns.start + columns.cells)].map(cellOf),
    rowCount: rows.cells,
    rowAt: (row) => [
      cellOf(rows.axis < 0 ? "value" : rows.start + row),
      ...range(row * columns.cells, (row + 1) * columns.cells).map((at) => ({
        ...cellOf(textAt(scene, at)),
        isAlarm: !Number.isFinite(scene.shown.values[at]),
      })),
    ],
    hasRowHeaders: true,
  };
}

function scalarTable(scene: Scene): TextTable {
  const { lines } = readElement(scene, 0);
  return {
    header: lines.map(({ name }) => ({ text: name })),
    rowCount: 1,
    rowAt: () => lines.map(({ value }) => ({ text: value })),
  };
}

/** The corner of what is on show, where each cell is one element. */
function valueLines(scene: Scene): string[] {
  const { data, region, shown } = scene;
  if (data.shape.length === 0) {
    return readElement(scene, 0).lines.map(({ name, value }) => `${name} ${value}`);
  }
  const { rows, columns } = gridOf(data.shape, region);
  const isExact = region.mode !== "images" && rows.step * columns.step === 1;
  if (!isExact || region.mode === "histogram" || shown.values.length === 0) return [];
  const corner = range(Math.min(rows.cells, 12)).map((row) => [
    ...range(Math.min(columns.cells, 10)).map((at) => textAt(scene, row * columns.cells + at)),
    ...(columns.cells > 10 ? ["…"] : []),
  ]);
  return [alignColumns(corner, () => true), ...(rows.cells > 12 ? ["…"] : [])];
}

const sheetHeader = ({ shape }: TensorData): string[] => [
  ...shape.map((_, axis) => `axis ${axis}`),
  "value",
];

function storedRows({ shape, values = new Float64Array(0), texts }: TensorData): Sheet {
  return Array.from(values, (value, at) => [...indexOf(shape, at), texts?.[at] ?? value]);
}

/** Every element of the slice if the tensor is stored whole, and else those that are drawn. */
function sceneSheet(scene: Scene): Sheet {
  const { data, shown, summary } = scene;
  if (scene.region.mode === "histogram") {
    const ends = binEnds(scene);
    const rows = summary.bins.map((amount, at) => [...ends[at], amount]);
    return [["from", "to", "elements"], ...rows];
  }
  if (data.values) {
    const spans = spansOf(scene);
    const isShown = (row: Sheet[number]): boolean =>
      spans.every(
        ({ first, length }, axis) =>
          Number(row[axis]) >= first && Number(row[axis]) < first + length,
      );
    return [sheetHeader(data), ...storedRows(data).filter(isShown)];
  }
  const indexAt = indexer(scene);
  const rows = Array.from(shown.values, (value, at) => [
    ...indexAt(at),
    shown.texts?.[at] ?? value,
  ]);
  return [sheetHeader(data), ...rows];
}

export const tensorKind: Kind<StoredTensor, TensorData, TensorState> = {
  name: "tensor",
  schema: tensorSchema,
  stateSchema: tensorStateSchema,
  carry: (state, from, to) =>
    signature(from) === signature(to) && from.mode === to.mode
      ? state
      : { logColors: state.logColors },
  // Its text has every digit, and a picture says no more.
  isText: ({ shape }) => shape.length === 0,
  draw(data, width, state) {
    const scene = shownScene(data, state);
    const captions = captionsOf(scene);
    if (data.shape.length === 0) return { captions, table: scalarTable(scene) };
    if (showsValues(scene)) return { captions, table: valuesTable(scene) };
    return { captions, figure: tensorFigure(scene, width, state.logColors) };
  },
  text(data, state = {}) {
    const scene = shownScene(data, state);
    return [...captionsOf(scene), ...valueLines(scene)].join("\n");
  },
  sheet: (data, state = {}) => sceneSheet(shownScene(data, state)),
  wholeSheet: (data) => (data.values ? () => [sheetHeader(data), ...storedRows(data)] : undefined),
};
