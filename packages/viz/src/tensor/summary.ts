import { dtypeInfo, finfo } from "@halfstep/engine/formats";
import type { Summary } from "./data.ts";

const BINS = 48;

export function smallestNormalOf(dtype: string): number {
  return dtypeInfo(dtype).format ? finfo(dtype).smallestNormal : 0;
}

/** Two passes over the values. The mean, the deviation and the bins cover the finite ones. */
export function summarise(values: ArrayLike<number>, dtype: string): Summary {
  const smallestNormal = smallestNormalOf(dtype);
  let min = Infinity;
  let max = -Infinity;
  let nan = 0;
  let infinite = 0;
  let zero = 0;
  let subnormal = 0;
  for (let at = 0; at < values.length; at++) {
    const value = values[at];
    const size = Math.abs(value);
    if (size < Infinity) {
      if (value < min) min = value;
      if (value > max) max = value;
      if (size === 0) zero++;
      else if (size < smallestNormal) subnormal++;
    } else if (size === Infinity) infinite++;
    else nan++;
  }
  const counts = { nan, infinite, zero, subnormal };
  const finite = values.length - nan - infinite;
  if (finite === 0) return { min: 0, max: 0, mean: NaN, deviation: NaN, ...counts, bins: [] };
  // Halves, because max - min can overflow.
  const half = max / 2 - min / 2;
  if (half === 0) return { min, max, mean: min, deviation: 0, ...counts, bins: [finite] };

  // A few whole numbers, such as labels, get a bin each.
  const few = smallestNormal === 0 && Number.isInteger(2 * half) && 2 * half < BINS;
  const bins = new Uint32Array(few ? 2 * half + 1 : BINS);
  const [low, last] = [min / 2, bins.length - 1];
  let sum = 0;
  let squares = 0;
  for (let at = 0; at < values.length; at++) {
    const share = (values[at] / 2 - low) / half;
    if (!(share >= 0 && share <= 1)) continue;
    sum += share;
    squares += share * share;
    bins[Math.min(last, (share * bins.length) | 0)]++;
  }
  const middle = sum / finite;
  const mean = 2 * (low + middle * half);
  const deviation = Math.sqrt(Math.max(0, squares / finite - middle * middle)) * 2 * half;
  // What is left of a mean of zero is this method's own rounding error.
  const tidyMean = Math.abs(mean) < half * 1e-13 ? 0 : mean;
  return { min, max, mean: tidyMean, deviation, ...counts, bins: Array.from(bins) };
}
