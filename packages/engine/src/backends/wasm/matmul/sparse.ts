// Half of what a ReLU gives is zero, as is half of its gradient and most of a digit's image. A total
// starts at +0 and so is never -0, and adding 0 × a finite number leaves its bits as they were.
import type { MatmulKernel } from "../../../ir/kernel.ts";
import type { WasmFunction } from "../assembler.ts";
import type { Heap } from "../heap.ts";
import { evenShare } from "./dense-plan.ts";
import { assemblePack } from "./tiles.ts";
import { assembleList, assembleSparseMultiply, TERM_BYTES } from "./sparse-tiles.ts";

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

/** The result's rows and columns lie so many elements apart. Undefined where it can never pay. */
export function sparseProduct(
  heap: Heap,
  { type, rows, depth, columns, left, right }: MatmulKernel,
  outputRow: number,
  outputColumn: number,
): SparseProduct | undefined {
  const height = evenShare(rows, BLOCK);
  const span = evenShare(depth, BLOCK);
  // Columns a multiple of 2 KiB apart all fall into the same few sets of the cache.
  const writing = outputColumn === 1 ? 4 : outputColumn % 512 === 0 ? 32 : 6;
  // As measured: listing the terms, packing the right operand, and starting and ending each row.
  const overhead = 12 / columns + 4 / height + writing / span;
  if (type !== "f32" || overhead > 0.6) return undefined;
  const [row, leftStep] = left.strides.slice(-2);
  const [step, column] = right.strides.slice(-2);
  const pitch = 4 * evenShare(Math.ceil(columns / 4), MOST_REGISTERS);
  const packedBytes = 4 * pitch * span;

  let list: WasmFunction | undefined;
  let strips: { pack: WasmFunction; multiply: WasmFunction }[] | undefined;

  return {
    workspaceBytes: packedBytes + 16 + 4 * height + TERM_BYTES * (height * span + 1),
    cost(a) {
      const { floats } = heap;
      const start = a >>> 2;
      let zeros = 0;
      for (let i = 0; i < SAMPLES && (i < 16 || zeros > 0); i++) {
        // Steps near irrational shares of each side fall in with no pattern of rows or columns.
        const r = Math.floor((((i * 773) & 1023) * rows) / 1024);
        const k = Math.floor((((i * 583) & 1023) * depth) / 1024);
        zeros += Number(floats[start + r * row + k * leftStep] === 0);
      }
      return overhead + 1.1 * (1 - zeros / SAMPLES);
    },
    run(a, b, c, packed, poll) {
      list ??= heap.compile(assembleList, { kind: "list", row, step: leftStep, pitch });
      strips ??= [pitch, columns % pitch || pitch].map((width) => ({
        pack: heap.compile(assemblePack, { kind: "pack", type, width, pitch, step, column }),
        multiply: heap.compile(assembleSparseMultiply, {
          kind: "sparse",
          width,
          pitch,
          outputRow,
          outputColumn,
        }),
      }));
      const flags = packed + packedBytes;
      const ends = flags + 16;
      const terms = flags + 16 + 4 * height;
      const found = heap.floats.subarray(flags / 4, flags / 4 + 4).fill(0);
      for (let top = 0; top < rows; top += height) {
        const tall = Math.min(height, rows - top);
        for (let k = 0; k < depth; k += span) {
          const steps = Math.min(span, depth - k);
          list(terms, ends, packed, a + 4 * (top * row + k * leftStep), tall, steps);
          for (let first = 0; first < columns; first += pitch) {
            const { pack, multiply } = strips[first + pitch < columns ? 0 : 1];
            const output = c + 4 * (top * outputRow + first * outputColumn);
            poll();
            pack(packed, b + 4 * (k * step + first * column), 1, steps);
            multiply(terms, ends, packed, output, tall, steps, k, flags);
          }
          if (found.includes(NaN)) return false;
        }
      }
      return true;
    },
  };
}
