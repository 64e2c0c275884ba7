import type { MatmulKernel } from "../../../ir/kernel.ts";
import type { Layout } from "../../../ir/layout.ts";
import { bytesPerElement } from "../../../numeric/host-array.ts";
import { type Shape, sizeOf, swapLastTwo } from "../../../numeric/shape.ts";
import { denseProduct } from "./dense.ts";
import type { Heap, WasmKernel } from "../heap.ts";
import { sparseProduct } from "./sparse.ts";

/** About a millisecond's worth. Before that, compiling a second way could not pay for itself. */
const TERMS_BEFORE_SKIPPING = 2 ** 23;
/** The cost of skipping zeros is an estimate, so it must win by a margin. */
const MOST_COST = 0.9;

/** The product whose result is the transpose. */
function transposed(kernel: MatmulKernel): MatmulKernel {
  const flip = ({ offset, strides }: Layout): Layout => ({
    offset,
    strides: swapLastTwo(strides),
  });
  const { rows, columns, left, right } = kernel;
  return { ...kernel, rows: columns, columns: rows, left: flip(right), right: flip(left) };
}

function batchOffset(batch: Shape, index: number, { offset, strides }: Layout): number {
  for (let axis = batch.length - 1; axis >= 0; axis--) {
    offset += (index % batch[axis]) * strides[axis];
    index = Math.floor(index / batch[axis]);
  }
  return offset;
}

/** Picks, for each pair of matrices, the fastest of the ways to multiply, which give the same bits. */
export function tiledMatmul(heap: Heap, kernel: MatmulKernel, isFused: boolean): WasmKernel {
  const { type, batch, rows, depth, columns, left, right } = kernel;
  const bytes = bytesPerElement(type);
  const flipped = transposed(kernel);
  // A single column is a single row of the transposed product, which fills the lanes.
  const dense = denseProduct(heap, columns === 1 ? flipped : kernel, isFused);
  const byLeft = isFused ? undefined : sparseProduct(heap, kernel, columns, 1);
  const byRight = isFused ? undefined : sparseProduct(heap, flipped, 1, columns);
  let termsSoFar = 0;

  function skipZeros(
    a: number,
    b: number,
    c: number,
    workspace: number,
    poll: () => void,
  ): boolean {
    termsSoFar += rows * depth * columns;
    if (termsSoFar < TERMS_BEFORE_SKIPPING) return false;
    const leftCost = byLeft?.cost(a) ?? 1;
    const rightCost = byRight?.cost(b) ?? 1;
    if (Math.min(leftCost, rightCost) > MOST_COST) return false;
    return leftCost < rightCost
      ? byLeft!.run(a, b, c, workspace, poll)
      : byRight!.run(b, a, c, workspace, poll);
  }

  return {
    workspaceBytes: Math.max(...[dense, byLeft, byRight].map((way) => way?.workspaceBytes ?? 0)),
    run(addresses, workspace, poll) {
      for (let index = 0, count = sizeOf(batch); index < count; index++) {
        const a = addresses[0] + batchOffset(batch, index, left) * bytes;
        const b = addresses[1] + batchOffset(batch, index, right) * bytes;
        const c = addresses[2] + index * rows * columns * bytes;
        if (skipZeros(a, b, c, workspace, poll)) continue;
        if (columns === 1) dense.run(b, a, c, workspace, poll);
        else dense.run(a, b, c, workspace, poll);
      }
    },
  };
}
