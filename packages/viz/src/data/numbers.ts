import * as v from "valibot";

// JSON has no NaN, Infinity or -0, and those are the values that the views are about.
const SPELLED = ["NaN", "Infinity", "-Infinity", "-0"] as const;

export type StoredNumber = number | (typeof SPELLED)[number];
export type StoredNumbers = StoredNumber[] | { float32: string } | { float64: string };

export function storeNumber(value: number): StoredNumber {
  if (Object.is(value, -0)) return "-0";
  return Number.isFinite(value) ? value : (String(value) as StoredNumber);
}

export function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192)) as string;
  }
  return btoa(binary);
}

function fromBase64(text: string): ArrayBuffer {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes.buffer;
}

/** Long lists are packed, because a saved notebook gives each element of an array a line. */
export function storeNumbers(values: ArrayLike<number>): StoredNumbers {
  const wide = Float64Array.from(values);
  if (wide.length <= 8) return Array.from(wide, storeNumber);
  return wide.every((value) => Object.is(Math.fround(value), value))
    ? { float32: toBase64(new Uint8Array(new Float32Array(wide).buffer)) }
    : { float64: toBase64(new Uint8Array(wide.buffer)) };
}

export const storedNumber = v.union([v.number(), v.nan(), v.picklist(SPELLED)]);
export const anyNumber = v.pipe(storedNumber, v.transform(Number));

function unpack(input: unknown): Float64Array | undefined {
  if (input instanceof Float32Array || input instanceof Float64Array) {
    return new Float64Array(input);
  }
  if (Array.isArray(input)) {
    const spelled: readonly unknown[] = SPELLED;
    // Unlike `every`, this stops at a hole, of which `new Array(1e9)` has too many to copy.
    const invalid = input.findIndex((item) => typeof item !== "number" && !spelled.includes(item));
    return invalid < 0 ? Float64Array.from(input, Number) : undefined;
  }
  const { float32, float64 } = Object(input) as Record<string, unknown>;
  try {
    if (typeof float32 === "string") return new Float64Array(new Float32Array(fromBase64(float32)));
    return typeof float64 === "string" ? new Float64Array(fromBase64(float64)) : undefined;
  } catch {
    return undefined;
  }
}

export const numbers = v.pipe(
  v.custom<StoredNumbers | Float32Array | Float64Array>(() => true),
  v.rawTransform(({ dataset, addIssue, NEVER }): Float64Array => {
    const values = unpack(dataset.value);
    if (values === undefined) addIssue({ message: "Expected a list of numbers" });
    return values ?? NEVER;
  }),
);

export const finite = v.pipe(v.number(), v.finite());
export const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
export const interval = v.pipe(
  v.strictTuple([finite, finite]),
  v.check(([low, high]) => low < high && high - low < Infinity, "Expected [low, high]"),
);
