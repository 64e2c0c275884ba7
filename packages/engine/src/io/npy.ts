import { labelled } from "../core/apply.ts";
import { tensorFromElements, toTensor } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import { type DType, dtypeInfo, formatOf } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { allocate, type HostArray } from "../numeric/host-array.ts";
import {
  denseStrides,
  formatShape,
  formatShapeAsTuple,
  type Shape,
  sizeOf,
} from "../numeric/shape.ts";
import {
  checkOneArgument,
  type LastOptions,
  readLastOptions,
  unlessIndexed,
} from "../numeric/options.ts";
import { byteWidth, decodeElements, encodeElements } from "../numeric/packing.ts";
import { checkMemory, itemSizeOf, storedDType } from "./binary.ts";
import {
  type Bytes,
  checkLimit,
  checkStoredShape,
  damaged,
  joinBytes,
  MAX_BYTES,
  startsWith,
  toBytes,
  truncated,
  viewOf,
  wrongKind,
} from "./input.ts";

const MAGIC = "\x93NUMPY";
const MAX_HEADER_BYTES = 10_000;
const ALIGNMENT = 64;

const CODES: Record<string, string> = {
  bool: "b1",
  int8: "i1",
  int16: "i2",
  int32: "i4",
  int64: "i8",
  uint8: "u1",
  uint16: "u2",
  uint32: "u4",
  uint64: "u8",
  float16: "f2",
  float32: "f4",
  float64: "f8",
  complex64: "c8",
  complex128: "c16",
};

/**
 * What NumPy writes for these types of ml_dtypes. It knows bfloat16 only as two raw bytes, and
 * every 8-bit type but one as one raw byte, `V1`.
 */
const ML_DTYPES = new Map<string, DType>([
  ["V2", "bfloat16"],
  ["f1", "float8_e5m2"],
]);

export interface NpyOptions {
  /** The dtype of an array that NumPy saved as raw bytes, as it does the 8-bit floats of ml_dtypes. */
  rawDtype?: DType;
}

/** An array whose header has been checked against its data. */
export interface StoredArray {
  readonly descr: string;
  readonly dtype: DType;
  readonly itemSize: number;
  readonly shape: Shape;
  readonly isFortran: boolean;
  readonly data: Uint8Array;
}

function rawSizeOf(rawDtype: DType): number {
  labelled("rawDtype", () => formatOf(rawDtype));
  return byteWidth(rawDtype);
}

/** Refuses a `rawDtype` that none of the arrays was read as. */
export function checkRawDtypeUsed(
  rawDtype: DType | undefined,
  arrays: readonly StoredArray[],
): void {
  if (rawDtype === undefined) return;
  if (arrays.some(({ descr, dtype }) => descr.includes("V") && dtype === rawDtype)) return;
  throw new ValueError(
    `rawDtype is ${rawDtype}, for an array of raw bytes with the dtype "V${rawSizeOf(rawDtype)}", but the file has ` +
      `${describe(arrays.map(({ descr }) => descr))}. To convert a tensor, use x.cast or tf.bitcast.`,
  );
}

function readDescr(
  descr: string | undefined,
  rawDtype: DType | undefined,
): { dtype: DType; itemSize: number } {
  const code = descr?.replace(/^[<>|=]/, "") ?? "";
  if (rawDtype !== undefined && code === `V${rawSizeOf(rawDtype)}`) {
    return { dtype: rawDtype, itemSize: rawSizeOf(rawDtype) };
  }
  if (code === "V1") {
    throw new ValueError(
      `the array has the dtype ${describe(descr)}, one raw byte, which NumPy writes for most types of ml_dtypes. ` +
        `Say which it is, as in { rawDtype: "float8_e4m3fn" }, or save array.astype("float32").`,
    );
  }
  if (/^[US]\d+$/.test(code)) {
    return { dtype: "string", itemSize: Number(code.slice(1)) * (code[0] === "U" ? 4 : 1) };
  }
  const dtype = Object.keys(CODES).find((name) => CODES[name] === code) ?? ML_DTYPES.get(code);
  if (dtype !== undefined) return { dtype, itemSize: itemSizeOf(dtype) };
  const what = descr === undefined ? "a structured dtype" : `the dtype ${describe(descr)}`;
  throw new ValueError(
    `the array has ${what}${code === "O" ? " (pickled objects)" : ""}, which no tensor holds. ` +
      `In NumPy, save plain arrays of numbers or text, as with array.astype("float32").`,
  );
}

function splitFile(bytes: Uint8Array): { header: string; data: Uint8Array } {
  if (bytes.length === 0 || !startsWith(bytes, MAGIC.slice(0, bytes.length))) {
    throw wrongKind(bytes, "an .npy file");
  }
  const version = bytes[MAGIC.length] ?? 1;
  if (version < 1 || version > 3) throw damaged(`its format version is ${version}, not 1 to 3`);
  const start = version === 1 ? 10 : 12;
  if (bytes.length < start) throw truncated("the header", start, bytes.length);
  const length =
    version === 1 ? viewOf(bytes).getUint16(8, true) : viewOf(bytes).getUint32(8, true);
  if (bytes.length < start + length) throw truncated("the header", start + length, bytes.length);
  checkLimit("the header has", length, MAX_HEADER_BYTES, "bytes");
  const header = new TextDecoder().decode(bytes.subarray(start, start + length));
  return { header, data: bytes.subarray(start + length) };
}

