import { type FloatFormat, unitInLastPlace } from "../../numeric/float-format.ts";

/** A result against its shadow, in one pass. A mass is a sum of magnitudes, over finite elements. */
export interface Survey {
  readonly nonFinite: number;
  /** Of the shadow: its elements that are not zero, their mass and the largest. */
  readonly nonZero: number;
  readonly mass: number;
  readonly peak: number;
  readonly errorMass: number;
  /** The elements that are zero although the shadow's are not. */
  readonly zeroed: number;
  /** Those of them that are too small for the format, and their mass in the shadow. */
  readonly vanished: number;
  readonly zeroedMass: number;
  /** The elements whose sign is not the shadow's. */
  readonly flipped: number;
}

export function surveyOf(
  values: ArrayLike<number>,
  shadow: ArrayLike<number>,
  format: FloatFormat,
): Survey {
  const tiny = unitInLastPlace(format, 0);
  let [nonFinite, nonZero, mass, peak, errorMass] = [0, 0, 0, 0, 0];
  let [zeroed, vanished, zeroedMass, flipped] = [0, 0, 0, 0];
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    const wanted = shadow[i];
    const error = Math.abs(value - wanted);
    if (!(error < Infinity)) {
      if (!Number.isFinite(value)) nonFinite++;
      continue;
    }
    const size = Math.abs(wanted);
    mass += size;
    errorMass += error;
    nonZero += Number(size > 0);
    if (size > peak) peak = size;
    if (error < size || error === 0) continue;
    if (value === 0) {
      zeroed++;
      zeroedMass += size;
      if (size <= tiny) vanished++;
    } else if (value * wanted <= 0) flipped++;
  }
  return { nonFinite, nonZero, mass, peak, errorMass, zeroed, vanished, zeroedMass, flipped };
}

export function isAllFinite(values: ArrayLike<number>): boolean {
  for (let i = 0; i < values.length; i++) if (!Number.isFinite(values[i])) return false;
  return true;
}
