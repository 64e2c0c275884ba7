// Ops that lay copies of their operands out side by side.
import { labelled } from "../core/apply.ts";
import { toOperand, toOperands } from "../core/convert.ts";
import type { AxisOptions } from "../core/methods.ts";
import { toInteger } from "../core/static-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { enclosingCall } from "../core/user-call.ts";
import { isPlainObject } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkAxisCount, isTooLarge, workingArrayTooLarge } from "../numeric/limits.ts";
import {
  checkChoice,
  type NameOption,
  readOptions,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import {
  type Dimension,
  formatShape,
  isFullyKnown,
  normalizeAxis,
  sizeOf,
} from "../numeric/shape.ts";
import { multiply } from "./arithmetic.ts";
import { composite } from "./composite.ts";
import { floordiv } from "./division.ts";
import { gather } from "./gather.ts";
import { iota } from "./sequences.ts";
import { broadcastTo, reshape, shape as shapeOf, size } from "./shape.ts";
import { at } from "./slice.ts";

function flatShapeOf({ staticShape }: Tensor): Dimension[] {
  return [isFullyKnown(staticShape) ? sizeOf(staticShape) : null];
}

/** A count of 0 leaves nothing to divide, and so does one beyond int32 that has passed the limits. */
function divisorFor(count: number): number {
  return Math.min(Math.max(count, 1), 2 ** 31 - 1);
}

/** For each slice of the result, the slice that it copies. */
function placesFor(counts: readonly number[], total: number): Int32Array {
  if (isTooLarge("i32", [total])) throw workingArrayTooLarge(enclosingCall()!, "i32", [total]);
  const places = new Int32Array(total);
  let end = 0;
  counts.forEach((count, place) => places.fill(place, end, (end += count)));
  return places;
}

/** Each slice along an axis several times over: one count for all, or one each. With no axis, x is flattened. */
export function repeat(
  x: TensorLike,
  repeats: number | Tensor | readonly number[],
  ...options: ShortOptions<AxisOptions, number>
): Tensor {
  const given = readShortOptions<AxisOptions>("repeat", options, ["axis", "name"]);
  const operand = toOperand("repeat", x);
  const counts = [repeats].flat().map((count) => toInteger("repeat", "a count", count, 0));
  const axis = toInteger("repeat", "axis", given.axis ?? 0);
  const dims = given.axis === undefined ? flatShapeOf(operand) : operand.staticShape;
  const along = labelled("repeat", () => dims && normalizeAxis(axis, dims.length));
  const length = dims && dims[along!];
  if (counts.length !== 1 && counts.length !== length) {
    throw new ValueError(
      `repeat: axis ${axis} of ${formatShape(dims)} does not match ${counts.length} counts. ` +
        `Give one, or one for each slice.`,
    );
  }
  const sum = counts.reduce((all, count) => all + count, 0);
  const total = counts.length === 1 ? length && length * sum : sum;
  const result = dims && dims.with(along!, total);
  return composite("repeat", { operands: [operand], result }, () => {
    const source = given.axis === undefined ? reshape(operand, [-1]) : operand;
    const places =
      counts.length === 1
        ? floordiv(
            iota("repeat", total ?? multiply(at(shapeOf(source), axis), sum)),
            divisorFor(sum),
          )
        : placesFor(counts, sum);
    return gather(source, places, { axis, name: given.name ?? "Repeat" });
  });
}

export interface MeshgridOptions extends NameOption {
  /** With `"xy"`, the default, the first two axes of the grid are swapped. */
  indexing?: "xy" | "ij";
}

/** For each vector, its values spread over the grid that all of them span. */
export function meshgrid(...args: (TensorLike | MeshgridOptions)[]): Tensor[] {
  const options = isPlainObject(args.at(-1)) ? (args.pop() as MeshgridOptions) : undefined;
  const { indexing = "xy", name } = readOptions("meshgrid", options, ["indexing", "name"]);
  const swaps = checkChoice("meshgrid", "indexing", indexing, ["xy", "ij"]) === "xy";
  const vectors = toOperands("meshgrid", args as TensorLike[]);
  const axisOf = (i: number): number => (swaps && vectors.length > 1 && i < 2 ? 1 - i : i);
  checkAxisCount(vectors.length, "meshgrid");
  const result = vectors.map((_, axis) => flatShapeOf(vectors[axisOf(axis)])[0]);
  return composite("meshgrid", { operands: vectors, result }, () => {
    const grid = vectors.map((_, axis) => size(vectors[axisOf(axis)]));
    return vectors.map((vector, i) => {
      const line = grid.map((length, axis) => (axis === axisOf(i) ? length : 1));
      return broadcastTo(reshape(vector, line), grid, { name });
    });
  });
}
