import { apply, labelled } from "../core/apply.ts";
import { type Autocast, withContext } from "../core/context.ts";
import type { Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import { type DType, formatOf, isFloat, widerFloat } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  callSynchronously,
  checkArity,
  checkChoice,
  checkUnset,
  readOptions,
} from "../numeric/options.ts";
import { cast } from "../ops/cast.ts";
import { throughScaledCast, withScaledGradient } from "./scaled-cast.ts";

export interface AutocastOptions {
  /**
   * `"perTensor"` scales each operand of a product to fill the dtype's range, as fp8 needs. The
   * product then comes out in float32.
   */
  scaling?: "none" | "perTensor";
  /** Under per-tensor scaling, the dtype of a product's gradient: float8_e5m2 for float8_e4m3fn, else the same. */
  gradientDtype?: DType;
}

const floatsAmong = (operands: readonly Tensor[]): DType[] =>
  operands.map(({ dtype }) => dtype).filter(isFloat);

const castFloats = (operands: readonly Tensor[], dtype: DType): Tensor[] =>
  operands.map((x) => (isFloat(x.dtype) && x.dtype !== dtype ? cast(x, dtype) : x));

/** Floats may be indices or sizes too, and only the op knows which of its operands must agree. */
function accepts<Attrs>(op: Op<Attrs>, operands: readonly Tensor[], attrs: Attrs): boolean {
  try {
    op.infer(operands, attrs);
    return true;
  } catch {
    return false;
  }
}

function widened<Attrs>(
  op: Op<Attrs>,
  operands: readonly Tensor[],
  attrs: Attrs,
): readonly Tensor[] {
  const dtypes = floatsAmong(operands);
  if (op.traits.autocast === "float32")
    return castFloats(operands, dtypes.reduce(widerFloat, "float32"));
  if (dtypes.every((dtype) => dtype === dtypes[0]) || accepts(op, operands, attrs)) return operands;
  const all = castFloats(operands.slice(op.variable ? 1 : 0), dtypes.reduce(widerFloat));
  return op.variable ? [operands[0], ...all] : all;
}

function policyFor(dtype: DType, options: AutocastOptions | undefined): Autocast {
  const { scaling = "none", gradientDtype } = readOptions("autocast", options, [
    "scaling",
    "gradientDtype",
  ]);
  const isScaled = checkChoice("autocast", "scaling", scaling, ["none", "perTensor"]) !== "none";
  if (gradientDtype !== undefined && !isScaled) {
    throw new ValueError(`autocast: gradientDtype needs { scaling: "perTensor" }.`);
  }
  const backward = gradientDtype ?? (dtype === "float8_e4m3fn" ? "float8_e5m2" : dtype);
  labelled("autocast", () => [dtype, backward].forEach((each) => formatOf(each)));
  return {
    key: isScaled ? `${dtype}/${backward}` : dtype,
    apply(op, operands, attrs, name) {
      const isFactor = (x: Tensor, i: number): boolean =>
        isFloat(x.dtype) && !op.shapeOnly?.includes(i);
      const isProduct = op.traits.autocast === "narrow" && operands.filter(isFactor).length === 2;
      if (!isProduct) return apply(op, widened(op, operands, attrs), attrs, name);
      const round = (x: Tensor): Tensor =>
        isScaled ? throughScaledCast(x, dtype) : x.dtype === dtype ? x : cast(x, dtype);
      const rounded = operands.map((x, i) => (isFactor(x, i) ? round(x) : x));
      if (!isScaled) return apply(op, rounded, attrs, name);
      return withScaledGradient(apply(op, widened(op, rounded, attrs), attrs, name), backward);
    },
  };
}

/**
 * Inside the callback, matmul, einsum and convolution run in `dtype`; softmax, losses, sums, `exp`
 * and `log` in float32; and other ops widen mixed floats to the wider. Gradients come back in each
 * variable's dtype. A graph obeys it where it is built or imported, not where it is run. A null
 * dtype turns it off.
 */
export function autocast<T>(dtype: DType | null, callback: () => T): T;
export function autocast<T>(dtype: DType, options: AutocastOptions, callback: () => T): T;
export function autocast<T>(
  dtype: DType | null,
  ...rest: [() => T] | [AutocastOptions, () => T]
): T {
  checkArity("autocast", arguments, ["dtype", "options", "callback"]);
  const [options, callback] = rest.length === 1 ? [undefined, rest[0]] : rest;
  if (dtype === null) {
    for (const [option, value] of Object.entries(options ?? {})) {
      if (option === "scaling" && value === "none") continue;
      checkUnset("autocast", option, value, "the dtype is null");
    }
  }
  const policy = dtype === null ? undefined : policyFor(dtype, options);
  return withContext({ autocast: policy }, () => callSynchronously("autocast", callback));
}
