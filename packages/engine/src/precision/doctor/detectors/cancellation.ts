// A difference of nearly equal, rounded values. Most are harmless: a residual that training has
// driven to nothing is one, and so is each chance meeting of two elements in a large tensor.
import { isOp } from "../../../core/op.ts";
import { unitInLastPlace } from "../../../numeric/float-format.ts";
import { logSoftmax, softmax } from "../../../ops/activations.ts";
import {
  abs,
  add,
  clipByValueOp,
  divide,
  maximum,
  multiply,
  square,
  squaredDifference,
  subtract,
} from "../../../ops/arithmetic.ts";
import { reduceLogsumexp, reduceMax } from "../../../ops/reduce.ts";
import { cos, exp, pow, sigmoid, softplus } from "../../../ops/transcendental.ts";
import { broadcastElements, findElements, l1Norm } from "../call.ts";
import type { Computation, Detector, DetectorContext } from "../detector.ts";
import { relativeError } from "../deviation.ts";
import { type Provenance, recentUnion } from "../provenance.ts";
import type { Addition } from "../running-sums.ts";
import { firstOf, type ValueTable } from "../value-tables.ts";
import { PeakTracker } from "./convergence.ts";
import { cancellationOf, type ErrorTraceDetector, IDENTICAL_SHARE } from "./error-traces.ts";

/** An element has cancelled if it is at most this share of its operands. */
const CANCELLED_SHARE = 1 / 32;
/** Up to this share of its operand, a further difference is only float64's rounding, magnified by the first. */
const CHECK_SHARE = 2 ** -30;
/** The least relative error that counts, however many digits the format has. */
const LEAST_ERROR = 0.01;
/** The share of the elements that must have cancelled: more of them, if they are only a few. */
const COMMON_SHARE = 1 / 4;
const COMMON_SHARE_OF_FEW = 1 / 2;
const FEW_ELEMENTS = 8;
/** A residual has settled at this many epsilons of its operands, kept within the two shares. */
const SETTLED_EPSILONS = 8;
const LEAST_SETTLED_SHARE = 1e-4;
const MOST_SETTLED_SHARE = 1 / 16;
const MOST_TALLIES = 1024;

/** A sum or a product that takes in a difference is unharmed if its error is within this many epsilons, or this share. */
const HARMLESS_EPSILONS = 2;
const HARMLESS_ERROR = 1e-3;
/** A sum may take in a multiple of it, as guidance does at a scale of 7.5. */
const HARMLESS_EPSILONS_OF_SUM = 8;

interface Suspect {
  isDismissed: boolean;
  /** It went into something beside which its error is lost, as a small step or the tail of a gate does. */
  hasHarmlessUse: boolean;
  hasOtherUse: boolean;
  /** Its relative error, and the largest among the sums that went on from it. */
  readonly error: number;
  laterError: number;
}

function isHarmless({ isDismissed, hasHarmlessUse, hasOtherUse }: Suspect): boolean {
  return isDismissed || (hasHarmlessUse && !hasOtherUse);
}

function isRescaling({ op, call }: Computation): boolean {
  const hasScalar = call.operands.some(({ elements }) => elements.length === 1);
  return op.traits.kind === "convert" || (isOp(op, multiply) && hasScalar);
}

/** Whether the difference should be 0, as that of two ways to compute one value should. */
function isCheck({ call, deviation }: Computation): boolean {
  return deviation.norm <= CHECK_SHARE * l1Norm(call.operands[0].elements);
}

interface Tally {
  elements: number;
  cancelled: number;
}

function isCommon({ elements, cancelled }: Tally): boolean {
  return cancelled >= elements * (cancelled < FEW_ELEMENTS ? COMMON_SHARE_OF_FEW : COMMON_SHARE);
}

/** Whether the op keeps only its operand's size, as a loss does with a residual. */
export function takesMagnitude({ op, inputs }: Computation): boolean {
  return isOp(op, square, abs, pow) || (isOp(op, multiply) && inputs[0].id === inputs[1].id);
}