export function parseNpy(bytes: Uint8Array, rawDtype: DType | undefined): StoredArray {
  const { header, data } = splitFile(bytes);
  const field = (key: string, pattern: RegExp): string | undefined => {
    const match = new RegExp(`['"]${key}['"]\\s*:\\s*(?:${pattern.source})`).exec(header);
    if (match === null) throw damaged(`its header has no valid "${key}"`);
    return match[1];
  };
  const descr = field("descr", /['"]([^'"]*)['"]|\[/);
  const { dtype, itemSize } = readDescr(descr, rawDtype);
  const isFortran = field("fortran_order", /(True|False)/) === "True";
  const sizes = field("shape", /\(([^)]*)\)/)!.match(/[^\s,]+/g) ?? [];
  // Python 2 put an L after a long integer.
  const shape = checkStoredShape(sizes.map((size) => Number(size.replace(/(\d)L$/, "$1"))));
  const needed = sizeOf(shape) * itemSize;
  const what = `${dtype} data of shape ${formatShape(shape)}`;
  if (data.length < needed) throw truncated(what, needed, data.length);
  if (data.length > needed)
    throw damaged(`${what} needs ${needed} bytes, but it has ${data.length}`);
  return { descr: descr!, dtype, itemSize, shape, isFortran, data };
}

/** NumPy pads each string with NULs to one width, in UTF-32 or as bytes. */
function decodeStrings({ descr, data, itemSize, shape }: StoredArray): string[] {
  const view = viewOf(data);
  const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
  const unit = descr.includes("U") ? 4 : 1;
  const codeAt = (at: number): number =>
    unit === 1 ? data[at] : view.getUint32(at, descr[0] !== ">");
  return Array.from({ length: sizeOf(shape) }, (_, i) => {
    const start = i * itemSize;
    let end = start + itemSize;
    let text = "";
    while (end > start && codeAt(end - unit) === 0) end -= unit;
    if (unit === 1) return utf8.decode(data.subarray(start, end));
    for (let at = start; at < end; at += unit) {
      if (codeAt(at) > 0x10ffff) throw damaged(`string ${i} is not valid text`);
      text += String.fromCodePoint(codeAt(at));
    }
    return text;
  });
}

function fromFortranOrder(elements: HostArray, { dtype, shape }: StoredArray): HostArray {
  const ordered = allocate(dtypeInfo(dtype).storage, elements.length);
  const strides = denseStrides(shape);
  const index = shape.map(() => 0);
  for (let from = 0, to = 0; from < elements.length; from++) {
    ordered[to] = elements[from];
    for (let axis = 0; axis < shape.length; axis++) {
      to += strides[axis];
      if (++index[axis] < shape[axis]) break;
      to -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return ordered;
}

export function toStoredTensor(stored: StoredArray): Tensor {
  const { descr, dtype, shape, data, isFortran } = stored;
  const elements =
    dtype === "string" ? decodeStrings(stored) : decodeElements(dtype, data, descr[0] === ">");
  return tensorFromElements(
    dtype,
    shape,
    isFortran ? fromFortranOrder(elements, stored) : elements,
  );
}

/** The tensor in a NumPy .npy file, of either byte order and in C or Fortran order. */
export function decodeNpy(bytes: Bytes, ...options: LastOptions<NpyOptions>): Tensor {
  const { rawDtype } = readLastOptions("decodeNpy", unlessIndexed(options), ["rawDtype"]);
  return labelled("decodeNpy", () => {
    const stored = parseNpy(toBytes(bytes), rawDtype);
    checkRawDtypeUsed(rawDtype, [stored]);
    checkMemory([stored]);
    return toStoredTensor(stored);
  });
}

function encodeStrings(strings: readonly string[]): [code: string, data: Uint8Array] {
  if (strings.some((text) => text.endsWith("\0"))) {
    throw new ValueError("NumPy drops the NUL characters that end a string. Remove them first.");
  }
  const rows = strings.map((text) => Array.from(text, (letter) => letter.codePointAt(0)!));
  const width = rows.reduce((most, row) => Math.max(most, row.length), 1);
  checkLimit("the file would have", 4 * width * rows.length, MAX_BYTES, "bytes");
  const codes = new Uint32Array(width * rows.length);
  rows.forEach((row, i) => codes.set(row, i * width));
  return [`U${width}`, new Uint8Array(codes.buffer)];
}

export function writeNpy(tensor: Tensor): Uint8Array<ArrayBuffer> {
  const dtype = storedDType(tensor.dtype, [...Object.keys(CODES), "string"]);
  const elements = tensor.store().readSync();
  const [code, data] =
    dtype === "string"
      ? encodeStrings(elements as string[])
      : [CODES[dtype], encodeElements(dtype, elements)];
  const descr = (itemSizeOf(dtype) === 1 ? "|" : "<") + code;
  const text = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${formatShapeAsTuple(tensor.shape)}, }`;
  const length = Math.ceil((text.length + 11) / ALIGNMENT) * ALIGNMENT - 10;
  const header = `${MAGIC}\x01\x00${String.fromCharCode(length & 0xff, length >> 8)}${text.padEnd(length - 1)}\n`;
  return joinBytes([Uint8Array.from(header, (letter) => letter.charCodeAt(0)), data]);
}

/** The bytes of an .npy file. Floats that NumPy lacks, such as bfloat16, are written exactly as float32. */
export function encodeNpy(tensor: TensorLike): Uint8Array<ArrayBuffer> {
  checkOneArgument("encodeNpy", arguments, "tensor");
  return labelled("encodeNpy", () => writeNpy(toTensor(tensor)));
}
