import type { ScalarType } from "../numeric/dtype.ts";
import type { HostArray, Scalar } from "../numeric/host-array.ts";
import { type Shape, sizeOf } from "../numeric/shape.ts";
import type { Layout } from "./layout.ts";
import type { ScalarFunction } from "./scalar.ts";

// A kernel names no buffer. It is handed one for each input and then one for each output.

export interface Access extends Layout {
  readonly type: ScalarType;
}

/** Fused elementwise work. The body's parameters are the inputs and then the counters. */
export interface MapKernel {
  readonly kind: "map";
  readonly shape: Shape;
  readonly inputs: readonly Access[];
  /** Each yields, as i32, the position that it would read. */
  readonly counters: readonly Layout[];
  readonly outputs: readonly Access[];
  readonly body: ScalarFunction;
}

/**
 * For each element of `shape`, folds `body(total, ...inputs)` over `steps` in index order, so that
 * every back end gives the same bits. Strides cover `shape` and then `steps`.
 */
export interface FoldKernel {
  readonly kind: "fold";
  readonly shape: Shape;
  readonly steps: Shape;
  readonly inputs: readonly Access[];
  readonly output: Access;
  readonly initial: Scalar;
  /** Whether every partial total is written, as in a cumulative sum. */
  readonly running: boolean;
  readonly body: ScalarFunction;
}

/** [...batch, rows, depth] × [...batch, depth, columns], summed in index order, written densely. */
export interface MatmulKernel {
  readonly kind: "matmul";
  readonly type: "f32" | "f64";
  readonly batch: Shape;
  readonly rows: number;
  readonly depth: number;
  readonly columns: number;
  readonly left: Layout;
  readonly right: Layout;
}

/** A dense table [outer, extent, inner], and dense rows [outer, count, inner] picked from it. */
export interface RowSelection {
  readonly type: ScalarType;
  readonly outer: number;
  readonly extent: number;
  readonly count: number;
  readonly inner: number;
}

/** Takes the table and the i32 indices, and writes the rows. One out of range is all `missing`. */
export interface GatherKernel extends RowSelection {
  readonly kind: "gather";
  readonly missing: Scalar;
}

/** Takes the indices and the rows, and folds each in turn into the table. Skips one out of range. */
export interface ScatterKernel extends RowSelection {
  readonly kind: "scatter";
  readonly body: ScalarFunction;
}

/** JavaScript over dense arrays: sorting, checks that throw, printing. */
export interface HostKernel {
  readonly kind: "host";
  readonly run: (...arrays: HostArray[]) => void;
  /** For a check on (flags, values), which a GPU can do by itself: the error for a flagged value. */
  readonly fail?: (value: Scalar, position: number) => Error;
}

export type Kernel =
  MapKernel | FoldKernel | MatmulKernel | GatherKernel | ScatterKernel | HostKernel;

/** A matrix product as the fold that gives the same bits. */
export function matmulAsFold(kernel: MatmulKernel): FoldKernel {
  const { type, batch, rows, depth, columns, left, right } = kernel;
  const access = ({ offset, strides }: Layout, tail: number[]): Access => ({
    type,
    offset,
    strides: [...strides.slice(0, -2), ...tail],
  });
  const [rowStride, leftDepthStride] = left.strides.slice(-2);
  const [rightDepthStride, columnStride] = right.strides.slice(-2);
  const batchStrides = batch.map((_, axis) => sizeOf(batch.slice(axis + 1)) * rows * columns);
  return {
    kind: "fold",
    shape: [...batch, rows, columns],
    steps: [depth],
    inputs: [
      access(left, [rowStride, 0, leftDepthStride]),
      access(right, [0, columnStride, rightDepthStride]),
    ],
    output: { type, offset: 0, strides: [...batchStrides, columns, 1, 0] },
    initial: 0,
    running: false,
    body: {
      instructions: [
        ...[0, 1, 2].map((index) => ({ op: "parameter" as const, index, type, args: [] })),
        { op: "mul", type, args: [1, 2] },
        { op: "add", type, args: [0, 3] },
      ],
      results: [4],
    },
  };
}

/** Roughly how many scalar operations the kernel does, not counting plain copies. */
export function arithmeticOf(kernel: Kernel): number {
  const count = ({ instructions }: ScalarFunction): number =>
    instructions.filter(({ op }) => op !== "parameter" && op !== "constant" && op !== "copy")
      .length;
  switch (kernel.kind) {
    case "map":
      return sizeOf(kernel.shape) * count(kernel.body);
    case "fold":
      return sizeOf(kernel.shape) * sizeOf(kernel.steps) * count(kernel.body);
    case "matmul":
      return 2 * sizeOf(kernel.batch) * kernel.rows * kernel.depth * kernel.columns;
    default:
      return 0;
  }
}
