import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import type { StaticShape } from "../numeric/shape.ts";
import { recorderOf } from "./apply.ts";
import { formatElement } from "./print.ts";
import { Tensor } from "./tensor.ts";

const PREVIEW_LENGTH = 6;

export interface TensorSummary {
  readonly dtype: DType;
  readonly shape: StaticShape;
  /** At the dtype's nominal width. Zero for a tensor whose values cannot be read at once. */
  readonly bytes: number;
  readonly preview: string;
  readonly nanCount: number;
  readonly infinityCount: number;
}

/** A short account of a tensor or a variable, or undefined for any other value. */
export function summarize(value: unknown): TensorSummary | undefined {
  if (!(value instanceof Tensor)) return undefined;
  const { dtype, staticShape: shape } = value;
  if (recorderOf(value) !== undefined || !value.store().isOnHost) {
    return { dtype, shape, bytes: 0, preview: value.toString(), nanCount: 0, infinityCount: 0 };
  }
  const { kind, bits } = dtypeInfo(dtype);
  const elements = value.store().readSync();
  let nanCount = 0;
  let infinityCount = 0;
  for (let i = 0; kind === "float" && i < elements.length; i++) {
    if (Number.isFinite(elements[i])) continue;
    if (Number.isNaN(elements[i])) nanCount++;
    else infinityCount++;
  }
  const first = Array.from(elements.slice(0, PREVIEW_LENGTH), (x) =>
    formatElement(dtype, x).slice(0, 40),
  );
  const listed = `[${first.join(" ")}${elements.length > PREVIEW_LENGTH ? " ..." : ""}]`;
  const bytes = Math.ceil((elements.length * bits) / 8);
  return {
    dtype,
    shape,
    bytes,
    preview: shape?.length === 0 ? first[0] : listed,
    nanCount,
    infinityCount,
  };
}
