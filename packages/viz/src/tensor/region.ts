import { range } from "d3-array";
import { clamp } from "../figure/format.ts";
import { sizeOf, type Mode, type Sample } from "./data.ts";

type Shape = readonly number[];

/** What the reader has asked to see. Any numbers are safe: `gridOf` brings them into range. */
export interface Region {
  mode: Mode;
  /** The axes that run down and across. A tensor of rank 0 or 1 has -1 for those it lacks. */
  axes: [rows: number, columns: number];
  /** The first index shown, on every axis. For images, on the first only. */
  start: number[];
  /** How many times the heat map is magnified. */
  zoom: number;
}

export interface Side {
  axis: number;
  start: number;
  span: number;
  /** How many indices a cell stands for. */
  step: number;
  cells: number;
  stride: number;
}

export interface Grid {
  rows: Side;
  columns: Side;
  /** The offset of the first element. */
  origin: number;
  start: number[];
}

export interface Elements {
  values: ArrayLike<number>;
  textAt?: (offset: number) => string;
}

const HEAT_CELLS = [96, 128];
const FEWEST_CELLS = 32;
const TABLE_CELLS = [12, 10];

export function firstRegion(shape: Shape, mode: Mode): Region {
  const long = range(shape.length).filter((axis) => shape[axis] > 1);
  const [rows, columns] = long.length >= 2 ? long.slice(-2) : [shape.length - 2, shape.length - 1];
  const lone = long.length === 1 && long[0] < rows;
  return {
    mode,
    axes: [lone ? long[0] : Math.max(rows, -1), columns],
    start: shape.map(() => 0),
    zoom: 1,
  };
}

export function gridOf(shape: Shape, region: Region): Grid {
  const strides = shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
  const start = shape.map((size, axis) => clamp(Math.floor(region.start[axis]) || 0, 0, size - 1));
  const [rows, columns] = region.axes.map((axis, side): Side => {
    const size = shape[axis] ?? 1;
    const table = region.mode === "values";
    const limit = (table ? TABLE_CELLS : HEAT_CELLS)[side];
    const wanted = table ? limit : Math.max(Math.ceil(size / region.zoom), FEWEST_CELLS);
    const span = Math.min(size, wanted);
    const step = Math.ceil(span / limit);
    if (axis >= 0) start[axis] = Math.min(start[axis], size - span);
    const first = start[axis] ?? 0;
    const stride = strides[axis] ?? 0;
    return { axis, start: first, span, step, cells: Math.ceil(span / step), stride };
  });
  const origin = start.reduce((sum, index, axis) => sum + index * strides[axis], 0);
  return { rows, columns, origin, start };
}

export function offsetOfCell({ rows, columns, origin }: Grid, cell: number): number {
  const row = Math.floor(cell / columns.cells);
  const column = cell % columns.cells;
  return origin + row * rows.step * rows.stride + column * columns.step * columns.stride;
}

export function indexOf(shape: Shape, offset: number): number[] {
  return shape.map((size, axis) => Math.floor(offset / sizeOf(shape.slice(axis + 1))) % size);
}

/** Lets the elements of one row, from `start`, outdo the sizes that a row of blocks has so far. */
function scanRow(
  values: ArrayLike<number>,
  start: number,
  { span, step, stride }: Side,
  sizes: Float64Array,
  offsets: Float64Array,
): void {
  for (let block = 0, at = start; block < sizes.length; block++) {
    let largest = sizes[block];
    for (let left = Math.min(step, span - block * step); left > 0; left--, at += stride) {
      const size = Math.abs(values[at]);
      if (size <= largest || Number.isNaN(largest)) continue;
      largest = size;
      offsets[block] = at;
    }
    sizes[block] = largest;
  }
}

/** Each block's NaN, or else its largest magnitude: a sample would miss the one that matters. */
function notableOffsets(values: ArrayLike<number>, { rows, columns, origin }: Grid): Float64Array {
  const offsets = new Float64Array(rows.cells * columns.cells);
  for (let band = 0; band < rows.cells; band++) {
    const sizes = new Float64Array(columns.cells).fill(-1);
    const picks = offsets.subarray(band * columns.cells, (band + 1) * columns.cells);
    for (let row = band * rows.step; row < Math.min(rows.span, (band + 1) * rows.step); row++) {
      scanRow(values, origin + row * rows.stride, columns, sizes, picks);
    }
  }
  return offsets;
}

export interface Batch {
  count: number;
  height: number;
  width: number;
  channels: number;
}

/** Reads a shape as images: [n, h, w, channels], [h, w, 3 or 4], [n, h, w] or flat squares. */
export function batchOf(shape: Shape): Batch | undefined {
  const first = shape[0];
  const last = shape.at(-1) ?? 0;
  const side = Math.sqrt(last);
  let sizes: Shape | undefined;
  if (shape.length === 4 && [1, 3, 4].includes(last)) sizes = shape;
  else if (shape.length === 3) sizes = [1, 3, 4].includes(last) ? [1, ...shape] : [...shape, 1];
  else if (shape.length <= 2 && Number.isInteger(side) && side >= 8) {
    sizes = [shape.length === 2 ? first : 1, side, side, 1];
  }
  if (sizes === undefined || sizeOf(sizes) === 0) return undefined;
  return { count: sizes[0], height: sizes[1], width: sizes[2], channels: sizes[3] };
}

/** A page of images, each thinned by `step` to the size at which it is drawn. */
export function pageOf(batch: Batch, region: Region): Batch & { first: number; step: number } {
  const step = Math.ceil(Math.max(batch.height, batch.width) / (batch.count > 4 ? 64 : 128));
  const height = Math.ceil(batch.height / step);
  const width = Math.ceil(batch.width / step);
  const fitting = clamp(Math.floor(50_000 / (height * width * batch.channels)), 1, 24);
  const count = Math.min(batch.count, fitting);
  const first = clamp(Math.floor(region.start[0]) || 0, 0, batch.count - count);
  return { count, height, width, channels: batch.channels, first, step };
}

export function offsetOfPixel(batch: Batch, page: ReturnType<typeof pageOf>, at: number): number {
  const [image, y, x, channel] = indexOf([page.count, page.height, page.width, page.channels], at);
  const row = (page.first + image) * batch.height + y * page.step;
  return (row * batch.width + x * page.step) * batch.channels + channel;
}

/** Reads only what the region shows. */
export function sample({ values, textAt }: Elements, shape: Shape, region: Region): Sample {
  const batch = region.mode === "images" ? batchOf(shape) : undefined;
  let offsets: Float64Array = new Float64Array(0);
  let pooled = false;
  if (batch) {
    const page = pageOf(batch, region);
    const length = page.count * page.height * page.width * page.channels;
    offsets = new Float64Array(length).map((_, at) => offsetOfPixel(batch, page, at));
  } else if (values.length > 0) {
    const grid = gridOf(shape, region);
    offsets = notableOffsets(values, grid);
    pooled = grid.rows.step * grid.columns.step > 1;
  }
  return {
    values: offsets.map((offset) => values[offset]),
    ...(pooled && { offsets }),
    ...(textAt && { texts: Array.from(offsets, textAt) }),
  };
}
