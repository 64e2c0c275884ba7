import { apply, labelled, recorderOf } from "../core/apply.ts";
import { onCpu } from "../core/backend.ts";
import { checkKind, checkRank, commonDType, FLOATS, REALS } from "../core/checks.ts";
import { eagerly } from "../core/context.ts";
import { toIndexTensor, toOperand } from "../core/convert.ts";
import { defineOp, type Op, withLabel } from "../core/op.ts";
import { staticIntegers, toInteger } from "../core/static-value.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { plainTraits } from "../core/traits.ts";
import { isPlainObject } from "../numeric/describe.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkAxisCount } from "../numeric/limits.ts";
import {
  checkAgree,
  checkArity,
  type LastOptions,
  type NameOption,
  readName,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import { add, ceil, divide, multiply, subtract } from "./arithmetic.ts";
import { cast, roundResult } from "./cast.ts";
import { composite } from "./composite.ts";
import type { DTypeOptions } from "./fill.ts";
import { equal, where } from "./logic.ts";
import { oneHot } from "./one-hot.ts";
import { broadcastTo } from "./shape.ts";

const iotaOp: Op<undefined> = defineOp({
  type: "Iota",
  label: "range",
  traits: plainTraits("source"),
  exact: true,
  shapeOnly: [0],
  infer([count]) {
    checkRank(count, "a count", 0);
    const length = staticIntegers(count)?.[0] ?? null;
    if (length === null || length >= 0) return { dtype: "int32", shape: [length] };
    throw new ValueError(
      `it would have ${length} elements. delta must lead from start toward limit.`,
    );
  },
  lower: (b, _inputs, { shape }) => b.iota(shape),
});

/** 0, 1, … up to `count`, in int32. */
export function iota(label: string, count: number | Tensor): Tensor {
  return apply(withLabel(iotaOp, label), [toIndexTensor(label, count)], undefined);
}

/** The scalars in the dtype in which a sequence of `dtype` is worked out: float32 for narrow floats. */
function toWorkingScalars(caller: string, values: TensorLike[], dtype: DType): Tensor[] {
  const { kind, compute } = dtypeInfo(dtype);
  const working = kind === "float" ? (compute === "f64" ? "float64" : "float32") : dtype;
  return values.map((value) => {
    const scalar =
      value instanceof Tensor ? cast(value, working) : toOperand(caller, value, working);
    labelled(caller, () => checkRank(scalar, "each bound", 0));
    return scalar;
  });
}

function dtypeOf(caller: string, values: TensorLike[]): DType {
  const tensors = values.filter((value) => value instanceof Tensor);
  if (tensors.length > 0) return labelled(caller, () => commonDType(tensors));
  return values.some((value) => typeof value === "bigint") ? "int64" : "float32";
}

function countSteps(start: Tensor, limit: Tensor, delta: Tensor): number | Tensor {
  const count = (): Tensor => {
    // Integers are widened first, as the distance between two may not fit their dtype.
    const wide = dtypeInfo(start.dtype).kind === "int" ? "int64" : start.dtype;
    return ceil(divide(subtract(cast(limit, wide), cast(start, wide)), cast(delta, wide)));
  };
  if ([start, limit, delta].some((x) => recorderOf(x) !== undefined)) return count();
  const steps = eagerly(() => onCpu(count).item());
  if (Number.isFinite(steps) && !Object.is(steps, -0)) return steps;
  const [from, to, step] = [start, limit, delta].map((x) => Number(x.item()));
  if (from === to && step !== 0) return 0;
  throw new ValueError(
    `range: steps of ${step} do not lead from ${from} to ${to}. Give a delta that does.`,
  );
}

export interface RangeOptions extends DTypeOptions {
  limit?: TensorLike;
  delta?: TensorLike;
}

/** `start`, `start + delta`, … up to but not including `limit`. `range(n)` starts at 0. */
export function range(limit: TensorLike, options?: RangeOptions): Tensor;
export function range(start: TensorLike, limit: TensorLike, options?: RangeOptions): Tensor;
export function range(
  start: TensorLike,
  limit: TensorLike,
  delta: TensorLike,
  options?: DTypeOptions | DType,
): Tensor;
export function range(...args: (TensorLike | RangeOptions | undefined)[]): Tensor {
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const hasOptions = isPlainObject(given.at(-1)) || typeof given.at(-1) === "string";
  const options = readShortOptions<RangeOptions>("range", hasOptions ? [given.pop()] : [], [
    "dtype",
    "limit",
    "delta",
    "name",
  ]);
  checkArity("range", given, ["start", "limit", "delta"]);
  checkAgree("range", "the limit as an argument or as an option", given[1], options.limit);
  checkAgree("range", "delta as an argument or as an option", given[2], options.delta);
  const [first, second = options.limit, step = options.delta ?? 1] = given as TensorLike[];
  const bounds = second === undefined ? [0, first, step] : [first, second, step];
  const dtype = labelled("range", () =>
    checkKind(options.dtype ?? dtypeOf("range", bounds), REALS, "dtypes"),
  );
  const [start, limit, delta] = toWorkingScalars("range", bounds, dtype);
  const count = countSteps(start, limit, delta);
  return composite("range", { result: [typeof count === "number" ? count : null] }, () => {
    const steps = cast(iota("range", count), start.dtype);
    return roundResult("range", add(start, multiply(steps, delta)), dtype, options.name ?? "range");
  });
}

/** `num` evenly spaced values from `start` to `stop`, both included. */
export function linspace(
  start: TensorLike,
  stop: TensorLike,
  num: number | Tensor,
  ...options: ShortOptions<DTypeOptions, DType>
): Tensor {
  const { dtype = dtypeOf("linspace", [start, stop]), name = "linspace" } =
    readShortOptions<DTypeOptions>("linspace", options, ["dtype", "name"]);
  labelled("linspace", () => checkKind(dtype, FLOATS, "dtypes"));
  const count = toInteger("linspace", "num", num, 0);
  const gaps = Math.max(count - 1, 1);
  const [first, last] = toWorkingScalars("linspace", [start, stop], dtype);
  return composite("linspace", { result: [count] }, () => {
    const steps = iota("linspace", count);
    const values = add(
      first,
      multiply(cast(steps, first.dtype), divide(subtract(last, first), gaps)),
    );
    return roundResult("linspace", where(equal(steps, gaps), last, values), dtype, name);
  });
}

export interface EyeOptions extends DTypeOptions {
  numColumns?: number | Tensor;
  batchShape?: readonly number[];
}

/** An identity matrix, or a batch of them. */
export function eye(
  numRows: number | Tensor,
  ...options: ShortOptions<EyeOptions, number | Tensor>
): Tensor {
  const {
    numColumns = numRows,
    batchShape = [],
    dtype,
    name = "eye",
  } = readShortOptions<EyeOptions>("eye", options, ["numColumns", "batchShape", "dtype", "name"]);
  const [rows, columns] = Object.entries({ numRows, numColumns }).map(([role, count]) =>
    count instanceof Tensor ? count : toInteger("eye", role, count, 0),
  );
  checkAxisCount(batchShape.length, "eye");
  const result = [...batchShape, rows, columns].map((size) =>
    typeof size === "number" ? size : null,
  );
  return composite("eye", { result }, () =>
    broadcastTo(oneHot(iota("eye", rows), columns, { dtype }), [...batchShape, rows, columns], {
      name,
    }),
  );
}

const bandPartOp: Op<{ numLower: number; numUpper: number }> = defineOp({
  type: "MatrixBandPart",
  label: "bandPart",
  traits: plainTraits("move"),
  exact: true,
  infer([x]) {
    checkRank(x, "the input", 2, Infinity);
    return { dtype: checkKind(x.dtype, ["float", "int", "complex", "bool"]), shape: x.staticShape };
  },
  lower(b, [x], { attrs: { numLower, numUpper }, shape }) {
    const matrix = shape.slice(-2);
    const above = b.sub(b.iota(matrix, 1), b.iota(matrix, 0));
    const [lower, upper] = [numLower, numUpper].map((n, i) =>
      n < 0 ? matrix[i] : Math.min(n, matrix[i]),
    );
    return b.select(b.and(b.le(-lower, above), b.le(above, upper)), x, 0);
  },
  gradient: (dy, { attrs }) => [apply(bandPartOp, [dy], attrs)],
});

/** Keeps so many diagonals below and above the main one, -1 meaning all, and zeroes the rest. */
export function bandPart(
  x: TensorLike,
  numLower: number,
  numUpper: number,
  ...options: LastOptions<NameOption>
): Tensor {
  const attrs = {
    numLower: toInteger("bandPart", "numLower", numLower),
    numUpper: toInteger("bandPart", "numUpper", numUpper),
  };
  return apply(bandPartOp, [toOperand("bandPart", x)], attrs, readName("bandPart", options));
}
