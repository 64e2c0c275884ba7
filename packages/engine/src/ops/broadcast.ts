// Gradients reshape and sum "like" a tensor, not to a shape, which a graph may not know.
import { reduce } from "../compiler/folds.ts";
import { apply } from "../core/apply.ts";
import { defineOp, type Op, type Spec } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import { plainTraits } from "../core/traits.ts";
import { allAxes, type Dimension, surelySameShape } from "../numeric/shape.ts";

/** `infer` for an op whose result has its first input's dtype and its second input's shape. */
export function shapedLikeSecond([x, like]: readonly Tensor[]): Spec {
  return { dtype: x.dtype, shape: like.staticShape };
}

/** `infer` for an op whose result has its first input's dtype and shape. */
export function sameAsFirst([x]: readonly Tensor[]): Spec {
  return { dtype: x.dtype, shape: x.staticShape };
}

/** The axes of `to` along which a tensor of shape `from` is repeated to fill it. */
function broadcastAxes(from: readonly Dimension[], to: readonly Dimension[]): number[] {
  const extra = to.length - from.length;
  return allAxes(to.length).filter((axis) => to[axis] !== (axis < extra ? 1 : from[axis - extra]));
}

const sumLikeOp: Op<undefined> = defineOp({
  type: "SumLike",
  traits: {
    kind: "arithmetic",
    autocast: "widest",
    contracts: ([x, like]) => [broadcastAxes(like.staticShape!, x.staticShape!)],
    poles: [],
  },
  shapeOnly: [1],
  infer: shapedLikeSecond,
  lower(b, [x], { shape }) {
    return b.reshape(reduce(b, "sum", x, broadcastAxes(shape, x.shape)), shape);
  },
  gradient: (dy, { inputs: [x] }) => [broadcastLike(dy, x)],
});

const broadcastLikeOp: Op<undefined> = defineOp({
  type: "BroadcastLike",
  traits: plainTraits("move"),
  exact: true,
  shapeOnly: [1],
  infer: shapedLikeSecond,
  lower: (_b, [x]) => x,
  gradient: (dy, { inputs: [x] }) => [sumLike(dy, x)],
});

const reshapeLikeOp: Op<undefined> = defineOp({
  type: "ReshapeLike",
  traits: plainTraits("layout"),
  exact: true,
  shapeOnly: [1],
  infer: shapedLikeSecond,
  lower: (b, [x], { shape }) => b.reshape(x, shape),
  gradient: (dy, { inputs: [x] }) => [reshapeLike(dy, x)],
});

function unlessSame(op: Op<undefined>, x: Tensor, like: Tensor): Tensor {
  return surelySameShape(x.staticShape, like.staticShape) ? x : apply(op, [x, like], undefined);
}

/** Undoes a broadcast: sums `x` down to the shape of `like`. */
export function sumLike(x: Tensor, like: Tensor): Tensor {
  return unlessSame(sumLikeOp, x, like);
}

export function broadcastLike(x: Tensor, like: Tensor): Tensor {
  return unlessSame(broadcastLikeOp, x, like);
}

export function reshapeLike(x: Tensor, like: Tensor): Tensor {
  return unlessSame(reshapeLikeOp, x, like);
}
