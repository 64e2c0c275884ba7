// Ops that lay copies of their operands out side by side.
import { labelled } from "../core/apply.ts";
import { toOperand, toOperands } from "../core/convert.ts";
import type { AxisOptions } from "../core/methods.ts";
import { toInteger } from "../core/static-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { isPlainObject } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  checkChoice,
  type NameOption,
  readOptions,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import { formatShape, normalizeAxis } from "../numeric/shape.ts";
import { multiply } from "./arithmetic.ts";
import { floordiv } from "./division.ts";
import { gather } from "./gather.ts";
import { iota } from "./sequences.ts";
import { broadcastTo, reshape, shape as shapeOf, size } from "./shape.ts";
import { at } from "./slice.ts";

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
  return labelled("repeat", () => {
    const source = given.axis === undefined ? reshape(operand, [-1]) : operand;
    const dims = source.staticShape;
    const length = dims && dims[normalizeAxis(axis, dims.length)];
    if (counts.length !== 1 && counts.length !== length) {
      throw new ValueError(
        `axis ${axis} of ${formatShape(dims)} does not match ${counts.length} counts. Give one, or one for each slice.`,
      );
    }
    const total = (): Tensor => multiply(at(shapeOf(source), axis), counts[0]);
    const places =
      counts.length === 1
        ? floordiv(iota("repeat", length === null ? total() : length * counts[0]), counts[0] || 1)
        : counts.flatMap((count, place) => Array.from({ length: count }, () => place));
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
  const grid = vectors.map((_, axis) => size(vectors[axisOf(axis)]));
  return vectors.map((vector, i) => {
    const line = grid.map((length, axis) => (axis === axisOf(i) ? length : 1));
    return broadcastTo(reshape(vector, line), grid, { name });
  });
}
