import { canvas } from "../compiler/builder.ts";
import { apply, labelled } from "../core/apply.ts";
import { toOperand } from "../core/convert.ts";
import { defineOp, type Op } from "../core/op.ts";
import { staticIntegers } from "../core/static-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { type NameOption, readName } from "../numeric/options.ts";
import { formatShape } from "../numeric/shape.ts";
import { shapedLikeSecond } from "./broadcast.ts";
import { parseSlice, type SliceEntry, slicedShape, sliceView } from "./slice-spec.ts";

export interface SliceAttrs {
  readonly entries: readonly SliceEntry[];
}

export const slicing: Omit<Op<SliceAttrs>, "type"> = {
  label: "at",
  defaultName: "strided_slice",
  exact: true,
  infer: ([x], { entries }) => ({ dtype: x.dtype, shape: slicedShape(entries, x.staticShape) }),
  lower: (_b, [x], { attrs }) => sliceView(attrs.entries, x),
  gradient: (dy, { inputs: [x], attrs }) => [apply(sliceGradOp, [dy, x], attrs)],
};

const sliceOp: Op<SliceAttrs> = defineOp({
  ...slicing,
  type: "StridedSlice",
  staticValue([x], { entries }) {
    const values = x.staticShape?.length === 1 ? staticIntegers(x) : undefined;
    if (values === undefined || entries.includes("newAxis")) return undefined;
    const { offset, strides, shape } = sliceView(entries, canvas([values.length]));
    return Array.from({ length: shape[0] ?? 1 }, (_, i) => values[offset + i * (strides[0] ?? 0)]);
  },
});

const sliceGradOp: Op<SliceAttrs> = defineOp({
  type: "StridedSliceGrad",
  exact: true,
  shapeOnly: [1],
  infer: shapedLikeSecond,
  lower: (b, [dy], { attrs, shape }) =>
    b.assemble(
      shape,
      [{ value: dy, place: sliceView(attrs.entries, canvas(shape)) }],
      b.constant(dy.type, 0),
    ),
  gradient: (dy, { attrs }) => [apply(sliceOp, [dy], attrs)],
});

export function sliceBy(x: Tensor, entries: readonly SliceEntry[], name?: string): Tensor {
  return apply(sliceOp, [x], { entries }, name);
}

export function at(x: Tensor, ...index: (number | string)[]): Tensor {
  return sliceBy(x, parseSlice(index));
}

/** The block of x that starts at `begin` and has `size`. A size of -1 takes the rest of its axis. */
export function slice(
  x: TensorLike,
  begin: readonly number[],
  size: readonly number[],
  options?: NameOption,
): Tensor {
  const operand = toOperand("slice", x);
  const dims = operand.staticShape;
  const isList = (list: readonly number[]): boolean =>
    Array.isArray(list) && list.length === (dims ?? begin).length && list.every(Number.isInteger);
  const fits = (start: number, axis: number): boolean =>
    start >= 0 && size[axis] >= -1 && start + Math.max(size[axis], 0) <= (dims?.[axis] ?? Infinity);
  if (!isList(begin) || !isList(size) || !begin.every(fits)) {
    throw new ValueError(
      `slice: begin ${describe(begin)} and size ${describe(size)} do not lie within the shape ` +
        `${formatShape(dims)}. Give a whole number for each axis; for tensor indices, use tf.gather.`,
    );
  }
  const entries = begin.map((start, axis) => ({
    start,
    stop: size[axis] === -1 ? null : start + size[axis],
    step: 1,
  }));
  return labelled("slice", () => sliceBy(operand, entries, readName("slice", options) ?? "Slice"));
}
