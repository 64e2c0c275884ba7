// The helpers that generated JavaScript calls.
import { exponentOf, powerOfTwo, roundTo } from "../../numeric/float-format.ts";
import type { Complex } from "../../numeric/host-array.ts";
import { HOST_FUNCTIONS } from "../../numeric/special-functions.ts";

const bytes = new ArrayBuffer(8);
const asFloat32 = new Float32Array(bytes);
const asInt32 = new Int32Array(bytes);

function complexDiv(a: Complex, b: Complex): Complex {
  // Scaling by a power of two is exact, and keeps the squares from overflowing.
  const scale = powerOfTwo(-Math.min(exponentOf(Math.max(Math.abs(b.re), Math.abs(b.im))), 1022));
  const re = b.re * scale;
  const im = b.im * scale;
  const norm = re * re + im * im;
  if (norm === 0) return { re: a.re / 0, im: a.im / 0 };
  return {
    re: ((a.re * re + a.im * im) / norm) * scale,
    im: ((a.im * re - a.re * im) / norm) * scale,
  };
}

/** Keeps a trace of the bits that float64 drops, so that rounding it further rounds only once. */
function bigintToSingle(value: bigint): number {
  const magnitude = value < 0n ? -value : value;
  if (magnitude < 1n << 53n) return Math.fround(Number(value));
  const sticky = (magnitude & 0x7ffn) === 0n ? magnitude : (magnitude & ~0x7ffn) | 0x800n;
  return Math.fround(Number(value < 0n ? -sticky : sticky));
}

function floatToBigint(value: number, low: bigint, high: bigint): bigint {
  if (Number.isNaN(value)) return 0n;
  if (value <= low) return low;
  return value >= high ? high : BigInt(Math.trunc(value));
}

export const RUNTIME = {
  ...HOST_FUNCTIONS,
  roundTo,
  bigintToSingle,
  floatToBigint,
  complexDiv,
  complexMul: (a: Complex, b: Complex): Complex => ({
    re: a.re * b.re - a.im * b.im,
    im: a.re * b.im + a.im * b.re,
  }),
  nearest(value: number): number {
    const rounded = Math.round(value);
    return rounded - value === 0.5 ? 2 * Math.round(value / 2) : rounded;
  },
  binade(value: number, minExponent: number): number {
    const exponent = exponentOf(value);
    return exponent < minExponent ? 0 : powerOfTwo(exponent);
  },
  mulHigh(a: number, b: number): number {
    // The double is within 2^11 of the product, so less its exact low word it rounds to the rest.
    return Math.round((a * b - (Math.imul(a, b) >>> 0)) / 0x100000000);
  },
  floatToBits(value: number): number {
    asFloat32[0] = value;
    return asInt32[0];
  },
  bitsToFloat(value: number): number {
    asInt32[0] = value;
    return asFloat32[0];
  },
};
