import { apply } from "../core/apply.ts";
import { toOperand } from "../core/convert.ts";
import { defineOp, type Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { identityTraits } from "../core/traits.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  type LastOptions,
  type NameOption,
  readName,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import { formatShape, shapesAgree, type StaticShape } from "../numeric/shape.ts";
import { type StaticShapeLike, toStaticShape } from "../numeric/tensor-shape.ts";
import { placeholderOp } from "./graph-ops.ts";
import { currentGraph } from "./recorder.ts";

export interface PlaceholderOptions extends NameOption {
  /** With null for a size that may vary. Without it, any shape may be fed. */
  shape?: StaticShapeLike;
}

/** A graph's input, to be fed at each `session.run`. */
export function placeholder(
  dtype: DType,
  ...options: ShortOptions<PlaceholderOptions, StaticShapeLike>
): Tensor {
  const { shape = null, name } = readShortOptions<PlaceholderOptions>("placeholder", options, [
    "shape",
    "name",
  ]);
  currentGraph("placeholder");
  dtypeInfo(dtype);
  return apply(placeholderOp, [], { dtype, shape: toStaticShape("placeholder", shape) }, name);
}

export const placeholderWithDefaultOp: Op<{ shape: StaticShape }> = defineOp({
  type: "PlaceholderWithDefault",
  traits: identityTraits(),
  exact: true,
  infer([{ dtype, staticShape }], { shape }) {
    if (shapesAgree(staticShape, shape)) return { dtype, shape };
    throw new ValueError(
      `the default has shape ${formatShape(staticShape)}, which does not fit ${formatShape(shape)}.`,
    );
  },
  lower() {
    throw new Error("A session replaces it by its feed or its default.");
  },
  gradient: (dy) => [dy],
});

/** A graph's input that yields `value` unless it is fed. Gradients pass to `value`. */
export function placeholderWithDefault(
  value: TensorLike,
  shape: StaticShapeLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const { label } = placeholderWithDefaultOp;
  currentGraph(label);
  const attrs = { shape: toStaticShape(label, shape) };
  return apply(
    placeholderWithDefaultOp,
    [toOperand(label, value)],
    attrs,
    readName(label, options),
  );
}
