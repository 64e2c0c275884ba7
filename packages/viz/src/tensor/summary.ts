import { dtypeInfo, finfo } from "@halfstep/engine/formats";
import { tickStep } from "d3-array";
import { areWhole } from "../figure/axes.ts";
import type { Summary } from "./data.ts";

const BINS = 48;
// A function that is called often is optimised far sooner than one long loop.
const CHUNK = 8192;

type Values = ArrayLike<number>;
type Tally = Pick<Summary, "min" | "max" | "nan" | "infinite" | "zero" | "subnormal">;

export function smallestNormalOf(dtype: string): number {
  return dtypeInfo(dtype).format ? finfo(dtype).smallestNormal : 0;
}

function tallyChunk(values: Values, start: number, smallestNormal: number, tally: Tally): void {
  let { min, max } = tally;
  for (let at = start, end = Math.min(values.length, start + CHUNK); at < end; at++) {
    const value = values[at];
    const size = Math.abs(value);
    if (size < Infinity) {
      if (value < min) min = value;
      if (value > max) max = value;
      // With no branch, since zeros may fall anywhere.
      tally.zero += Number(size === 0);
      tally.subnormal += Number(size < smallestNormal);
    } else if (size === Infinity) tally.infinite++;
    else tally.nan++;
  }
  tally.min = min;
  tally.max = max;
}

/** Bins each value by its share of the way from the least to the greatest, and sums those shares. */
function binChunk(
  values: Values,
  start: number,
  { min, max }: Tally,
  bins: Uint32Array,
): [sum: number, squares: number] {
  // Halves, because max - min can overflow.
  const low = min / 2;
  const half = max / 2 - low;
  const count = bins.length;
  let sum = 0;
  let squares = 0;
  for (let at = start, end = Math.min(values.length, start + CHUNK); at < end; at++) {
    const share = (values[at] * 0.5 - low) / half;
    if (!(share >= 0 && share <= 1)) continue;
    sum += share;
    squares += share * share;
    bins[share === 1 ? count - 1 : (share * count) | 0]++;
  }
  return [sum, squares];
}

/** Equal bins from min to max would hold unequal numbers of whole numbers, and look like a comb. */
function wholeBins(values: Values, { min, max }: Tally): Pick<Summary, "bins" | "binWidth"> {
  const binWidth = max - min < BINS ? 1 : Math.max(2, tickStep(min, max, BINS * 0.75));
  const first = Math.floor(min / binWidth);
  const bins = new Uint32Array(Math.floor(max / binWidth) - first + 1);
  for (let at = 0; at < values.length; at++) {
    if (Number.isFinite(values[at])) bins[Math.floor(values[at] / binWidth) - first]++;
  }
  return { bins: Array.from(bins), binWidth };
}

/** The mean, the deviation and the bins cover the finite ones. */
export function summarise(values: Values, dtype: string): Summary {
  const smallestNormal = smallestNormalOf(dtype);
  const tally = { min: Infinity, max: -Infinity, nan: 0, infinite: 0, zero: 0, subnormal: 0 };
  for (let at = 0; at < values.length; at += CHUNK) tallyChunk(values, at, smallestNormal, tally);
  if (smallestNormal > 0) tally.subnormal -= tally.zero;
  const { min, max } = tally;
  const finite = values.length - tally.nan - tally.infinite;
  if (finite === 0) return { ...tally, min: 0, max: 0, mean: NaN, deviation: NaN, bins: [] };
  const half = max / 2 - min / 2;
  const isWhole = Number.isSafeInteger(min) && Number.isSafeInteger(max) && areWhole(values);
  const whole = isWhole && wholeBins(values, tally);
  if (half === 0) return { ...tally, mean: min, deviation: 0, bins: [finite], ...whole };

  const bins = new Uint32Array(BINS);
  let middle = 0;
  let meanSquare = 0;
  for (let at = 0; at < values.length; at += CHUNK) {
    const [sum, squares] = binChunk(values, at, tally, bins);
    middle += sum / finite;
    meanSquare += squares / finite;
  }
  const mean = 2 * (min / 2 + middle * half);
  const deviation = Math.sqrt(Math.max(0, meanSquare - middle * middle)) * 2 * half;
  // What is left of a mean of zero is this method's own rounding error.
  const tidyMean = Math.abs(mean) < half * 1e-13 ? 0 : mean;
  return { ...tally, mean: tidyMean, deviation, bins: Array.from(bins), ...whole };
}
