// Sparse gradients, at a cost that follows their rows and not the table.
import { apply } from "../core/apply.ts";
import type { IndexedSlices } from "../core/indexed-slices.ts";
import { defineOp, type Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import { plainTraits } from "../core/traits.ts";
import type { DType } from "../numeric/dtype.ts";
import { sameAsFirst } from "../ops/broadcast.ts";
import { cast } from "../ops/cast.ts";
import { gather, unsortedSegmentSum } from "../ops/gather.ts";
import { addRows, checkedIndices, checkIndexDType } from "../ops/indices.ts";

const checkRowsOp: Op<{ extent: number }> = defineOp({
  type: "CheckRows",
  label: "applyGradients",
  traits: plainTraits("convert"),
  exact: true,
  infer([indices]) {
    checkIndexDType(indices);
    return { dtype: "int32", shape: indices.staticShape };
  },
  lower: (b, [indices], { attrs }) => checkedIndices(b, "applyGradients", indices, attrs.extent),
});

/** Each row becomes the sum of those with its index. The shape stays, so one program serves. */
const sumRepeatsOp: Op<undefined> = defineOp({
  type: "SumRepeatedRows",
  traits: { kind: "arithmetic", autocast: "widest", contracts: () => [[0]], poles: [] },
  infer: sameAsFirst,
  lower(b, [rows, indices], { shape }) {
    const firsts = b.host([indices], "i32", indices.shape, (picks, positions) => {
      const seen = new Map<unknown, number>();
      for (let i = 0; i < picks.length; i++) {
        if (!seen.has(picks[i])) seen.set(picks[i], i);
        positions[i] = seen.get(picks[i])!;
      }
    });
    return b.gather(addRows(b, shape, firsts, rows), firsts);
  },
});

const replaceRowsOp: Op<undefined> = defineOp({
  type: "ReplaceRows",
  traits: plainTraits("move"),
  exact: true,
  infer: sameAsFirst,
  lower: (b, [table, indices, rows]) => b.scatter(table, indices, rows, (_held, row) => row),
});

/** The gradient for the rows that it names, or for all. A repeated index has the sum each time. */
export function summedRows(
  { values, indices }: IndexedSlices,
  table: Tensor,
  dtype: DType,
  forAllRows: boolean,
): { grad: Tensor; rows: Tensor | undefined } {
  const [extent] = table.shape;
  const rows = apply(checkRowsOp, [indices], { extent });
  const terms = cast(values, dtype);
  if (forAllRows) return { grad: unsortedSegmentSum(terms, rows, extent), rows: undefined };
  return { grad: apply(sumRepeatsOp, [terms, rows], undefined), rows };
}

/** A variable's rows, or with no indices the whole of it. */
export function readRows(variable: Tensor, rows: Tensor | undefined): Tensor {
  return rows === undefined ? variable.snapshot() : gather(variable, rows);
}

export function replaceRows(table: Tensor, rows: Tensor, values: Tensor): Tensor {
  return apply(replaceRowsOp, [table, rows, values], undefined);
}
