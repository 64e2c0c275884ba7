import { type FloatFormat, unitInLastPlace } from "../../numeric/float-format.ts";

/** How a result differs from its float64 shadow. Each norm is an L1 norm, over finite elements. */
export interface Deviation {
  /** How many elements of the result are infinite or NaN. */
  readonly nonFinite: number;
  /** How many elements of the shadow are not zero. */
  readonly nonZero: number;
  /** The shadow's norm, and its largest magnitude. */
  readonly norm: number;
  readonly peak: number;
  readonly errorNorm: number;
  /** How many elements are zero although the shadow's are not, and their norm in the shadow. */
  readonly zeroed: number;
  readonly zeroedNorm: number;
  /** How many of the zeroed elements are too small for the format. */
  readonly underflowed: number;
  /** How many elements have another sign than the shadow's. */
  readonly flipped: number;
}

export function measureDeviation(
  values: ArrayLike<number>,
  shadow: ArrayLike<number>,
  format: FloatFormat,
): Deviation {
  const smallestSubnormal = unitInLastPlace(format, 0);
  let nonFinite = 0;
  let nonZero = 0;
  let norm = 0;
  let peak = 0;
  let errorNorm = 0;
  let zeroed = 0;
  let zeroedNorm = 0;
  let underflowed = 0;
  let flipped = 0;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    const reference = shadow[i];
    const error = Math.abs(value - reference);
    if (!(error < Infinity)) {
      if (!Number.isFinite(value)) nonFinite++;
      continue;
    }
    const magnitude = Math.abs(reference);
    norm += magnitude;
    errorNorm += error;
    nonZero += Number(magnitude > 0);
    if (magnitude > peak) peak = magnitude;
    if (error < magnitude || error === 0) continue;
    if (value === 0) {
      zeroed++;
      zeroedNorm += magnitude;
      if (magnitude <= smallestSubnormal) underflowed++;
    } else if (value * reference <= 0) flipped++;
  }
  return { nonFinite, nonZero, norm, peak, errorNorm, zeroed, zeroedNorm, underflowed, flipped };
}
