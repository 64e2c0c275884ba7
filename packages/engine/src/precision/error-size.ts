import type { FloatFormat } from "../numeric/float-format.ts";
import { errorTotals, type ErrorTotals } from "./error-totals.ts";
import type { Floats } from "./shadow.ts";
import type { OpError, OpErrorSize } from "./types.ts";

export const noError = (): OpErrorSize => ({
  maxAbsError: 0,
  maxRelError: 0,
  maxUlps: 0,
  normRelError: 0,
});

function sizeFrom(totals: ErrorTotals): OpErrorSize {
  const { maxAbsError, maxRelError, maxUlps, errorSquares, squares } = totals;
  if (Number.isNaN(errorSquares) || maxAbsError === Infinity) {
    const all = Infinity;
    return { maxAbsError: all, maxRelError: all, maxUlps: all, normRelError: all };
  }
  const normRelError = squares > 0 ? Math.sqrt(errorSquares / squares) : 0;
  return { maxAbsError, maxRelError, maxUlps, normRelError };
}

export function measureError(values: Floats, reference: Floats, format: FloatFormat): OpErrorSize {
  if (values === reference) return noError();
  return sizeFrom(errorTotals(format, [values, reference])[0]);
}

export type SplitError = Pick<OpError, "own" | "inherited" | "total">;

/** As `splitError`, for elements that come a part at a time. */
export class ErrorSplitter {
  readonly #format: FloatFormat;
  #totals: ErrorTotals[] = [];

  constructor(format: FloatFormat) {
    this.#format = format;
  }

  get errors(): SplitError {
    const [own, total, inherited] = this.#totals.map(sizeFrom);
    return { own, inherited, total };
  }

  add(values: Floats, exact: Floats, shadow: Floats): this {
    this.#totals = errorTotals(this.#format, [values, exact, shadow], this.#totals);
    return this;
  }
}

/** The errors of an op's `values`, given its `exact` result on the same inputs and its `shadow`. */
export function splitError(
  values: Floats,
  exact: Floats,
  shadow: Floats,
  format: FloatFormat,
): SplitError {
  if (exact === shadow || exact === values) {
    const total = measureError(values, shadow, format);
    return exact === shadow
      ? { own: total, inherited: noError(), total }
      : { own: noError(), inherited: total, total };
  }
  return new ErrorSplitter(format).add(values, exact, shadow).errors;
}

export function worstOf(a: OpErrorSize, b: OpErrorSize): OpErrorSize {
  return {
    maxAbsError: Math.max(a.maxAbsError, b.maxAbsError),
    maxRelError: Math.max(a.maxRelError, b.maxRelError),
    maxUlps: Math.max(a.maxUlps, b.maxUlps),
    normRelError: Math.max(a.normRelError, b.normRelError),
  };
}
