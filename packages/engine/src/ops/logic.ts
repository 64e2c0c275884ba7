import type { Builder } from "../compiler/builder.ts";
import { broadcast, type Value } from "../compiler/value.ts";
import { apply } from "../core/apply.ts";
import { BOOLS, checkKind, commonDType, FLOATS, ORDERED } from "../core/checks.ts";
import { toOperand, toOperands } from "../core/convert.ts";
import { defineOp, type Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { plainTraits } from "../core/traits.ts";
import { isPlainObject } from "../numeric/describe.ts";
import type { DTypeKind } from "../numeric/dtype.ts";
import { UnimplementedError } from "../numeric/errors.ts";
import type { VariantValue } from "../numeric/host-array.ts";
import {
  type LastOptions,
  type NameOption,
  readLastOptions,
  readName,
} from "../numeric/options.ts";
import { broadcastShapes, type StaticShape } from "../numeric/shape.ts";
import { sumLike } from "./broadcast.ts";
import {
  binary,
  type BinaryFunction,
  type Elementwise,
  unary,
  type UnaryFunction,
} from "./elementwise.ts";

function predicate(
  accepts: readonly DTypeKind[] | undefined,
  lower: Elementwise["lower"],
): Elementwise {
  return { accepts, traits: { kind: "compare" }, exact: true, result: () => "bool", lower };
}

/** Variants are equal when their labels are and they hold the same JavaScript value. */
function isEqual(b: Builder, x: Value, y: Value): Value {
  if (x.type !== "object") return b.eq(x, y);
  const shape = broadcastShapes(x.shape, y.shape);
  return b.host([broadcast(x, shape), broadcast(y, shape)], "bool", shape, (xs, ys, out) => {
    for (let i = 0; i < out.length; i++) {
      const p = xs[i] as string | VariantValue;
      const q = ys[i] as string | VariantValue;
      const areVariants = typeof p !== "string" && typeof q !== "string";
      out[i] = Number(
        areVariants ? p.typeName === q.typeName && Object.is(p.value, q.value) : p === q,
      );
    }
  });
}

/** x == y, in any dtype. NaN equals nothing. */
export const equal: BinaryFunction = binary("Equal", predicate(undefined, isEqual));
/** x != y, in any dtype. */
export const notEqual: BinaryFunction = binary(
  "NotEqual",
  predicate(undefined, (b, x, y) => b.not(isEqual(b, x, y))),
);
/** x < y. */
export const less: BinaryFunction = binary(
  "Less",
  predicate(ORDERED, (b, x, y) => b.lt(x, y)),
);
/** x ≤ y. */
export const lessEqual: BinaryFunction = binary(
  "LessEqual",
  predicate(ORDERED, (b, x, y) => b.le(x, y)),
);
/** x > y. */
export const greater: BinaryFunction = binary(
  "Greater",
  predicate(ORDERED, (b, x, y) => b.lt(y, x)),
);
/** x ≥ y. */
export const greaterEqual: BinaryFunction = binary(
  "GreaterEqual",
  predicate(ORDERED, (b, x, y) => b.le(y, x)),
);
/** True where both are. */
export const logicalAnd: BinaryFunction = binary(
  "LogicalAnd",
  predicate(BOOLS, (b, x, y) => b.and(x, y)),
);
/** True where either is. */
export const logicalOr: BinaryFunction = binary(
  "LogicalOr",
  predicate(BOOLS, (b, x, y) => b.or(x, y)),
);
/** True where exactly one is. */
export const logicalXor: BinaryFunction = binary(
  "LogicalXor",
  predicate(BOOLS, (b, x, y) => b.xor(x, y)),
);
/** True where x is false. */
export const logicalNot: UnaryFunction = unary(
  "LogicalNot",
  predicate(BOOLS, (b, x) => b.not(x)),
);
/** True where x is NaN. */
export const isNan: UnaryFunction = unary(
  "IsNan",
  predicate(FLOATS, (b, x) => b.ne(x, x)),
);
/** True where x is infinite. */
export const isInf: UnaryFunction = unary(
  "IsInf",
  predicate(FLOATS, (b, x) => b.eq(b.abs(x), Infinity)),
);
/** True where x is neither infinite nor NaN. */
export const isFinite: UnaryFunction = unary(
  "IsFinite",
  predicate(FLOATS, (b, x) => b.lt(b.abs(x), Infinity)),
);

export const selectOp: Op<undefined> = defineOp({
  type: "SelectV2",
  label: "where",
  traits: { ...plainTraits("select"), isElementwise: true },
  exact: true,
  infer(inputs) {
    checkKind(inputs[0].dtype, BOOLS, "conditions");
    const shape = inputs.reduce<StaticShape>((all, x) => broadcastShapes(all, x.staticShape), []);
    return { dtype: commonDType(inputs.slice(1)), shape };
  },
  lower: (b, [condition, x, y]) => b.select(condition, x, y),
  gradient: (dy, { inputs: [condition, x, y] }) => [
    null,
    () => sumLike(where(condition, dy, 0), x),
    () => sumLike(where(condition, 0, dy), y),
  ],
});

export interface WhereOptions extends NameOption {
  x: TensorLike;
  y: TensorLike;
}

/** x where the condition holds, and y elsewhere. All three broadcast. */
export function where(
  condition: TensorLike,
  x: TensorLike,
  y: TensorLike,
  options?: NameOption,
): Tensor;
export function where(condition: TensorLike, options: WhereOptions): Tensor;
export function where(
  condition: TensorLike,
  first: TensorLike | WhereOptions,
  second?: TensorLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const isNamed = second === undefined && isPlainObject(first);
  const { x, y, name } = isNamed
    ? readLastOptions("where", [first, ...options] as unknown as [WhereOptions], ["x", "y", "name"])
    : { x: first as TensorLike, y: second, name: readName("where", options) };
  if (x === undefined || y === undefined) {
    throw new UnimplementedError(
      "where: give both choices, as in tf.where(condition, x, y). Listing the true positions would " +
        "make a shape depend on values; read the condition with .arraySync() for that.",
    );
  }
  const operands = [toOperand("where", condition, "bool"), ...toOperands("where", [x, y])];
  return apply(selectOp, operands, undefined, name);
}
