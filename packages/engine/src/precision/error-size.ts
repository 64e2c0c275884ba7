import { type FloatFormat, unitInLastPlace } from "../numeric/float-format.ts";
import type { OpErrorSize } from "./types.ts";

export const noError = (): OpErrorSize => ({
  maxAbsError: 0,
  maxRelError: 0,
  maxUlps: 0,
  normRelError: 0,
});

export function measureError(
  values: ArrayLike<number>,
  reference: ArrayLike<number>,
  format: FloatFormat,
): OpErrorSize {
  let maxAbsError = 0;
  let maxRelError = 0;
  let maxUlps = 0;
  let errorSquares = 0;
  let squares = 0;
  // No last place is smaller than this share of its value, so most elements need no closer look.
  const finest = unitInLastPlace(format, 1) / 2;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    const expected = reference[i];
    const size = Math.abs(expected);
    if (size < Infinity) squares += size * size;
    if (value === expected) continue;
    const error = Math.abs(value - expected);
    if (!(error < Infinity)) {
      if (Number.isNaN(value) && Number.isNaN(expected)) continue;
      const all = Infinity;
      return { maxAbsError: all, maxRelError: all, maxUlps: all, normRelError: all };
    }
    errorSquares += error * error;
    if (error > maxAbsError) maxAbsError = error;
    if (size > 0 && error > maxRelError * size) maxRelError = error / size;
    if (error > maxUlps * finest * Math.min(size, format.max)) {
      maxUlps = Math.max(maxUlps, error / unitInLastPlace(format, expected));
    }
  }
  const normRelError = squares > 0 ? Math.sqrt(errorSquares / squares) : 0;
  return { maxAbsError, maxRelError, maxUlps, normRelError };
}

export function worstOf(a: OpErrorSize, b: OpErrorSize): OpErrorSize {
  return {
    maxAbsError: Math.max(a.maxAbsError, b.maxAbsError),
    maxRelError: Math.max(a.maxRelError, b.maxRelError),
    maxUlps: Math.max(a.maxUlps, b.maxUlps),
    normRelError: Math.max(a.normRelError, b.normRelError),
  };
}
