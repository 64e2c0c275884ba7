import type { MatmulKernel } from "../../ir/kernel.ts";
import type { Layout } from "../../ir/layout.ts";
import { type Shape, sizeOf } from "../../numeric/shape.ts";
import type { WasmFunction } from "./assembler.ts";
import type { Heap, WasmKernel } from "./heap.ts";
import { assembleMap } from "./loops.ts";
import {
  assembleMultiply,
  assemblePack,
  type ElementBytes,
  TILE_BYTES,
  TILE_ROWS,
} from "./matmul-tiles.ts";

// One block of the right operand, 256 KiB in float32, stays in the second-level cache.
const BLOCK_DEPTH = 256;
const BLOCK_COLUMNS = 256;
const BLOCK_ROWS = 32;

interface Tiles {
  readonly packLeft: WasmFunction;
  readonly packRight: WasmFunction;
  readonly multiply: WasmFunction;
}

const compiledTiles = new Map<string, Tiles>();

function tilesFor(heap: Heap, bytes: ElementBytes, isFused: boolean): Tiles {
  const key = `${bytes} ${isFused}`;
  const tiles = compiledTiles.get(key) ?? {
    packLeft: assemblePack(bytes, TILE_ROWS).instantiate(heap.memory),
    packRight: assemblePack(bytes, TILE_BYTES / bytes).instantiate(heap.memory),
    multiply: assembleMultiply(bytes, isFused).instantiate(heap.memory),
  };
  compiledTiles.set(key, tiles);
  return tiles;
}

function batchOffset(batch: Shape, index: number, { offset, strides }: Layout): number {
  for (let axis = batch.length - 1; axis >= 0; axis--) {
    offset += (index % batch[axis]) * strides[axis];
    index = Math.floor(index / batch[axis]);
  }
  return offset;
}

/** A kernel that copies the result out of a matrix padded to whole tiles. */
function cropper(heap: Heap, kernel: MatmulKernel, paddedColumns: number): WasmFunction {
  const { type, rows, columns } = kernel;
  return assembleMap({
    kind: "map",
    shape: [rows, columns],
    inputs: [{ type, offset: 0, strides: [paddedColumns, 1] }],
    counters: [],
    outputs: [{ type, offset: 0, strides: [columns, 1] }],
    body: { instructions: [{ op: "parameter", index: 0, type, args: [] }], results: [0] },
  }).instantiate(heap.memory);
}

/** Blocks the product for the caches. Packing absorbs any strides, so a transpose is free. */
export function packedMatmul(heap: Heap, kernel: MatmulKernel, isFused: boolean): WasmKernel {
  const { batch, rows, depth, columns, left, right } = kernel;
  const bytes = kernel.type === "f32" ? 4 : 8;
  const { packLeft, packRight, multiply } = tilesFor(heap, bytes, isFused);
  const tileColumns = TILE_BYTES / bytes;
  const paddedRows = Math.ceil(rows / TILE_ROWS) * TILE_ROWS;
  const paddedColumns = Math.ceil(columns / tileColumns) * tileColumns;
  const isRagged = paddedRows !== rows || paddedColumns !== columns;
  const crop = isRagged ? cropper(heap, kernel, paddedColumns) : undefined;
  const [rowStride, leftStep] = left.strides.slice(-2).map((stride) => stride * bytes);
  const [rightStep, columnStride] = right.strides.slice(-2).map((stride) => stride * bytes);
  const outputStride = paddedColumns * bytes;
  const leftBytes = BLOCK_ROWS * BLOCK_DEPTH * bytes;
  const packedBytes = leftBytes + BLOCK_COLUMNS * BLOCK_DEPTH * bytes;

  function product(a: number, b: number, c: number, packedLeft: number, poll: () => void): void {
    const packedRight = packedLeft + leftBytes;
    for (let column = 0; column < columns; column += BLOCK_COLUMNS) {
      const width = Math.min(BLOCK_COLUMNS, columns - column);
      for (let k = 0; k < depth; k += BLOCK_DEPTH) {
        const span = Math.min(BLOCK_DEPTH, depth - k);
        const rightBlock = b + k * rightStep + column * columnStride;
        packRight(packedRight, rightBlock, width, columnStride, span, rightStep);
        for (let row = 0; row < rows; row += BLOCK_ROWS) {
          const height = Math.min(BLOCK_ROWS, rows - row);
          poll();
          packLeft(
            packedLeft,
            a + row * rowStride + k * leftStep,
            height,
            rowStride,
            span,
            leftStep,
          );
          multiply(
            c + row * outputStride + column * bytes,
            outputStride,
            packedLeft,
            packedRight,
            Math.ceil(height / TILE_ROWS),
            Math.ceil(width / tileColumns),
            span,
            k,
          );
        }
      }
    }
  }

  return {
    workspaceBytes: packedBytes + (isRagged ? paddedRows * outputStride : 0),
    run([a, b, c], workspace, poll) {
      const padded = workspace + packedBytes;
      for (let index = 0, count = sizeOf(batch); index < count; index++) {
        const output = c + index * rows * columns * bytes;
        const leftMatrix = a + batchOffset(batch, index, left) * bytes;
        const rightMatrix = b + batchOffset(batch, index, right) * bytes;
        product(leftMatrix, rightMatrix, crop ? padded : output, workspace, poll);
        crop?.(padded, output);
      }
    },
  };
}
