import { labelled, recorderOf } from "../core/apply.ts";
import { checkKind, REALS } from "../core/checks.ts";
import { toIndexTensor, toTensor } from "../core/convert.ts";
import type { ShapeLike } from "../core/methods.ts";
import { staticIntegers } from "../core/static-value.ts";
import { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { InvalidArgumentError, ValueError } from "../numeric/errors.ts";
import { checkAxisCount } from "../numeric/limits.ts";
import { formatShape, type StaticShape } from "../numeric/shape.ts";
import { cast } from "./cast.ts";

/** A user's shape as the integer tensor that an op takes. */
export function toShapeOperand(caller: string, shape: ShapeLike): Tensor {
  if (!Array.isArray(shape)) return toIndexTensor(caller, shape);
  const sizes = shape as readonly (number | Tensor | null)[];
  checkAxisCount(sizes.length, caller);
  if (sizes.includes(null)) {
    throw new ValueError(
      `${caller}: the shape ${describe(sizes)} is only partially known. Give every size; ` +
        `in a graph, tf.shape(x) has those that are known only at run time.`,
    );
  }
  if (!sizes.some((size) => size instanceof Tensor)) return toIndexTensor(caller, shape);
  const asInt32 = (size: number | Tensor | null): Tensor =>
    size instanceof Tensor ? cast(size, "int32") : toTensor(size!, "int32");
  return labelled(caller, () => toTensor(sizes.map(asInt32)));
}

/** As `toShapeOperand`, for the ops in which TensorFlow takes one number as a vector's length. */
export function toLengthOrShape(caller: string, shape: ShapeLike | number): Tensor {
  return toShapeOperand(caller, typeof shape === "number" ? [shape] : shape);
}

/** What is known of the numbers in a shape operand, none of which may be below `least`. */
export function sizesIn(operand: Tensor, least: number = 0): StaticShape {
  const own = operand.staticShape;
  checkKind(operand.dtype, REALS, "shapes");
  if (own !== null && own.length !== 1) {
    throw new ValueError(
      `a shape must be a vector, such as [2, 3], but this one has shape ${formatShape(own)}.`,
    );
  }
  const length = own?.[0] ?? null;
  checkAxisCount(length ?? 0);
  const sizes =
    staticIntegers(operand) ?? (length === null ? null : Array.from({ length }, () => null));
  if (!sizes?.some((size) => size !== null && size < least)) return sizes;
  // As in TensorFlow, a size that is found only while running is a fault of the data.
  const Class = recorderOf(operand)?.kind === "trace" ? InvalidArgumentError : ValueError;
  throw new Class(`the shape ${formatShape(sizes)} has a negative size. Sizes must be 0 or more.`);
}
