// Elements as they lie in memory elsewhere: little-endian, each at its dtype's own width.
import { type DType, dtypeInfo, realDType } from "./dtype.ts";
import { decodeFloat, encodeFloat } from "./float-format.ts";
import type { Complex, Scalar } from "./host-array.ts";

/** A format of an odd width, such as float6, lies in the low bits of 1, 2 or 4 bytes. */
export function byteWidth(dtype: DType): number {
  return 2 ** Math.max(Math.ceil(Math.log2(dtypeInfo(dtype).bits / 8)), 0);
}

/** The bit pattern of a numeric element. */
export function bitsOfElement(dtype: DType, element: Scalar): bigint {
  const { kind, bits, format } = dtypeInfo(dtype);
  if (format !== undefined) return encodeFloat(format, element as number);
  if (kind !== "complex") return BigInt.asUintN(bits, BigInt(element as number | bigint));
  const [part, { re, im }] = [realDType(dtype), element as Complex];
  return bitsOfElement(part, re) | (bitsOfElement(part, im) << BigInt(bits / 2));
}

/** The element that the low bits of `code` stand for. */
export function elementOfBits(dtype: DType, code: bigint): Scalar {
  const { kind, bits, signed, format } = dtypeInfo(dtype);
  if (format !== undefined) return decodeFloat(format, BigInt.asUintN(bits, code));
  if (kind === "complex") {
    const [re, im] = [code, code >> BigInt(bits / 2)].map((half) =>
      elementOfBits(realDType(dtype), half),
    );
    return { re, im } as Complex;
  }
  const whole = signed ? BigInt.asIntN(bits, code) : BigInt.asUintN(bits, code);
  return bits === 64 ? whole : Number(whole);
}
