// Which rounding most of each value's error comes from. Nothing is reported here: other detectors ask.
import { isOp } from "../../../core/op.ts";
import type { Origin } from "../../../core/origin.ts";
import { onlyCopies } from "../../../core/traits.ts";
import { dtypeInfo, finfo } from "../../../numeric/dtype.ts";
import { unitInLastPlace } from "../../../numeric/float-format.ts";
import { erf, exp, sigmoid, tanh } from "../../../ops/transcendental.ts";
import type { Floats } from "../../shadow.ts";
import { broadcastElements, type Call, type FaultyElements, findElements } from "../call.ts";
import type { Computation, Detector, DetectorContext } from "../detector.ts";
import { relativeError } from "../deviation.ts";
import type { Cancellation, LostDigits, NamedVariable } from "../faults.ts";
import { errsOutsideMask, roundsMask, WEAKEST_MASK } from "../masks.ts";
import { type Provenance, recentUnion } from "../provenance.ts";
import type { ValueTable } from "../value-tables.ts";

/** An op takes the blame from its operands if its result's error is this many times theirs. */
const GROWTH = 2;
/** An error below this is not worth running the op again, to tell whose it is. */
const LEAST_INVESTIGATED_ERROR = 0.01;
/** An op has underflowed if it has made this share of its elements 0. */
const UNDERFLOWED_SHARE = 0.1;
const MOST_ORIGINS = 24;
/** Below this share the two sides are equal but for float64's own rounding, as in a check. */
export const IDENTICAL_SHARE: number = 2 ** -46;

/** The op that lost the digits. */
export interface ErrorSource {
  readonly call: Call;
  readonly shadow: Floats;
  readonly relativeError: number;
  /** Whether it made values 0 or subnormal, and did not merely shorten them. */
  readonly isUnderflow: boolean;
  /** Whether it is a product whose factors were quantized on purpose. */
  readonly hasQuantizedFactors: boolean;
  /** Whether what it rounded is a mask, or is swamped by one. */
  readonly isMask: boolean;
}

export interface ErrorTrace {
  readonly source: ErrorSource;
  /** If the source is a mask, whose error dwarfs all other: the source of the error beneath it. */
  readonly unmasked: ErrorSource | undefined;
  /** The last op that rounded it to under 32 bits, which is what makes values tie. */
  readonly lastNarrow: ErrorSource | undefined;
  /** The op that made many small elements 0. The norm hides that, until something divides by them. */
  readonly underflow: ErrorSource | undefined;
  /** In the L2 norm, and as a root mean square. */
  readonly relativeError: number;
  readonly absoluteError: number;
  /** Whether a dtype of under 32 bits has had a part in it. */
  readonly isNarrow: boolean;
  /** The ops that had, or else all that rounded it. Undefined if they are too many to list. */
  readonly origins: readonly Origin[] | undefined;
  /** The variables in which the error has been stored on its way. */
  readonly variables: readonly NamedVariable[];
}

export function squaredDistance(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let squares = 0;
  for (let i = 0; i < a.length; i++)
    if (Number.isFinite(a[i] - b[i])) squares += (a[i] - b[i]) ** 2;
  return squares;
}

/** For a result whose error has grown: whether that is the op's own doing. */
function isOwnError({ call, format, deviation, shadow, exact }: Computation): boolean {
  const error = relativeError(deviation);
  if (error <= unitInLastPlace(format, 1)) return true;
  if (error < LEAST_INVESTIGATED_ERROR) return false;
  return squaredDistance(call.result.elements, exact()) > squaredDistance(exact(), shadow);
}

/** Whether the op has flattened its operands to its limit, and with them all but its own rounding. */
function hasSaturated({ op, call, format, deviation, shadow }: Computation): boolean {
  if (!isOp(op, tanh, sigmoid, erf, exp) || relativeError(deviation) > unitInLastPlace(format, 1))
    return false;
  return findElements(call, (x, i) => Math.abs(x) === 1 && Math.abs(shadow[i]) < 1).count > 0;
}

function unmaskedSourceOf(traces: readonly ErrorTrace[]): ErrorSource | undefined {
  return traces
    .flatMap(({ source, unmasked }) => (source.isMask ? (unmasked ?? []) : source))
    .toSorted((a, b) => b.relativeError - a.relativeError)[0];
}

function originsOf(traces: readonly ErrorTrace[], own: Origin | undefined): Origin[] | undefined {
  if (traces.some(({ origins }) => origins === undefined)) return undefined;
  const all = new Set([...traces.flatMap(({ origins }) => origins!), ...(own ? [own] : [])]);
  return all.size > MOST_ORIGINS ? undefined : [...all];
}

