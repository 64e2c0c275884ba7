import { denseView } from "../compiler/builder.ts";
import { flip, narrow, permute } from "../compiler/value.ts";
import { apply, labelled } from "../core/apply.ts";
import { toOperand } from "../core/convert.ts";
import type { Axes, ShapeLike } from "../core/methods.ts";
import { defineOp, type Op } from "../core/op.ts";
import { staticIntegers, toInteger } from "../core/static-value.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { identityTraits, plainTraits } from "../core/traits.ts";
import { describe } from "../numeric/describe.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { InvalidArgumentError, ValueError } from "../numeric/errors.ts";
import { checkAxisCount } from "../numeric/limits.ts";
import {
  checkChoice,
  type LastOptions,
  type NameOption,
  readName,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import {
  allAxes,
  broadcastsTo,
  formatShape,
  isFullyKnown,
  normalizeAxes,
  normalizeAxis,
  sizeOf,
  type StaticShape,
} from "../numeric/shape.ts";
import { reshapeLike, sameAsFirst, sumLike } from "./broadcast.ts";
import { sizesIn, toLengthOrShape, toShapeOperand } from "./shape-operand.ts";

/** A user's axes as a list of whole numbers. A tensor will do, if its values are known. */
export function toAxisList(caller: string, axes: Axes | Tensor): number[] {
  if (Array.isArray(axes)) checkAxisCount(axes.length, caller);
  const listed =
    axes instanceof Tensor
      ? (labelled(caller, () => staticIntegers(axes)) ?? [null])
      : [axes].flat();
  return listed.map((axis) => toInteger(caller, "an axis", axis));
}

export const identityOp: Op<undefined> = defineOp({
  type: "Identity",
  traits: identityTraits(),
  exact: true,
  infer: sameAsFirst,
  lower: (_b, [x]) => x,
  gradient: (dy) => [dy],
  staticValue: ([x]) => staticIntegers(x),
});

/** The same values as a new tensor: in a graph, a place to hang a name or a control dependency. */
export function identity(x: TensorLike, ...options: LastOptions<NameOption>): Tensor {
  return apply(identityOp, [toOperand("identity", x)], undefined, readName("identity", options));
}

export interface ShapeOptions extends NameOption {
  /** int32 by default, or int64. */
  outType?: DType;
}

type Measure = (x: TensorLike, ...options: ShortOptions<ShapeOptions, DType>) => Tensor;

/** An op whose result is a fact about its input's shape: a vector, or with `isScalar` one number. */
function measure(
  type: string,
  isScalar: boolean,
  read: (shape: StaticShape) => StaticShape,
): Measure {
  const op: Op<{ outType: DType }> = defineOp({
    type,
    traits: plainTraits("source"),
    exact: true,
    shapeOnly: [0],
    infer: ([x], { outType }) => ({
      dtype: outType,
      shape: isScalar ? [] : [x.staticShape?.length ?? null],
    }),
    lower(b, [x], { dtype, shape }) {
      const zero = b.constant(dtypeInfo(dtype).storage, 0);
      const sizes = read(x.shape)!;
      if (dtype === "int32" && sizes.some((n) => n! >= 2 ** 31)) {
        throw new InvalidArgumentError(
          `${op.label}: int32 cannot hold the sizes of ${formatShape(x.shape)}. Give { outType: "int64" }.`,
        );
      }
      const numbers = sizes.map((n) => b.full(zero.type, isScalar ? [] : [1], n!));
      if (isScalar) return numbers[0];
      const parts = numbers.map((value, i) => ({
        value,
        place: narrow(denseView(shape), 0, i, 1),
      }));
      return b.assemble(shape, parts, zero);
    },
    staticValue: ([x]) => read(x.staticShape) ?? undefined,
  });
  return (x, ...options) => {
    const { outType = "int32", name } = readShortOptions<ShapeOptions>(op.label, options, [
      "outType",
      "name",
    ]);
    checkChoice(op.label, "outType", outType, ["int32", "int64"]);
    return apply(op, [toOperand(op.label, x)], { outType }, name);
  };
}

/** The shape of x as a tensor. In a graph it holds the sizes that are known only at run time. */
export const shape: Measure = measure("Shape", false, (dims) => dims);
/** The number of elements in x, as a tensor. */
export const size: Measure = measure("Size", true, (dims) => [
  isFullyKnown(dims) ? sizeOf(dims) : null,
]);
/** The number of axes of x, as a tensor. */
export const rank: Measure = measure("Rank", true, (dims) => [dims?.length ?? null]);

function reshaped(from: StaticShape, to: StaticShape): StaticShape {
  if (to === null) return null;
  const given = to.filter((dimension) => dimension !== -1);
  if (to.length - given.length > 1) {
    throw new ValueError(`only one size may be -1, but the shape is ${formatShape(to)}.`);
  }
  if (!isFullyKnown(from) || !isFullyKnown(given)) return to.map((n) => (n === -1 ? null : n));
  const total = sizeOf(from);
  const known = sizeOf(given);
  const result = to.map((n) => (n === -1 ? total / known : n!));
  if (result.every(Number.isInteger) && sizeOf(result) === total) return result;
  throw new ValueError(
    `cannot reshape ${formatShape(from)}, which has ${total} elements, to ${formatShape(to)}. ` +
      `The sizes must multiply to ${total}; one of them may be -1.`,
  );
}

function reshapingOp<Attrs>(
  type: string,
  inferShape: (inputs: readonly Tensor[], attrs: Attrs) => StaticShape,
): Op<Attrs> {
  return defineOp<Attrs>({
    type,
    traits: plainTraits("layout"),
    exact: true,
    shapeOnly: [1],
    infer: (inputs, attrs) => ({ dtype: inputs[0].dtype, shape: inferShape(inputs, attrs) }),
    lower: (b, [x], lowering) => b.reshape(x, lowering.shape),
    gradient: (dy, { inputs: [x] }) => [reshapeLike(dy, x)],
    staticValue: ([x]) => staticIntegers(x),
  });
}

export const reshapeOp: Op<undefined> = reshapingOp<undefined>("Reshape", ([x, to]) =>
  reshaped(x.staticShape, sizesIn(to, -1)),
);

/** The same elements in another shape. One size may be -1, to be worked out. */
export function reshape(
  x: TensorLike,
  to: ShapeLike | number,
  ...options: LastOptions<NameOption>
): Tensor {
  const operands = [toOperand("reshape", x), toLengthOrShape("reshape", to)];
  return apply(reshapeOp, operands, undefined, readName("reshape", options));
}

const expandDimsOp = reshapingOp<{ axis: number }>(
  "ExpandDims",
  ([{ staticShape: dims }], { axis }) =>
    dims && dims.toSpliced(normalizeAxis(axis, dims.length + 1), 0, 1),
);

/** x with a new axis of size 1. */
export function expandDims(
  x: TensorLike,
  axis: number,
  ...options: LastOptions<NameOption>
): Tensor {
  const attrs = { axis: toInteger("expandDims", "axis", axis) };
  return apply(expandDimsOp, [toOperand("expandDims", x)], attrs, readName("expandDims", options));
}

const squeezeOp = reshapingOp<{ axes: number[] | null }>(
  "Squeeze",
  ([{ staticShape: dims }], { axes }) => {
    if (dims === null) return null;
    if (axes === null) return isFullyKnown(dims) ? dims.filter((n) => n !== 1) : null;
    const dropped = normalizeAxes(axes, dims.length);
    const wide = dropped.find((axis) => (dims[axis] ?? 1) !== 1);
    if (wide === undefined) return dims.filter((_, axis) => !dropped.includes(axis));
    throw new ValueError(
      `axis ${wide} of ${formatShape(dims)} does not have size 1. Name one that does.`,
    );
  },
);

export interface SqueezeOptions extends NameOption {
  /** By default, every axis of size 1. */
  axis?: Axes;
}

/** x without axes of size 1. */
export function squeeze(x: TensorLike, ...options: ShortOptions<SqueezeOptions, Axes>): Tensor {
  const { axis, name } = readShortOptions<SqueezeOptions>("squeeze", options, ["axis", "name"]);
  const axes = axis === undefined ? null : toAxisList("squeeze", axis);
  return apply(squeezeOp, [toOperand("squeeze", x)], { axes }, name);
}

function axisOrder(perm: number[] | null, axisCount: number): number[] {
  if (perm === null) return allAxes(axisCount).reverse();
  if (perm.length === axisCount && normalizeAxes(perm, axisCount).length === axisCount) {
    return perm.map((axis) => normalizeAxis(axis, axisCount));
  }
  throw new ValueError(
    `perm must list each of the ${axisCount} axes once, but it is ${describe(perm)}.`,
  );
}

const transposeOp: Op<{ perm: number[] | null }> = defineOp({
  type: "Transpose",
  traits: plainTraits("layout"),
  exact: true,
  infer([{ dtype, staticShape }], { perm }) {
    const dims = staticShape ?? perm?.map(() => null);
    return { dtype, shape: dims ? axisOrder(perm, dims.length).map((axis) => dims[axis]) : null };
  },
  lower: (_b, [x], { attrs }) => permute(x, axisOrder(attrs.perm, x.shape.length)),
  gradient(dy, { attrs: { perm } }) {
    const order = perm && axisOrder(perm, perm.length);
    return [
      apply(transposeOp, [dy], { perm: order && order.map((_, axis) => order.indexOf(axis)) }),
    ];
  },
});

export interface TransposeOptions extends NameOption {
  /** The old axis that each new one is. By default they are reversed. */
  perm?: readonly number[];
}

/** x with its axes in another order. */
export function transpose(
  x: TensorLike,
  ...options: ShortOptions<TransposeOptions, readonly number[]>
): Tensor {
  const { perm, name } = readShortOptions<TransposeOptions>("transpose", options, ["perm", "name"]);
  const attrs = { perm: perm === undefined ? null : toAxisList("transpose", perm) };
  return apply(transposeOp, [toOperand("transpose", x)], attrs, name);
}

const broadcastToOp: Op<undefined> = defineOp({
  type: "BroadcastTo",
  traits: plainTraits("move"),
  exact: true,
  shapeOnly: [1],
  infer([x, to]) {
    const target = sizesIn(to);
    if (broadcastsTo(x.staticShape, target)) return { dtype: x.dtype, shape: target };
    throw new ValueError(
      `cannot broadcast ${formatShape(x.staticShape)} to ${formatShape(target)}. ` +
        `Counting from the last axis, each size must be 1 or the target's.`,
    );
  },
  lower: (_b, [x]) => x,
  gradient: (dy, { inputs: [x] }) => [sumLike(dy, x)],
});

/** x repeated along new leading axes, and along its axes of size 1. */
export function broadcastTo(
  x: TensorLike,
  to: ShapeLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const operands = [toOperand("broadcastTo", x), toShapeOperand("broadcastTo", to)];
  return apply(broadcastToOp, operands, undefined, readName("broadcastTo", options));
}

const reverseOp: Op<{ axes: number[] }> = defineOp({
  type: "ReverseV2",
  label: "reverse",
  traits: plainTraits("layout"),
  exact: true,
  infer(inputs, { axes }) {
    if (inputs[0].staticShape !== null) normalizeAxes(axes, inputs[0].rank);
    return sameAsFirst(inputs);
  },
  lower: (_b, [x], { attrs }) =>
    normalizeAxes(attrs.axes, x.shape.length).reduce((view, axis) => flip(view, axis), x),
  gradient: (dy, { attrs }) => [apply(reverseOp, [dy], attrs)],
});

/** x in the opposite order along the given axes. */
export function reverse(x: TensorLike, axis: Axes, ...options: LastOptions<NameOption>): Tensor {
  const attrs = { axes: toAxisList("reverse", axis) };
  return apply(reverseOp, [toOperand("reverse", x)], attrs, readName("reverse", options));
}
