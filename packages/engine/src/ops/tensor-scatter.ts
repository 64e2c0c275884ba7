// The scatters that give a new tensor, and leave their operand as it is.
import { apply } from "../core/apply.ts";
import { commonDType, NUMBERS } from "../core/checks.ts";
import { toIndexTensor, toOperands } from "../core/convert.ts";
import { defineOp } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { ValueError } from "../numeric/errors.ts";
import { type NameOption, readName } from "../numeric/options.ts";
import { formatShape, shapesAgree } from "../numeric/shape.ts";
import { negative } from "./arithmetic.ts";
import { zerosLike } from "./fill.ts";
import { gatherNd } from "./gather-nd.ts";
import { combining, flattenCoordinates, pickedNdShape, scatterTraits } from "./indices.ts";

export type TensorScatter = (
  tensor: TensorLike,
  indices: TensorLike,
  updates: TensorLike,
  options?: NameOption,
) => Tensor;

function tensorScatter(kind: "Update" | "Add" | "Sub"): TensorScatter {
  const label = `tensorScatterNd${kind}`;
  const op = defineOp({
    type: `TensorScatter${kind}`,
    label,
    traits: scatterTraits(kind, true),
    exact: true,
    infer([x, indices, updates]) {
      const dtype = commonDType([x, updates], kind === "Update" ? undefined : NUMBERS);
      const expected = pickedNdShape(x.staticShape, indices);
      if (shapesAgree(expected, updates.staticShape)) return { dtype, shape: x.staticShape };
      throw new ValueError(
        `these indices need updates of shape ${formatShape(expected)}, but got ${formatShape(updates.staticShape)}.`,
      );
    },
    lower(b, [x, indices, updates], { dtype, shape }) {
      const { rows, flatShape } = flattenCoordinates(b, label, indices, shape);
      const combine = combining(b, kind, dtype);
      return b.reshape(b.scatter(b.reshape(x, flatShape), rows, updates, combine), shape);
    },
    gradient: (dy, { inputs: [, indices, updates] }) => [
      () => (kind === "Update" ? tensorScatterNdUpdate(dy, indices, zerosLike(updates)) : dy),
      null,
      () => (kind === "Sub" ? negative(gatherNd(dy, indices)) : gatherNd(dy, indices)),
    ],
  });
  return (tensor, indices, updates, ...options) => {
    const [x, values] = toOperands(label, [tensor, updates]);
    const operands = [x, toIndexTensor(label, indices), values];
    return apply(op, operands, undefined, readName(label, options));
  };
}

/** A copy with the elements or slices at the coordinates in the last axis of `indices` replaced. */
export const tensorScatterNdUpdate: TensorScatter = tensorScatter("Update");
/** A copy with `updates` added at the coordinates in the last axis of `indices`. */
export const tensorScatterNdAdd: TensorScatter = tensorScatter("Add");
/** A copy with `updates` subtracted at the coordinates in the last axis of `indices`. */
export const tensorScatterNdSub: TensorScatter = tensorScatter("Sub");
