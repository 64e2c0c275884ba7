// Runs the error kernel in the back end's own memory, so that a borrowed result is read where it lies.
import type { WasmFunction } from "../backends/wasm/assembler.ts";
import type { Heap } from "../backends/wasm/heap.ts";
import { sharedHeap } from "../backends/wasm/shared-heap.ts";
import type { FloatFormat } from "../numeric/float-format.ts";
import { assembleErrors, STRETCH, TOTALS } from "./error-kernel.ts";
import type { Floats } from "./shadow.ts";

export type ErrorTotals = Record<(typeof TOTALS)[number], number>;

/** The elements come in by blocks. At a power of two, all would fall into the same sets of the cache. */
export const BLOCK: number = 65 * STRETCH;

// The heap's spare bytes hold a block for each of three arrays, and then the totals of three pairs.
const BLOCK_BYTES = 8 * BLOCK;
const LANES_PER_PAIR = 2 * TOTALS.length;
const firstLaneOf = (pair: number): number => 3 * BLOCK + pair * LANES_PER_PAIR;

/** With records further apart than this, many errors of one pair would pass the other's records. */
const MOST_RECORD_RATIO = 1.5;

/** One format's kernels, for one heap. Each is compiled when it is first needed. */
class Kernels {
  readonly #heap: Heap;
  readonly #format: FloatFormat;
  readonly #single: WasmFunction[] = [];
  readonly #joint: WasmFunction[] = [];

  constructor(heap: Heap, format: FloatFormat) {
    this.#heap = heap;
    this.#format = format;
  }

  /** For one array, whose elements have so many bytes. */
  single(bytes: number): WasmFunction {
    return (this.#single[bytes] ??= this.#compile([bytes]));
  }

  /** For such an array and one of float64. */
  joint(bytes: number): WasmFunction {
    return (this.#joint[bytes] ??= this.#compile([bytes, 8]));
  }

  #compile(bytesPerValue: readonly number[]): WasmFunction {
    return assembleErrors(this.#format, bytesPerValue).instantiate(this.#heap.memory);
  }
}

const kernelsOfHeaps = new WeakMap<Heap, Map<FloatFormat, Kernels>>();

function kernelsFor(heap: Heap, format: FloatFormat): Kernels {
  if (!kernelsOfHeaps.has(heap)) kernelsOfHeaps.set(heap, new Map());
  const byFormat = kernelsOfHeaps.get(heap)!;
  if (!byFormat.has(format)) byFormat.set(format, new Kernels(heap, format));
  return byFormat.get(format)!;
}

/** The address of a block of the array at this position. Only the first array may stay in float32. */
function place(heap: Heap, array: Floats, position: number, start: number, count: number): number {
  const padded = STRETCH * Math.ceil(count / STRETCH);
  const bytes = position === 0 ? array.BYTES_PER_ELEMENT : 8;
  const isUsable = padded === count && bytes === array.BYTES_PER_ELEMENT;
  if (isUsable && array.buffer === heap.floats.buffer) return array.byteOffset + start * bytes;
  const memory = bytes === 8 ? heap.doubles : heap.floats;
  const first = (position * BLOCK_BYTES) / bytes;
  memory.set(count === array.length ? array : array.subarray(start, start + count), first);
  if (padded > count) memory.fill(0, first + count, first + padded);
  return first * bytes;
}

function writeTotals(doubles: Float64Array, pair: number, totals: ErrorTotals): void {
  const at = firstLaneOf(pair);
  doubles[at] = doubles[at + 1] = totals.maxAbsError;
  doubles[at + 2] = doubles[at + 3] = totals.maxRelError;
  doubles[at + 4] = doubles[at + 5] = totals.maxUlps;
  doubles[at + 6] = totals.errorSquares;
  doubles[at + 8] = totals.squares;
  doubles[at + 7] = doubles[at + 9] = 0;
}

function readTotals(doubles: Float64Array, pair: number): ErrorTotals {
  const at = firstLaneOf(pair);
  return {
    maxAbsError: doubles[at],
    maxRelError: doubles[at + 2],
    maxUlps: doubles[at + 4],
    errorSquares: doubles[at + 6] + doubles[at + 7],
    squares: doubles[at + 8] + doubles[at + 9],
  };
}

/** Whether the last two pairs have much the same records, as they do once most error is inherited. */
function haveCloseRecords(doubles: Float64Array): boolean {
  for (let lane = 0; lane < 6; lane += 2) {
    const a = doubles[firstLaneOf(1) + lane];
    const b = doubles[firstLaneOf(2) + lane];
    if (Math.max(a, b) >= MOST_RECORD_RATIO * Math.min(a, b)) return false;
  }
  return true;
}

/**
 * Measures each of two or three arrays against each later one: the first against the second, and then
 * both against the third. It goes on from `earlier`.
 */
export function errorTotals(
  format: FloatFormat,
  arrays: readonly Floats[],
  earlier: readonly ErrorTotals[] = [],
): ErrorTotals[] {
  const heap = sharedHeap.get();
  const { doubles } = heap;
  const kernels = kernelsFor(heap, format);
  const { length, BYTES_PER_ELEMENT: bytes } = arrays[0];
  const pairs = arrays.length === 2 ? [0] : [0, 1, 2];
  if (earlier.length === 0) doubles.fill(0, firstLaneOf(0), firstLaneOf(pairs.length));
  earlier.forEach((totals, pair) => writeTotals(doubles, pair, totals));
  for (let start = 0; start < length; start += BLOCK) {
    const count = Math.min(BLOCK, length - start);
    const first = place(heap, arrays[0], 0, start, count);
    const second = place(heap, arrays[1], 1, start, count);
    kernels.single(bytes)(8 * firstLaneOf(0), count, second, first);
    if (arrays.length === 2) continue;
    const third = place(heap, arrays[2], 2, start, count);
    if (haveCloseRecords(doubles)) {
      kernels.joint(bytes)(8 * firstLaneOf(1), count, third, first, second);
    } else {
      kernels.single(bytes)(8 * firstLaneOf(1), count, third, first);
      kernels.single(8)(8 * firstLaneOf(2), count, third, second);
    }
  }
  return pairs.map((pair) => readTotals(doubles, pair));
}