/** Whether the difference is so small beside its operands that it is a residual at its minimum. */
function hasSettled({ op, call, format }: Computation, left: ArrayLike<number>): boolean {
  const { elements } = call.result;
  const norm = l1Norm(isOp(op, squaredDifference) ? Array.from(elements, Math.sqrt) : elements);
  const share = Math.max(SETTLED_EPSILONS * unitInLastPlace(format, 1), LEAST_SETTLED_SHARE);
  return norm > 0 && norm <= Math.min(share, MOST_SETTLED_SHARE) * l1Norm(left);
}

/** Equal for subtractions that look alike, as one in a loop does each time. */
function signatureOf({ op, call: { result }, inputs }: Computation): string {
  const producers = inputs.map(({ producer }) => producer?.type);
  return `${op.type} ${result.dtype} ${result.shape.join()} ${producers.join()}`;
}

export class CancellationDetector implements Detector {
  readonly #context: DetectorContext;
  /** The signatures of the last few subtractions that went into each value. */
  readonly #subtractions: ValueTable<readonly string[]>;
  /** For a difference that cancelled, which its later use may show to be harmless. */
  readonly #suspects: ValueTable<Suspect>;
  /** By signature, since a subtraction in a loop will cancel now and then by chance. */
  readonly #tallies = new Map<string, Tally>();
  /** The sizes of each iteration's differences, and the values made from those that have shrunk. */
  readonly #residualSizes = new Map<string, PeakTracker>();
  readonly #converging: ValueTable<true>;
  readonly #traces: ErrorTraceDetector;

