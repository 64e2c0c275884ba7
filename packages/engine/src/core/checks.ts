// Checks for `infer`. Their messages leave out the op's name, which `apply` adds.
import { type DType, dtypeInfo, type DTypeKind } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { formatShape } from "../numeric/shape.ts";
import type { Tensor } from "./tensor.ts";

export const FLOATS: readonly DTypeKind[] = ["float"];
export const INEXACT: readonly DTypeKind[] = ["float", "complex"];
export const REALS: readonly DTypeKind[] = ["float", "int"];
export const ORDERED: readonly DTypeKind[] = ["float", "int", "quantized"];
export const NUMBERS: readonly DTypeKind[] = ["float", "int", "complex"];
export const BOOLS: readonly DTypeKind[] = ["bool"];

export function checkKind(
  dtype: DType,
  kinds: readonly DTypeKind[],
  role: string = "tensors",
): DType {
  const { kind, storage } = dtypeInfo(dtype);
  if (kinds.includes(kind)) return dtype;
  const target = { float: "float32", int: "int32", complex: "complex64" }[kinds[0] as string];
  const advice = storage === "object" ? "" : ` Cast it first: x.cast("${target ?? kinds[0]}").`;
  throw new TypeError(`it takes ${kinds.join(" or ")} ${role}, but got ${dtype}.${advice}`);
}

/** The dtype that the tensors share. Dtypes are never promoted. */
export function commonDType(tensors: readonly Tensor[], kinds?: readonly DTypeKind[]): DType {
  const { dtype } = tensors[0];
  for (const other of tensors) {
    if (other.dtype === dtype) continue;
    throw new TypeError(
      `the operands have different dtypes, ${dtype} and ${other.dtype}. ` +
        `Cast one of them: x.cast("${dtype}") or x.cast("${other.dtype}").`,
    );
  }
  return kinds === undefined ? dtype : checkKind(dtype, kinds);
}

/** Passes an unknown rank. */
export function checkRank(
  tensor: Pick<Tensor, "staticShape">,
  role: string,
  least: number,
  most: number = least,
): void {
  const shape = tensor.staticShape;
  if (shape === null || (shape.length >= least && shape.length <= most)) return;
  const wanted =
    most === least ? `${least}` : most === Infinity ? `${least} or more` : `${least} to ${most}`;
  throw new ValueError(
    `${role} must have rank ${wanted}, but its shape is ${formatShape(shape)}. Reshape it first.`,
  );
}
