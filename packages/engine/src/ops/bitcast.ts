import { apply } from "../core/apply.ts";
import { checkKind, NUMBERS } from "../core/checks.ts";
import { toOperand } from "../core/convert.ts";
import { defineOp, type Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { bitsOfElement, byteWidth, elementOfBits } from "../numeric/bytes.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import type { HostArray } from "../numeric/host-array.ts";
import { type NameOption, readName } from "../numeric/options.ts";
import { dimensionsAgree, formatShape } from "../numeric/shape.ts";

function reinterpret(from: DType, to: DType, source: HostArray, target: HostArray): void {
  const [sourceBits, targetBits] = [from, to].map((dtype) => BigInt(8 * byteWidth(dtype)));
  let [held, heldBits, written] = [0n, 0n, 0];
  for (const element of source) {
    held |= bitsOfElement(from, element) << heldBits;
    for (heldBits += sourceBits; heldBits >= targetBits; heldBits -= targetBits) {
      target[written++] = elementOfBits(to, held);
      held >>= targetBits;
    }
  }
}

const WORDS: readonly DType[] = ["float32", "int32", "uint32"];

const bitcastOp: Op<{ dtype: DType }> = defineOp({
  type: "Bitcast",
  exact: true,
  infer([{ dtype: from, staticShape: shape }], { dtype }) {
    for (const side of [from, dtype]) checkKind(side, [...NUMBERS, "quantized"]);
    const ratio = byteWidth(dtype) / byteWidth(from);
    if (ratio === 1 || shape === null) return { dtype, shape };
    if (ratio < 1) return { dtype, shape: [...shape, 1 / ratio] };
    if (shape.length > 0 && dimensionsAgree(shape.at(-1)!, ratio))
      return { dtype, shape: shape.slice(0, -1) };
    throw new ValueError(
      `one ${dtype} takes ${ratio} values of ${from}, so the last axis must have size ${ratio}, ` +
        `but the shape is ${formatShape(shape)}.`,
    );
  },
  lower(b, [x], { inputDtypes: [from], dtype, shape }) {
    const { storage } = dtypeInfo(dtype);
    if (from === dtype) return x;
    if (!WORDS.includes(from) || !WORDS.includes(dtype)) {
      return b.host([x], storage, shape, (source, target) =>
        reinterpret(from, dtype, source, target),
      );
    }
    return from === "float32" || dtype === "float32"
      ? b.bitcast(x, storage as "f32" | "i32" | "u32")
      : b.convert(x, storage);
  },
});

/**
 * The same bits read as another dtype, little-endian. A narrower dtype adds a last axis, and a wider
 * one uses it up. A NaN's sign and payload are not kept.
 */
export function bitcast(x: TensorLike, dtype: DType, options?: NameOption): Tensor {
  return apply(bitcastOp, [toOperand("bitcast", x)], { dtype }, readName("bitcast", options));
}
