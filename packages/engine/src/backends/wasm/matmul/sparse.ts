// Half of what a ReLU gives is zero, as is half of its gradient and most of a digit's image. A total
// starts at +0 and so is never -0, and adding 0 × a finite number leaves its bits as they were.
import type { MatmulKernel } from "../../../ir/kernel.ts";
import { offsetAt } from "../../../ir/layout.ts";
import { leftAxes } from "../../../ir/matmul.ts";
import { bytesPerElement } from "../../../numeric/host-array.ts";
import { sizeOf } from "../../../numeric/shape.ts";
import type { WasmFunction } from "../assembler.ts";
import type { Heap } from "../heap.ts";
import { blockAt, blockStrides, evenBlockSize, evenShare } from "./blocks.ts";
import { assemblePack } from "./pack.ts";
import { assembleList, assembleSparseMultiply, bytesPerTerm } from "./sparse-tiles.ts";
import { lanesOf } from "./tiles.ts";

/** With more totals than this, V8 in Node 20 runs out of registers. */
const MOST_REGISTERS = 7;
/** So many packed rows stay in the first-level cache. */
const BLOCK = 256;
const SAMPLES = 128;

/** A way to multiply that pays when many of the left operand's elements are zero. */
export interface SparseProduct {
  readonly workspaceBytes: number;
  /** Its time over that of the dense product, judged from a sample of the left operand. */
  cost(left: number): number;
  /** False if the right operand holds an infinity or a NaN, which a zero does not cancel. */
  run(left: number, right: number, output: number, workspace: number, poll: () => void): boolean;
}

/** Undefined where it can never pay. */
export function sparseProduct(
  heap: Heap,
  kernel: MatmulKernel,
  isFused: boolean,
): SparseProduct | undefined {
  const { type, columns, right } = kernel;
  const bytes = bytesPerElement(type);
  const lanes = lanesOf(type);
  const { rows, depth } = leftAxes(kernel);
  const rowCount = sizeOf(rows.shape);
  const stepCount = sizeOf(depth.shape);
  const [outputRow, outputColumn] = kernel.output.strides.slice(-2);
  const height = evenBlockSize(rows, BLOCK);
  const span = evenBlockSize(depth, BLOCK);
  // Columns a multiple of 2 KiB apart all fall into the same few sets of the cache.
  const writing = outputColumn === 1 ? 4 : outputColumn % 512 === 0 ? 32 : 6;
  // As measured: listing the terms, packing the right operand, and starting and ending each row.
  const overhead = 12 / columns + 4 / height + writing / span;
  if (kernel.accumulate !== undefined || overhead > 0.6) return undefined;
  const [step, column] = right.strides.slice(-2);
  const pitch = lanes * evenShare(Math.ceil(columns / lanes), MOST_REGISTERS);
  const packedBytes = bytes * pitch * span;

  let list: WasmFunction | undefined;
  let strips: { pack: WasmFunction; multiply: WasmFunction }[] | undefined;

  return {
    workspaceBytes: packedBytes + 16 + 4 * height + bytesPerTerm(type) * (height * span + 1),
    cost(a) {
      const floats = type === "f32" ? heap.floats : heap.doubles;
      const start = a / bytes;
      let zeros = 0;
      for (let i = 0; i < SAMPLES && (i < 16 || zeros > 0); i++) {
        // Steps near irrational shares of each side fall in with no pattern of rows or columns.
        const r = Math.floor((((i * 773) & 1023) * rowCount) / 1024);
        const k = Math.floor((((i * 583) & 1023) * stepCount) / 1024);
        zeros += Number(floats[start + offsetAt(rows, r) + offsetAt(depth, k)] === 0);
      }
      return overhead + 1.1 * (1 - zeros / SAMPLES);
    },
    run(a, b, c, packed, poll) {
      list ??= heap.compile(assembleList, {
        kind: "list",
        type,
        rows: blockStrides(rows),
        depth: blockStrides(depth),
        pitch,
      });
      strips ??= [pitch, columns % pitch || pitch].map((width) => ({
        pack: heap.compile(assemblePack, { kind: "pack", type, width, pitch, step, column }),
        multiply: heap.compile(assembleSparseMultiply, {
          kind: "sparse",
          type,
          isFused,
          width,
          pitch,
          outputRow,
          outputColumn,
        }),
      }));
      const flags = packed + packedBytes;
      const ends = flags + 16;
      const terms = flags + 16 + 4 * height;
      // The upper word of a float64 NaN is a float32 NaN.
      const found = heap.floats.subarray(flags / 4, flags / 4 + 4).fill(0);
      for (let top = 0, tall; top < rowCount; top += tall) {
        const down = blockAt(rows, top, height);
        tall = down.lines * down.length;
        for (let k = 0, steps; k < stepCount; k += steps) {
          const along = blockAt(depth, k, span);
          steps = along.lines * along.length;
          const corner = a + bytes * (down.offset + along.offset);
          list(terms, ends, packed, corner, down.lines, down.length, along.lines, along.length);
          for (let first = 0; first < columns; first += pitch) {
            const { pack, multiply } = strips[first + pitch < columns ? 0 : 1];
            const output = c + bytes * (top * outputRow + first * outputColumn);
            poll();
            pack(packed, b + bytes * (k * step + first * column), 1, steps);
            multiply(terms, ends, packed, output, tall, steps, k, flags);
          }
          if (found.includes(NaN)) return false;
        }
      }
      return true;
    },
  };
}
