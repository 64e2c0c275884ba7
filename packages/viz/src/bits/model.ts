import { decodeFloat, encodeFloat, formatOf, powerOfTwo } from "@halfstep/engine/formats";
import * as v from "valibot";
import { exactDecimal, fieldsOf, FLOAT_DTYPES, floatDtype } from "../data/floats.ts";
import { isSubnormal, neighbour } from "../data/floats.ts";
import { listOf, title } from "../data/kind.ts";
import { anyNumber, storedNumber, type StoredNumber } from "../data/numbers.ts";
import { categoryColor } from "../figure/colors.ts";
import { brief } from "../figure/format.ts";

export const bitsSettings = {
  title,
  dtype: v.optional(floatDtype, "float16"),
  dtypes: v.optional(listOf(floatDtype, 16), FLOAT_DTYPES),
};

export const bitsSchema = v.pipe(
  v.object({ ...bitsSettings, value: anyNumber }),
  v.transform((data) => ({ ...data, dtypes: [...new Set([...data.dtypes, data.dtype])] })),
);

export type StoredBits = v.InferInput<typeof bitsSchema>;
/** `code` is there once the reader flips a bit: a NaN has many, and its value tells none. */
export type BitsData = v.InferOutput<typeof bitsSchema> & { code?: bigint };

export interface BitsState {
  dtype?: string;
  value?: StoredNumber;
  /** `BitsData`'s, in binary. */
  code?: string;
  /** What is in the box, which may not be a number yet. */
  typed?: string;
}

export function bitsStateSchema(data: BitsData): v.GenericSchema<unknown, BitsState> {
  return v.pipe(
    v.object({
      dtype: v.optional(v.picklist(data.dtypes)),
      value: v.optional(storedNumber),
      code: v.optional(v.pipe(v.string(), v.regex(/^[01]+$/))),
      typed: v.optional(v.string()),
    }),
    v.check(({ dtype = data.dtype, code = "" }) => code.length <= formatOf(dtype).bits),
  );
}

/** The number and the format that the reader has come to. */
export function shownBits(data: BitsData, state: BitsState = {}): BitsData {
  const { dtype = data.dtype, value = data.value, code } = state;
  return {
    ...data,
    dtype,
    value: Number(value),
    code: code === undefined ? undefined : BigInt(`0b${code}`),
  };
}

export interface Field {
  name: string;
  color: string;
  bits: string;
  /** The place of its first bit in the code, counted from the right. */
  top: number;
  meaning: string;
}

export function codeOf({ dtype, value, code }: BitsData): bigint {
  return code ?? encodeFloat(formatOf(dtype), value);
}

export function storedValue(data: BitsData): number {
  return decodeFloat(formatOf(data.dtype), codeOf(data));
}

/** The value's bits in one of the formats. In the chosen one, a NaN's are those on show. */
export function bitsIn(data: BitsData, dtype: string): string {
  const code = dtype === data.dtype ? codeOf(data) : encodeFloat(formatOf(dtype), data.value);
  return fieldsOf(formatOf(dtype), code).join(" ");
}

export function flipBit(data: BitsData, place: number): BitsData {
  const code = codeOf(data) ^ (1n << BigInt(place));
  return { ...data, code, value: decodeFloat(formatOf(data.dtype), code) };
}

const superscript = (exponent: number): string =>
  String(exponent).replace(/./g, (char) => (char === "-" ? "⁻" : "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(char)]));

export function describeFields(data: BitsData): Field[] {
  const format = formatOf(data.dtype);
  const [sign, exponent, mantissa] = fieldsOf(format, codeOf(data));
  const biased = parseInt(exponent, 2);
  const fraction = parseInt(mantissa, 2);
  const stored = storedValue(data);
  const lead = biased === 0 ? 0 : 1;
  const scale = `2${superscript(Math.max(biased, 1) - 1 + format.minExponent)}`;
  const meanings = Number.isFinite(stored)
    ? [
        `× ${scale} (${lead ? `${biased} − ${1 - format.minExponent}` : "lowest"})`,
        `× (${lead} + ${fraction}/${powerOfTwo(format.mantissaBits)})`,
      ]
    : ["all ones", Number.isNaN(stored) ? "not zero: NaN" : "zero: Infinity"];
  const signTop = format.bits - 1;
  const mantissaTop = format.mantissaBits - 1;
  return [
    { name: "sign", bits: sign, top: signTop, meaning: sign === "1" ? "−1" : "+1", hue: 1 },
    { name: "exponent", bits: exponent, top: signTop - 1, meaning: meanings[0], hue: 0 },
    { name: "mantissa", bits: mantissa, top: mantissaTop, meaning: meanings[1], hue: 2 },
  ].map(({ hue, ...field }) => ({ ...field, color: categoryColor(hue) }));
}

/** What rounding did to a value, in a few words. */
export function fateOf(value: number, stored: number, max: number): string {
  if (Object.is(value, stored)) return "none";
  if (Number.isNaN(value)) return "the format has no NaN";
  if (!Number.isFinite(stored)) return `overflow: the largest value is ${brief(max, 6)}`;
  if (stored === 0) return "underflow: it became zero";
  if (!Number.isFinite(value)) return "the format has no Infinity";
  const error = stored - value;
  const share = brief(Math.abs(100 * (error / value)), 2);
  return `${error > 0 ? "+" : ""}${brief(error, 3)} (${share}%)`;
}

export function factsOf(data: BitsData): [name: string, text: string, remark?: string][] {
  const format = formatOf(data.dtype);
  const stored = storedValue(data);
  const beside = (side: 1 | -1): [string, string?] => {
    const next = neighbour(format, stored, side);
    if (next === undefined) return ["none"];
    const gap = Math.abs(next - stored);
    return [exactDecimal(next), Number.isFinite(gap) ? `a gap of ${brief(gap)}` : undefined];
  };
  const subnormal = isSubnormal(format, stored);
  return [
    ["Stored exactly", exactDecimal(stored), subnormal ? "subnormal" : undefined],
    ["Rounding error", fateOf(data.value, stored, format.max)],
    ["Next below", ...beside(-1)],
    ["Next above", ...beside(1)],
  ];
}

export function factLines(data: BitsData): [name: string, text: string][] {
  return factsOf(data).map(([name, text, remark]) => [name, remark ? `${text} (${remark})` : text]);
}
