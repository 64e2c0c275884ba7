// How much room the tensors of a file take, and in which dtypes.
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { bytesPerElement } from "../numeric/host-array.ts";
import { type Shape, sizeOf } from "../numeric/shape.ts";
import { checkLimit, MAX_BYTES } from "./input.ts";

/** About what a string or a complex number takes as a JavaScript object. */
const OBJECT_BYTES = 64;

export const itemSizeOf = (dtype: DType): number => dtypeInfo(dtype).bits / 8;

/** The memory for so many elements, which is more than the file's for a narrow dtype. */
function memoryFor(dtype: DType, count: number): number {
  return count * (bytesPerElement(dtypeInfo(dtype).storage) || OBJECT_BYTES);
}

export function checkMemory(arrays: readonly { dtype: DType; shape: Shape }[]): void {
  const total = arrays.reduce((sum, { dtype, shape }) => sum + memoryFor(dtype, sizeOf(shape)), 0);
  checkLimit("in memory the tensors would take", total, MAX_BYTES, "bytes");
}

/** The dtype in which a format that has only `supported` can hold every value of `dtype`. */
export function storedDType(dtype: DType, supported: readonly DType[]): DType {
  const { kind, bits, signed } = dtypeInfo(dtype);
  if (supported.includes(dtype)) return dtype;
  if (kind === "float") return "float32";
  if (kind === "quantized") return `${signed ? "" : "u"}int${bits}`;
  throw new TypeError(`this format cannot hold ${dtype} tensors. Leave them out, or convert them.`);
}
