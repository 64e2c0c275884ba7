import * as tf from "../src/index.ts";
import { MODES } from "./modes.ts";

export const FLOAT_DTYPES = [
  ..."float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2".split(" "),
  ..."float6_e2m3fn float6_e3m2fn float4_e2m1fn".split(" "),
  tf.floatFormat({ exponentBits: 5, mantissaBits: 6 }),
];
export const INTEGER_DTYPES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split(" ");
export const QUANTIZED_DTYPES = "qint8 quint8 qint16 quint16 qint32".split(" ");
export const NUMERIC_DTYPES = [...FLOAT_DTYPES, ...INTEGER_DTYPES, "complex64", "complex128"];
/** All but variant, which has no literal. */
export const PLAIN_DTYPES = [...NUMERIC_DTYPES, ...QUANTIZED_DTYPES, "bool", "string"];

/** Small whole numbers, nested, as a dtype's values read: 2 is `2n`, `true`, `"2"` or `{ re: 2, im: 0 }`. */
export function asRead(dtype: string, value: any): any {
  if (Array.isArray(value)) return value.map((item) => asRead(dtype, item));
  if (dtype.startsWith("complex")) return { re: value, im: 0 };
  if (dtype === "string") return value === 0 ? "" : String(value);
  return dtype === "bool" ? value !== 0 : dtype.endsWith("int64") ? BigInt(value) : value;
}

/** Runs a program eagerly, or in a session. */
export const EAGER_AND_GRAPH = [
  ["eagerly", MODES.eager],
  ["in a graph", MODES.session],
] as const;
