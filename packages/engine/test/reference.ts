// Reads the cases recorded from TensorFlow. HALFSTEP_REFERENCE names a folder with other ones.
import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import * as tf from "../src/index.ts";

export function loadCases(file: string): any[] {
  const own = path.join(import.meta.dirname, "../../../reference/data");
  const other = process.env.HALFSTEP_REFERENCE ?? own;
  const folder = fs.existsSync(path.join(other, `${file}.json`)) ? other : own;
  return JSON.parse(fs.readFileSync(path.join(folder, `${file}.json`), "utf8")).cases;
}

export const camelCase = (name: string) =>
  name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());

function decode(dtype: string, value: any) {
  if (Array.isArray(value)) return { re: Number(value[0]), im: Number(value[1]) };
  if (dtype === "int64") return BigInt(value);
  return dtype === "bool" ? value : Number(value);
}

export const valuesOf = ({ dtype, values }: any) =>
  values.map((value: any) => decode(dtype, value));

export const toTensor = (encoded: any) =>
  tf.constant(valuesOf(encoded), { dtype: encoded.dtype, shape: encoded.shape });

/** Compares as the recorded case says: bit for bit, or within its own tolerance. */
export function expectRecorded(
  actual: tf.Tensor,
  expected: any,
  check: any = { exact: true },
  { anyZero = false } = {},
) {
  expect({ dtype: actual.dtype, shape: actual.shape }).toEqual({
    dtype: expected.dtype,
    shape: expected.shape,
  });
  const parts = (values: any[]) =>
    values
      .flatMap((x) => (typeof x === "object" ? [x.re, x.im] : [x]))
      .map((x) => (anyZero && x === 0 ? 0 : x));
  const wanted = parts(valuesOf(expected));
  const isClose = (x: number, y: number) =>
    Math.abs(x - y) <= check.atol + check.rtol * Math.abs(y) && Number.isFinite(y);
  const got = parts(actual.reshape([-1]).arraySync());
  expect(check.exact ? got : got.map((x, i) => (isClose(x, wanted[i]) ? wanted[i] : x))).toEqual(
    wanted,
  );
}
