import { reduce } from "../compiler/folds.ts";
import { broadcast } from "../compiler/value.ts";
import { apply } from "../core/apply.ts";
import { checkRank } from "../core/checks.ts";
import { toOperand } from "../core/convert.ts";
import type { ShapeLike } from "../core/methods.ts";
import { defineOp, type Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { plainTraits } from "../core/traits.ts";
import { type LastOptions, type NameOption, readName } from "../numeric/options.ts";
import { allAxes, type Shape } from "../numeric/shape.ts";
import { shapedLikeSecond } from "./broadcast.ts";
import { sizesIn, toShapeOperand } from "./shape-operand.ts";

/** The tiled shape with each axis split in two: which copy, and where in it. */
function splitByCopy(one: Shape, tiled: Shape): Shape {
  return one.flatMap((size, axis) => [size === 0 ? 1 : tiled[axis] / size, size]);
}

const tileOp: Op<undefined> = defineOp({
  type: "Tile",
  traits: plainTraits("move"),
  exact: true,
  shapeOnly: [1],
  infer([x, multiples]) {
    const counts = sizesIn(multiples);
    if (counts === null) return { dtype: x.dtype, shape: x.staticShape?.map(() => null) ?? null };
    checkRank(x, `with ${counts.length} multiples, the input`, counts.length);
    const shape = counts.map((count, axis) => {
      const size = x.staticShape?.[axis] ?? null;
      return size === null || count === null ? null : size * count;
    });
    return { dtype: x.dtype, shape };
  },
  lower(b, [x], { shape }) {
    const single = b.reshape(x, splitByCopy(x.shape, x.shape));
    return b.reshape(broadcast(single, splitByCopy(x.shape, shape)), shape);
  },
  gradient: (dy, { inputs: [x, multiples] }) => [apply(tileGradOp, [dy, x, multiples], undefined)],
});

const tileGradOp: Op<undefined> = defineOp({
  type: "TileGrad",
  traits: {
    kind: "arithmetic",
    autocast: "widest",
    contracts: ([dy]) => [allAxes(dy.rank)],
    poles: [],
  },
  shapeOnly: [1, 2],
  infer: shapedLikeSecond,
  lower: (b, [dy], { shape }) =>
    reduce(
      b,
      "sum",
      b.reshape(dy, splitByCopy(shape, dy.shape)),
      shape.map((_, axis) => 2 * axis),
    ),
  gradient: (dy, { inputs: [, , multiples] }) => [tile(dy, multiples)],
});

/** x repeated along each axis as many times as `multiples` says. */
export function tile(
  x: TensorLike,
  multiples: ShapeLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const operands = [toOperand("tile", x), toShapeOperand("tile", multiples)];
  return apply(tileOp, operands, undefined, readName("tile", options));
}