/** The facts of a fault that began with the trace's source. Its example is the worst element there. */
export function lostDigitsOf({ source, origins, variables }: ErrorTrace): LostDigits {
  const { call, shadow, isUnderflow } = source;
  const { elements } = call.result;
  const { count } = findElements(call, (element, i) => Math.abs(element - shadow[i]) > 0);
  const hasZeros = isUnderflow && shadow.some((each, i) => each !== 0 && elements[i] === 0);
  let example = 0;
  let largest = 0;
  for (let i = 0; i < elements.length; i++) {
    const error = Math.abs(elements[i] - shadow[i]);
    if (!(error > largest && error < Infinity) || (hasZeros && elements[i] !== 0)) continue;
    largest = error;
    example = i;
  }
  const faulty = { count, example };
  return {
    call,
    faulty,
    reference: shadow[example],
    firstError: source.relativeError,
    isUnderflow,
    origins,
    storedIn: variables,
  };
}

/** The fault of a sum or a difference that has laid bare its operands' error in these elements. */
export function cancellationOf(
  { call, shadow }: Computation,
  faulty: FaultyElements,
  trace: ErrorTrace | undefined,
): Cancellation {
  const { result, operands } = call;
  const lostIn = trace?.source.call ?? call;
  const { dtype } = lostIn.result;
  return {
    type: "cancellation",
    call,
    faulty,
    reference: shadow[faulty.example],
    lostIn,
    roundedTo: finfo(dtype).eps > finfo(result.dtype).eps ? dtype : result.dtype,
    origins: trace?.origins,
    countMissedZeros: () => {
      const left = broadcastElements(operands[0], result);
      const shouldBeZero = (i: number): boolean =>
        Math.abs(shadow[i]) < IDENTICAL_SHARE * Math.abs(left[i]);
      return findElements(call, (element, i) => element !== 0 && shouldBeZero(i)).count;
    },
  };
}

export class ErrorTraceDetector implements Detector {
  readonly #traces: ValueTable<ErrorTrace>;

  constructor({ tables }: DetectorContext) {
    this.#traces = tables.create({ outlivesStep: false });
  }

  /** Undefined for a value that is exact, or is taken to be. */
  of(value: Provenance): ErrorTrace | undefined {
    return this.#traces.get(value);
  }

  /** For a stored value whose shadow is kept, and with it its error. */
  carryOver(value: Provenance, stored: Provenance, variable: NamedVariable): void {
    const trace = this.#traces.get(value)!;
    this.#traces.set(stored, { ...trace, variables: recentUnion([trace.variables, [variable]]) });
  }

  onAnyResult(computation: Computation): void {
    const { op, call, format, deviation, shadow, value, inputs, isDeliberate } = computation;
    if (isDeliberate || deviation.errorSquares === 0) return;
    const errors = {
      relativeError: relativeError(deviation),
      absoluteError: Math.sqrt(deviation.errorSquares / shadow.length),
    };
    const isCopy = onlyCopies(op.traits);
    const measure = isCopy || op.traits.addendSign ? "absoluteError" : "relativeError";
    const traces = inputs.flatMap((input) => this.#traces.get(input) ?? []);
    const [worst] = traces.toSorted((a, b) => b[measure] - a[measure]);
    const hasGrown = worst !== undefined && !isCopy && errors[measure] > GROWTH * worst[measure];
    const isOwn =
      worst === undefined || (hasGrown ? isOwnError(computation) : hasSaturated(computation));
    const isUnderflow = deviation.underflowed > UNDERFLOWED_SHARE * deviation.nonZero;
    const isSubnormal = deviation.peak < 2 ** format.minExponent;
    const own = {
      call,
      shadow,
      relativeError: errors.relativeError,
      isUnderflow: isUnderflow || isSubnormal,
      hasQuantizedFactors:
        op.traits.autocast === "narrow" &&
        inputs.some(({ producer }) => producer?.traits.quantizes),
      isMask: isOwn && deviation.peak >= -WEAKEST_MASK && roundsMask(call),
    };
    const earlier =
      op.traits.autocast === "narrow"
        ? undefined
        : traces.find((trace) => trace.underflow)?.underflow;
    const underflow = earlier ?? (isUnderflow ? own : undefined);
    const isDivisor = op.traits.poles.some(
      ({ input }) => this.#traces.get(inputs[input])?.underflow,
    );
    const largest = isOwn ? own : (hasGrown && isDivisor && earlier) || worst.source;
    const unmasked = largest.isMask ? unmaskedSourceOf(traces) : undefined;
    const source = unmasked !== undefined && errsOutsideMask(computation) ? unmasked : largest;

    const isOwnNarrow = dtypeInfo(computation.options.accumulate ?? call.result.dtype).bits < 32;
    const isNarrow = isOwnNarrow || traces.some((trace) => trace.isNarrow);
    const origins = originsOf(
      traces.filter((trace) => trace.isNarrow === isNarrow),
      isOwnNarrow === isNarrow ? call.origin : undefined,
    );
    const variables = recentUnion(traces.map((trace) => trace.variables));
    const lastNarrow = isOwnNarrow && !isCopy ? own : worst?.lastNarrow;
    this.#traces.set(value, {
      source,
      unmasked,
      lastNarrow,
      underflow,
      ...errors,
      isNarrow,
      origins,
      variables,
    });
  }
}
