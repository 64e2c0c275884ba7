import { dtypeInfo } from "@halfstep/engine/formats";
import { bitsText, exactDecimal, shortText } from "../data/floats.ts";
import type { Reading } from "../figure/figure.ts";
import { brief, plural, whole } from "../figure/format.ts";
import { sizeOf, type Mode, type Sample, type Summary, type TensorData } from "./data.ts";
import { batchOf, firstRegion, gridOf, indexOf, offsetOfCell, offsetOfPixel } from "./region.ts";
import { pageOf, sample, type Region } from "./region.ts";
import { summarise } from "./summary.ts";

/** A tensor, and the part of it that is on show. */
export interface Scene {
  data: TensorData;
  summary: Summary;
  region: Region;
  shown: Sample;
}

export const hasNumbers = (dtype: string): boolean => dtype !== "string" && dtype !== "variant";

export function modesOf({ dtype, shape }: { dtype: string; shape: readonly number[] }): Mode[] {
  if (!hasNumbers(dtype)) return ["values"];
  return ["heatmap", "values", "histogram", ...(batchOf(shape) ? (["images"] as const) : [])];
}

/** Undefined where only the kernel has the values. */
export function localSample(data: TensorData, region: Region): Sample | undefined {
  const { values, texts, shape } = data;
  if (values) return sample({ values, textAt: texts && ((at) => texts[at] ?? "") }, shape, region);
  // The preview of a histogram is the heat map's.
  const drawnAs = (mode: Mode): Mode => (mode === "histogram" ? "heatmap" : mode);
  const first = firstRegion(shape, drawnAs(data.mode));
  const same = JSON.stringify(first) === JSON.stringify({ ...region, mode: drawnAs(region.mode) });
  return same ? data.preview : undefined;
}

export function firstScene(data: TensorData): Scene {
  const modes = modesOf(data);
  const region = firstRegion(data.shape, modes.includes(data.mode) ? data.mode : modes[0]);
  const summary = data.summary ?? summarise(data.values ?? [], data.dtype);
  const shown = localSample(data, region) ?? { values: new Float64Array(0) };
  return { data, summary, region, shown };
}

/** The index in the tensor of each value shown. */
export function indexer({ data: { shape }, region, shown }: Scene): (at: number) => number[] {
  const batch = region.mode === "images" ? batchOf(shape) : undefined;
  const page = batch && pageOf(batch, region);
  if (page) return (at) => indexOf(shape, offsetOfPixel(batch, page, at));
  const grid = gridOf(shape, region);
  return (at) => indexOf(shape, shown.offsets?.[at] ?? offsetOfCell(grid, at));
}

export function textAt({ data, shown }: Scene, at: number): string {
  return shown.texts?.[at] ?? shortText(data.dtype, shown.values[at]);
}

function integerBits(text: string, bits: number): string | undefined {
  if (!/^-?\d+$/.test(text)) return undefined;
  return BigInt.asUintN(bits, BigInt(text)).toString(2).padStart(bits, "0");
}

/** The index, the exact value and the bits of one element. */
export function readElement(scene: Scene, at: number): Pick<Reading, "heading" | "lines"> {
  const { format, bits: width } = dtypeInfo(scene.data.dtype);
  const value = scene.shown.values[at];
  const text = textAt(scene, at);
  const bits = format ? bitsText(format, value) : width > 0 && integerBits(text, width);
  const exact = format ? exactDecimal(value) : text;
  return {
    heading: `[${indexer(scene)(at).join(", ")}]`,
    lines: [
      { name: "value", value: text },
      ...(exact === text ? [] : [{ name: "exactly", value: exact }]),
      ...(bits ? [{ name: "bits", value: bits }] : []),
    ],
  };
}

export const signature = ({ dtype, shape }: TensorData): string => `${dtype} [${shape.join(", ")}]`;

export function statistics({ data, summary }: Scene): string {
  const size = sizeOf(data.shape);
  if (size === 0) return "no elements";
  if (size === 1) return "";
  if (!hasNumbers(data.dtype)) return plural(size, "element");
  const { min, max, mean, deviation, nan, infinite, subnormal, zero } = summary;
  const spread = `${brief(min)} to ${brief(max)}, mean ${brief(mean, 3)} ± ${brief(deviation, 3)}`;
  const counts = Object.entries({ NaN: nan, infinite, subnormal, zero })
    .filter(([, amount]) => amount > 0)
    .map(([name, amount]) => `${whole(amount)} ${name}`);
  const lead = data.dtype.startsWith("complex") ? "magnitudes " : "";
  return [...(nan + infinite < size ? [lead + spread] : []), ...counts].join(" · ");
}
