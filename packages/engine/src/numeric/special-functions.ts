const TWO_OVER_ROOT_PI = 2 / Math.sqrt(Math.PI);
/** Below this the series serves; above it the continued fraction converges quickly. */
const SERIES_LIMIT = 1.5;

/** erf by the series whose terms are all positive, so that nothing cancels. */
function erfBySeries(x: number): number {
  let sum = x;
  for (let term = x, n = 3; Math.abs(term) > Math.abs(sum) * 1e-17; n += 2) {
    term *= (2 * x * x) / n;
    sum += term;
  }
  return TWO_OVER_ROOT_PI * Math.exp(-x * x) * sum;
}

function erfcByFraction(x: number): number {
  if (x > 28) return 0;
  let fraction = x;
  for (let n = Math.ceil(12 + 220 / (x * x)); n > 0; n--) fraction = x + n / 2 / fraction;
  // x·x rounds, and exp magnifies that error x² times, so the square is taken in two parts.
  const high = Math.fround(x);
  const decay = Math.exp(-high * high) * Math.exp((high - x) * (high + x));
  return (TWO_OVER_ROOT_PI * decay) / (2 * fraction);
}

function erf(x: number): number {
  if (!(Math.abs(x) > SERIES_LIMIT)) return erfBySeries(x);
  return Math.sign(x) * (1 - erfcByFraction(Math.abs(x)));
}

function erfc(x: number): number {
  return x > SERIES_LIMIT ? erfcByFraction(x) : 1 - erf(x);
}

/** The inverse of erf by Halley's method, for |y| up to about 0.99. */
function centralErfInverse(y: number): number {
  let x = Math.sign(y) * Math.sqrt(-Math.log1p(-y * y) * (Math.PI / 4));
  for (let step = 0; step < 2; step++) {
    const newton = (erf(x) - y) / (TWO_OVER_ROOT_PI * Math.exp(-x * x));
    x -= newton / (1 + x * newton);
  }
  return x;
}

/** As C and IEEE 754 define it: JavaScript's gives NaN for 1^NaN and (±1)^±Infinity. */
function pow(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Infinity)) return 1;
  return base ** exponent;
}

/** The float64 functions that kernels call. Both CPU back ends share them, and so their bits. */
export const HOST_FUNCTIONS = {
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  tanh: Math.tanh,
  sinh: Math.sinh,
  cosh: Math.cosh,
  sin: Math.sin,
  cos: Math.cos,
  tan: Math.tan,
  asin: Math.asin,
  acos: Math.acos,
  atan: Math.atan,
  atan2: Math.atan2,
  hypot: (x: number, y: number): number => Math.hypot(x, y),
  fmod: (x: number, y: number): number => x % y,
  pow,
  erf,
  erfc,
  centralErfInverse,
};

export type HostFunction = keyof typeof HOST_FUNCTIONS;
