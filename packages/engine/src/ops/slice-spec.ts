// NumPy's basic indexing: "1:2, ::-1, None, ...".
import { toInteger } from "../core/static-value.ts";
import { type Index, Tensor } from "../core/tensor.ts";
import type { Layout } from "../ir/layout.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { type Dimension, formatShape, type Shape, type StaticShape } from "../numeric/shape.ts";

export interface Range {
  readonly start: number | null;
  readonly stop: number | null;
  readonly step: number;
  /** Whether a bound past the end is a mistake. In NumPy's slices it stands for the end. */
  readonly mustFit?: boolean;
}

/** A number picks one position and drops the axis. */
export type SliceEntry = number | Range | "newAxis" | "ellipsis";

export const WHOLE_AXIS: Range = { start: null, stop: null, step: 1 };

/** The entries that take `start` to `stop` along one axis, and all of the others. */
export function along(axis: number, start: number, stop: number | null): SliceEntry[] {
  const others = Array.from({ length: axis < 0 ? -axis - 1 : axis }, () => WHOLE_AXIS);
  const range = { start, stop, step: 1 };
  return axis < 0 ? ["ellipsis", range, ...others] : [...others, range];
}

function parseEntry(text: string): SliceEntry {
  if (text === "...") return "ellipsis";
  if (text === "None" || text === "newaxis" || text === "tf.newaxis") return "newAxis";
  const parts = text.split(":").map((part) => part.trim());
  if (text === "" || parts.length > 3 || !parts.every((part) => /^([+-]?\d+)?$/.test(part))) {
    throw new ValueError(
      `at: cannot read ${describe(text)} as an index. Write whole numbers, start:stop:step, None ` +
        `or ..., with commas between, as in "1:2, ::-1, None, ...".`,
    );
  }
  const [start, stop = null, step] = parts.map((part) => (part === "" ? null : Number(part)));
  return parts.length === 1 ? start! : { start, stop, step: step ?? 1 };
}

export function parseSlice(index: readonly Index[]): SliceEntry[] {
  return index.flatMap((item) => {
    if (item === null) return "newAxis";
    if (typeof item === "string") {
      const text = item.trim().replace(/,$/, "");
      return text === "" ? [] : text.split(",").map((part) => parseEntry(part.trim()));
    }
    const isScalar = item instanceof Tensor && (item.staticShape?.length ?? 0) === 0;
    if (isScalar || typeof item === "bigint" || Number.isInteger(item)) {
      return toInteger("at", "an index", item);
    }
    throw new ValueError(
      `at: an index is a whole number or a string such as "1:3", but got ${describe(item)}. ` +
        `To index by a list or a vector, use tf.gather.`,
    );
  });
}

/** Where an entry starts along its axis, and how many elements it takes. */
function resolveRange({ start, stop, step }: Range, size: number): [number, number] {
  const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
  const place = (bound: number): number =>
    Math.min(Math.max(bound < 0 ? bound + size : bound, low), high);
  const first = start === null ? (step > 0 ? low : high) : place(start);
  const end = stop === null ? (step > 0 ? high : low) : place(stop);
  return [first, Math.max(Math.ceil((end - first) / step), 0)];
}

function checkEntries(entries: readonly SliceEntry[]): void {
  if (entries.filter((entry) => entry === "ellipsis").length > 1) {
    throw new ValueError(`an index may have only one "...". Write ":" for each other axis.`);
  }
  if (entries.some((entry) => typeof entry === "object" && entry.step === 0)) {
    throw new ValueError("a slice's step cannot be 0. Use 1, or -1 to go backwards.");
  }
}

/** The entries with the ellipsis, written or implied, spelled out. */
function expand(
  entries: readonly SliceEntry[],
  shape: readonly Dimension[],
): (number | Range | "newAxis")[] {
  const used = entries.filter((entry) => typeof entry !== "string").length;
  if (used > shape.length) {
    throw new ValueError(
      `${used} indices are too many for the shape ${formatShape(shape)}. Give at most ${shape.length}.`,
    );
  }
  const rest = Array.from({ length: shape.length - used }, () => WHOLE_AXIS);
  const complete = entries.includes("ellipsis") ? entries : [...entries, "ellipsis" as const];
  return complete.flatMap((entry): (number | Range | "newAxis")[] =>
    entry === "ellipsis" ? rest : [entry],
  );
}

export function slicedShape(entries: readonly SliceEntry[], shape: StaticShape): StaticShape {
  checkEntries(entries);
  if (shape === null) return null;
  let axis = -1;
  return expand(entries, shape).flatMap((entry) => {
    if (entry === "newAxis") return [1];
    const size = shape[++axis];
    if (typeof entry === "object") {
      if (size === null) return [null];
      const end = entry.stop ?? entry.start ?? 0;
      if (!entry.mustFit || end <= size) return [resolveRange(entry, size)[1]];
      throw new ValueError(
        `axis ${axis} of ${formatShape(shape)} does not reach to ${end}. Ask for fewer elements.`,
      );
    }
    if (size === null || (entry >= -size && entry < size)) return [];
    const valid = size === 0 ? "It is empty." : `Use an index from ${-size} to ${size - 1}.`;
    throw new ValueError(
      `index ${entry} is out of range for axis ${axis} of ${formatShape(shape)}. ${valid}`,
    );
  });
}

export function sliceView<View extends Layout & { shape: Shape }>(
  entries: readonly SliceEntry[],
  view: View,
): View {
  const shape: number[] = [];
  const strides: number[] = [];
  let offset = view.offset;
  let axis = -1;
  for (const entry of expand(entries, view.shape)) {
    if (entry === "newAxis") {
      shape.push(1);
      strides.push(0);
      continue;
    }
    const size = view.shape[++axis];
    const stride = view.strides[axis];
    if (typeof entry === "number") offset += (entry < 0 ? entry + size : entry) * stride;
    else {
      const [first, length] = resolveRange(entry, size);
      offset += first * stride;
      shape.push(length);
      strides.push(length > 1 ? stride * entry.step : 0);
    }
  }
  return { ...view, shape, offset, strides };
}
