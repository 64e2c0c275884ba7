// Tensors as they travel: each element in the bits of its dtype, whatever the engine stores it as.
import { tensorFromElements } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { InvalidArgumentError } from "../numeric/errors.ts";
import type { FloatFormat } from "../numeric/float-format.ts";
import { type HostArray, VariantValue } from "../numeric/host-array.ts";
import { bitsOf, codesOf, decodeElements, encodeElements, valuesOf } from "../numeric/packing.ts";
import type { Shape } from "../numeric/shape.ts";

export interface Packed {
  readonly dtype: DType;
  readonly shape: Shape;
  /** Bytes, or the elements themselves where they have no compact form. */
  readonly data: HostArray;
}

/** A format that files do not hold, and whose codes are packed end to end here. */
function oddFormat(dtype: DType): FloatFormat | undefined {
  const { format, bits } = dtypeInfo(dtype);
  return bits < 16 && bits !== 8 ? format : undefined;
}

/** Undefined if an element has no code: a tensor may hold NaN in a format that has none. */
function packCodes(format: FloatFormat, elements: Float32Array): Uint8Array | undefined {
  const [codes, words] = [codesOf(format), bitsOf(elements)];
  const bytes = new Uint8Array(Math.ceil((words.length * format.bits) / 8));
  for (let i = 0, bit = 0; i < words.length; i++, bit += format.bits) {
    const code = codes.get(words[i]);
    if (code === undefined) return undefined;
    for (let at = bit >>> 3, rest = code << (bit & 7); rest > 0; rest >>= 8) bytes[at++] |= rest;
  }
  return bytes;
}

function unpackCodes(format: FloatFormat, bytes: Uint8Array, length: number): Float32Array {
  const [values, elements] = [valuesOf(format), new Float32Array(length)];
  for (let i = 0, bit = 0; i < length; i++, bit += format.bits) {
    const at = bit >>> 3;
    const window = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16);
    elements[i] = values[(window >> (bit & 7)) & (values.length - 1)];
  }
  return elements;
}

function cloneVariants(name: string, elements: HostArray): HostArray {
  try {
    return structuredClone(elements);
  } catch (cause) {
    throw new InvalidArgumentError(
      `The variant "${name}" cannot be sent to another task. Keep only plain data in it.`,
      { cause },
    );
  }
}

function encode({ dtype, name }: Tensor, elements: HostArray): HostArray {
  if (dtype === "string") return elements;
  if (dtype === "variant") return cloneVariants(name, elements);
  const odd = oddFormat(dtype);
  if (odd !== undefined) return packCodes(odd, elements as Float32Array) ?? elements.slice();
  if (![8, 16, 32, 64, 128].includes(dtypeInfo(dtype).bits)) return elements.slice();
  const bytes = encodeElements(dtype, elements);
  // A message would take along the whole of the buffer that a view is on.
  return bytes.length === bytes.buffer.byteLength ? bytes : bytes.slice();
}

export async function pack(tensor: Tensor): Promise<Packed> {
  const { dtype, shape } = tensor;
  return { dtype, shape, data: encode(tensor, await tensor.store().read()) };
}

function decode({ dtype, shape, data }: Packed): HostArray {
  if (dtype === "variant") {
    return (data as VariantValue[]).map(({ typeName, value }) => new VariantValue(typeName, value));
  }
  if (!(data instanceof Uint8Array)) return data;
  const odd = oddFormat(dtype);
  return odd
    ? unpackCodes(
        odd,
        data,
        shape.reduce((size, length) => size * length, 1),
      )
    : decodeElements(dtype, data, false);
}

export function unpack(packed: Packed, name?: string): Tensor {
  return tensorFromElements(packed.dtype, packed.shape, decode(packed), name);
}

/** Text counts as UTF-8. A variant, whose size is not known, counts as nothing. */
export function sizeInBytes({ dtype, data }: Packed): number {
  if (ArrayBuffer.isView(data)) return data.byteLength;
  return dtype === "string" ? new TextEncoder().encode((data as string[]).join("")).length : 0;
}
