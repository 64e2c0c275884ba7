import { getBackend, Tensor } from "@halfstep/engine";
import { printWithValues, summarize } from "@halfstep/engine/host";
import type { VariableInfo } from "../types.ts";
import type { Platform } from "./platform.ts";

const PREVIEW = { depth: 0, breakLength: Infinity, maxArrayLength: 8, maxStringLength: 80 };
const MAX_PREVIEW_LENGTH = 120;

function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (typeof value !== "object") return typeof value;
  const name: unknown = Reflect.getPrototypeOf(value)?.constructor?.name;
  return typeof name === "string" && name !== "" ? name : "Object";
}

function oneLine(text: string): string {
  const line = text.slice(0, 4 * MAX_PREVIEW_LENGTH).replace(/\s*\n\s*/g, " ");
  return line.length > MAX_PREVIEW_LENGTH ? `${line.slice(0, MAX_PREVIEW_LENGTH - 1)}…` : line;
}

function typedArrayFacts(value: unknown): Partial<VariableInfo> {
  if (!ArrayBuffer.isView(value) || value instanceof DataView) return {};
  const array = value as Float64Array;
  const dtype = array[Symbol.toStringTag].replace(/^Big|Clamped|Array$/g, "").toLowerCase();
  let nanCount = 0;
  let infinityCount = 0;
  for (let index = 0; dtype.startsWith("float") && index < array.length; index++) {
    if (Number.isNaN(array[index])) nanCount++;
    else if (!Number.isFinite(array[index])) infinityCount++;
  }
  return { dtype, shape: [array.length], bytes: array.byteLength, nanCount, infinityCount };
}

export async function describeVariable(
  name: string,
  value: unknown,
  inspect: Platform["inspect"],
): Promise<VariableInfo> {
  try {
    // Printing a tensor brings it from the GPU, and adds no op to a graph as reading a variable would.
    if (value instanceof Tensor && getBackend() !== "cpu")
      await printWithValues(() => String(value));
    const tensor = summarize(value);
    if (tensor) return { name, type: typeOf(value), ...tensor, preview: oneLine(tensor.preview) };
    const text =
      value instanceof Error ? String(value) : await printWithValues(() => inspect(value, PREVIEW));
    return { name, type: typeOf(value), preview: oneLine(text), ...typedArrayFacts(value) };
  } catch {
    return { name, type: typeof value, preview: "(cannot be printed)" };
  }
}