  constructor(context: DetectorContext, traces: ErrorTraceDetector) {
    this.#traces = traces;
    this.#context = context;
    this.#subtractions = context.tables.create<readonly string[]>({
      inherit: recentUnion,
      outlivesStep: true,
    });
    this.#suspects = context.tables.create({ outlivesStep: true });
    this.#converging = context.tables.create<true>({ inherit: firstOf, outlivesStep: false });
  }

  /** Whether the value comes from a solver's residual that has fallen far below its peak. */
  isFromConvergingIteration(value: Provenance): boolean {
    return this.#converging.has(value);
  }

  onIntactResult(computation: Computation): void {
    const { op, call, inputs } = computation;
    if (call.origin.phase !== "forward" || inputs.length === 0) return;
    for (const input of inputs) {
      const suspect = this.#suspects.get(input);
      if (suspect !== undefined) this.#follow(suspect, computation);
    }
    if (isOp(op, add, subtract, squaredDifference)) this.#examineDifference(computation);
  }

  #follow(suspect: Suspect, computation: Computation): void {
    const { op, value, deviation } = computation;
    // Near 0 these are a constant plus a little, as where a policy's ratio is made from its logarithm.
    const isSum =
      op.traits.addendSign || isOp(op, exp, cos, sigmoid, softplus, softmax, logSoftmax);
    if (op.traits.addendSign && !isCheck(computation))
      suspect.laterError = Math.max(suspect.laterError, relativeError(deviation));
    const isCombination = isSum || isOp(op, multiply, divide, maximum, clipByValueOp);
    const epsilons = isSum ? HARMLESS_EPSILONS_OF_SUM : HARMLESS_EPSILONS;
    const harmlessError = Math.max(epsilons * value.epsilon, HARMLESS_ERROR);
    if (takesMagnitude(computation)) suspect.isDismissed = true;
    else if (isRescaling(computation)) this.#suspects.set(value, suspect);
    else if (isCombination && relativeError(deviation) <= harmlessError)
      suspect.hasHarmlessUse = true;
    // A guard or another term may yet be added, beside which the error is lost.
    else if (isOp(op, add)) this.#suspects.set(value, suspect);
    else suspect.hasOtherUse = true;
  }

  onReturn(value: Provenance | undefined): void {
    const suspect = value && this.#suspects.get(value);
    if (suspect !== undefined && isOp(value!.producer, add)) suspect.hasOtherUse = true;
  }

  /** Kahan's summation cancels on purpose, twice. */
  onAddition({ computation, role, previous }: Addition): void {
    if (role !== "recoversError") return;
    for (const value of [previous!, computation.value]) this.#dismiss(value);
  }

  #dismiss(value: Provenance): void {
    const suspect = this.#suspects.get(value);
    if (suspect !== undefined) suspect.isDismissed = true;
  }

  #examineDifference(computation: Computation): void {
    const { op, call, value, inputs, deviation } = computation;
    const { alreadyReported, benign } = this.#context;
    // Subtracting the maximum or the log-sum-exp, as a softmax does, is meant to give 0.
    if (inputs.some(({ producer }) => isOp(producer, reduceMax, reduceLogsumexp))) return;
    const left = broadcastElements(call.operands[0], call.result);
    if (hasSettled(computation, left)) benign.set(value, true);
    if (isOp(op, squaredDifference) || alreadyReported.has(value)) return;

    const signature = signatureOf(computation);
    const earlier = this.#subtractions.get(value) ?? [];
    // One that feeds on its own earlier results is an iteration, which ends by cancelling.
    const isIteration = earlier.includes(signature);
    if (this.#hasShrunk(computation) && isIteration) this.#converging.set(value, true);
    if (isIteration) return;
    this.#subtractions.set(value, recentUnion([earlier, [signature]]));
    const isModelResidual = inputs[0].readsVariable !== inputs[1].readsVariable;
    if (!isModelResidual && deviation.errorNorm > 0) this.#judge(computation, left, signature);
  }

  /** Differences of one shape share a record, as a solver's first step has other operands than the rest. */
  #hasShrunk({ op, call: { result }, value, isTaped, deviation }: Computation): boolean {
    if (!isOp(op, subtract) || isTaped || value.readsVariable) return false;
    if (this.#residualSizes.size >= MOST_TALLIES) this.#residualSizes.clear();
    const key = `${result.dtype} ${result.shape.join()}`;
    const sizes = this.#residualSizes.get(key) ?? new PeakTracker();
    this.#residualSizes.set(key, sizes);
    return sizes.hasFallenTo(deviation.norm);
  }

  #judge(computation: Computation, left: ArrayLike<number>, signature: string): void {
    const { call, shadow, format, value, deviation } = computation;
    // About half of the digits are gone.
    const tolerance = Math.max(Math.sqrt(unitInLastPlace(format, 1)) / 2, LEAST_ERROR);
    const faulty = findElements(call, (element, i) => {
      const magnitude = Math.abs(shadow[i]);
      const scale = Math.abs(left[i]);
      if (magnitude > CANCELLED_SHARE * scale || magnitude <= IDENTICAL_SHARE * scale) return false;
      return Math.abs(element - shadow[i]) > tolerance * magnitude;
    });
    if (this.#tallies.size >= MOST_TALLIES) this.#tallies.clear();
    const tally = this.#tallies.get(signature) ?? { elements: 0, cancelled: 0 };
    this.#tallies.set(signature, tally);
    tally.elements += shadow.length;
    tally.cancelled += faulty.count;
    if (faulty.count === 0 || !isCommon({ elements: shadow.length, cancelled: faulty.count }))
      return;

    const error = relativeError(deviation);
    const suspect: Suspect = {
      isDismissed: false,
      hasHarmlessUse: false,
      hasOtherUse: false,
      error,
      laterError: error,
    };
    this.#suspects.set(value, suspect);
    const fault = {
      ...cancellationOf(computation, faulty, this.#traces.of(value)),
      laterGrowth: (): number => suspect.laterError / suspect.error,
    };
    this.#context.log.reportIf(fault, () => !isHarmless(suspect) && isCommon(tally));
  }
}
