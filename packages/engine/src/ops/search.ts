import type { Builder } from "../compiler/builder.ts";
import { reduce, reduceKeeping } from "../compiler/folds.ts";
import type { Value } from "../compiler/value.ts";
import { apply } from "../core/apply.ts";
import { checkKind, ORDERED } from "../core/checks.ts";
import { toOperand } from "../core/convert.ts";
import type { ArgReduceOptions } from "../core/methods.ts";
import { defineOp } from "../core/op.ts";
import { toInteger } from "../core/static-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import type { DType } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { readShortOptions, type ShortOptions } from "../numeric/options.ts";
import { formatShape, normalizeAxis } from "../numeric/shape.ts";

/** The least of the i32 `positions` at which x is extreme over the axes. NaN counts as extreme. */
export function firstExtreme(
  b: Builder,
  which: "max" | "min",
  x: Value,
  axes: readonly number[],
  positions: Value,
): Value {
  const isExtreme = b.or(b.eq(x, reduceKeeping(b, which, x, axes)), b.ne(x, x));
  return reduce(b, "min", b.select(isExtreme, positions, 2 ** 31 - 1), axes);
}

type ArgReduce = (x: TensorLike, ...options: ShortOptions<ArgReduceOptions, number>) => Tensor;

function argReduce(type: string, which: "max" | "min"): ArgReduce {
  const label = `arg${which}`;
  const op = defineOp<{ axis: number; outputType: DType }>({
    type,
    label,
    traits: {
      kind: "compare",
      autocast: "widest",
      contracts: ([x], { axis }) => [[normalizeAxis(axis, x.rank)]],
      poles: [],
    },
    infer([{ dtype, staticShape }], { axis, outputType }) {
      checkKind(dtype, [...ORDERED, "bool"]);
      checkKind(outputType, ["int"], "output types");
      if (staticShape === null) return { dtype: outputType, shape: null };
      const along = normalizeAxis(axis, staticShape.length);
      if (staticShape[along] !== 0)
        return { dtype: outputType, shape: staticShape.toSpliced(along, 1) };
      throw new ValueError(
        `axis ${axis} of ${formatShape(staticShape)} is empty, so it has no ${which}.`,
      );
    },
    lower(b, [x], { attrs }) {
      const axis = normalizeAxis(attrs.axis, x.shape.length);
      return firstExtreme(b, which, x, [axis], b.iota(x.shape, axis));
    },
  });
  return (x, ...options) => {
    const allowed = ["axis", "outputType", "name"] as const;
    const {
      axis = 0,
      outputType = "int64",
      name,
    } = readShortOptions<ArgReduceOptions>(label, options, allowed);
    return apply(
      op,
      [toOperand(label, x)],
      { axis: toInteger(label, "axis", axis), outputType },
      name,
    );
  };
}

/** The index of the first greatest element along an axis, 0 by default, as int64. */
export const argmax: ArgReduce = argReduce("ArgMax", "max");
/** The index of the first least element along an axis, 0 by default, as int64. */
export const argmin: ArgReduce = argReduce("ArgMin", "min");
