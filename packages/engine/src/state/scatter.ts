import { apply } from "../core/apply.ts";
import { toIndexTensor, toOperand } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import type { DType } from "../numeric/dtype.ts";
import {
  checkBoolean,
  checkChoice,
  type LastOptions,
  readLastOptions,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import { constant } from "../ops/constant.ts";
import type { ScatterKind } from "../ops/indices.ts";
import type { ShapeOptions } from "../ops/shape.ts";
import { Bfloat16View } from "./bfloat16-scope.ts";
import { Variable, type WriteOptions } from "./variable.ts";
import { scatterOp } from "./variable-ops.ts";

/** Writes `updates`, a row for each index or one scalar for all, and yields the whole new value. */
export type Scatter = (
  variable: Variable,
  indices: TensorLike,
  updates: TensorLike,
  options?: WriteOptions,
) => Tensor;

export function checkVariable(caller: string, value: unknown): Variable {
  if (value instanceof Variable) return value;
  if (value instanceof Bfloat16View) throw value.readOnlyError(caller);
  throw new TypeError(
    `${caller}: expected a variable, but got ${describe(value)}. Make one with new tf.Variable(initial).`,
  );
}

function readWriteName(caller: string, options: LastOptions<WriteOptions>): string | undefined {
  const { name, useLocking } = readLastOptions(caller, options, ["name", "useLocking"]);
  checkBoolean(caller, "useLocking", useLocking);
  return name;
}

function scatter(kind: ScatterKind, byCoordinates: boolean = false): Scatter {
  const op = scatterOp(kind, byCoordinates);
  const { label } = op;
  return (variable, indices, updates, ...options) => {
    const name = readWriteName(label, options);
    const { dtype } = checkVariable(label, variable);
    return apply(
      op,
      [variable, toIndexTensor(label, indices), toOperand(label, updates, dtype)],
      undefined,
      name,
    );
  };
}

/** Replaces rows of a variable. Of repeated indices the last wins. */
export const scatterUpdate: Scatter = scatter("Update");
/** Adds to rows of a variable. Repeated indices apply in turn. */
export const scatterAdd: Scatter = scatter("Add");
/** Subtracts from rows of a variable. */
export const scatterSub: Scatter = scatter("Sub");
/** Multiplies rows of a variable. */
export const scatterMul: Scatter = scatter("Mul");
/** Divides rows of a variable. Integers are truncated. */
export const scatterDiv: Scatter = scatter("Div");
/** Lowers rows of a variable to the updates, where those are less. */
export const scatterMin: Scatter = scatter("Min");
/** Raises rows of a variable to the updates, where those are greater. */
export const scatterMax: Scatter = scatter("Max");
/** Replaces the elements or slices at the coordinates in the last axis of `indices`. */
export const scatterNdUpdate: Scatter = scatter("Update", true);
/** Adds to the elements or slices at the coordinates in the last axis of `indices`. */
export const scatterNdAdd: Scatter = scatter("Add", true);
/** Subtracts from the elements or slices at the coordinates in the last axis of `indices`. */
export const scatterNdSub: Scatter = scatter("Sub", true);

type Write = (variable: Variable, value: TensorLike, options?: WriteOptions) => Tensor;

function write(method: "assign" | "assignAdd" | "assignSub"): Write {
  return (variable, value, ...options) => {
    const name = readWriteName(method, options);
    return checkVariable(method, variable)[method](value, { name });
  };
}

/** `variable.assign(value)`. */
export const assign: Write = write("assign");
/** `variable.assignAdd(value)`. */
export const assignAdd: Write = write("assignAdd");
/** `variable.assignSub(value)`. */
export const assignSub: Write = write("assignSub");

/** A variable's shape as a tensor, without reading the variable. */
export function variableShape(
  variable: Variable,
  ...options: ShortOptions<ShapeOptions, DType>
): Tensor {
  const { outType = "int32", name = "VariableShape" } = readShortOptions<ShapeOptions>(
    "variableShape",
    options,
    ["outType", "name"],
  );
  const dtype = checkChoice("variableShape", "outType", outType, ["int32", "int64"]);
  return constant(checkVariable("variableShape", variable).shape, { dtype, name });
}
