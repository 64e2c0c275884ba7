import { expect, test } from "vitest";
import * as tf from "../index.ts";
import { formatOf } from "./dtype.ts";
import { decodeFloat, encodeFloat } from "./float-format.ts";
import { fromCodes, packCodes, toCodes, unpackCodes } from "./packing.ts";

test.each([
  ["float4_e2m1fn", "uint8", 0b1011, 0xf0],
  ["float6_e2m3fn", "uint8", 0b101100, 0xc0],
  ["float12_e4m7", "uint16", 0xbc0, 0xf000],
  ["float19_e8m10", "uint32", 0x5fe00, 0xfff80000],
])("%s lies in the low bits of a %s", (dtype, word, code, unused) => {
  expect(tf.bitcast(tf.constant(-1.5, dtype), word).item()).toBe(code);
  expect(tf.bitcast(tf.constant(code + unused, word), dtype).item()).toBe(-1.5);
});

test("the bytes of a NaN show neither its sign nor its payload", () => {
  const nan = tf.bitcast(new Uint32Array([0xffc12345]), "float32");
  expect(tf.bitcast(nan, "uint8").arraySync()).toEqual([[0, 0, 0xc0, 0x7f]]);
});

test.each(["float4_e2m1fn", "float6_e3m2fn", "float8_e4m3fn", "float12_e4m7", "float19_e8m10"])(
  "arrays of %s get the bits that its single values do",
  (dtype) => {
    const format = formatOf(dtype);
    const stride = format.bits > 12 ? 257 : 1;
    const codes = Array.from({ length: 2 ** format.bits / stride }, (_, i) => i * stride);
    const values = fromCodes(format, codes);
    expect([...values]).toEqual(codes.map((code) => decodeFloat(format, BigInt(code))));
    expect([...toCodes(format, values)]).toEqual(
      Array.from(values, (value) => Number(encodeFloat(format, value))),
    );
  },
);

test("codes lie end to end, lowest bit first", () => {
  const bytes = packCodes([0b111111, 0b000001, 0b100000], 6);
  expect([...bytes]).toEqual([0b01111111, 0b00000000, 0b10]);
  expect([...unpackCodes(bytes, 6, 3)]).toEqual([0b111111, 0b000001, 0b100000]);
});
