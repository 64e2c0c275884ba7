// Values that are finite, and far from their shadows. Each is followed from the op at which it went
// wrong, and is a fault if it is still wrong where it counts: in a product, a loss, a gradient, a
// variable or the callback's result. This is the safety net: a more particular finding takes its place.
import { isOp } from "../../../core/op.ts";
import { onlyCopies } from "../../../core/traits.ts";
import { powerOfTwo } from "../../../numeric/float-format.ts";
import { logSoftmax, softmax } from "../../../ops/activations.ts";
import { squaredDifference, subtract } from "../../../ops/arithmetic.ts";
import { constOp } from "../../../ops/constant.ts";
import {
  sigmoidCrossEntropyWithLogits,
  softmaxCrossEntropyOp,
  sparseSoftmaxCrossEntropyOp,
} from "../../../ops/cross-entropy.ts";
import { cos, exp, log, pow, sigmoid, sin, softplus, tanh } from "../../../ops/transcendental.ts";
import type { Floats } from "../../shadow.ts";
import { broadcastElements, findElements, isInequality, peakOf } from "../call.ts";
import type {
  AnnotatedValue,
  Computation,
  Detector,
  DetectorContext,
  OpEvent,
  VariableWrite,
} from "../detector.ts";
import type { MagnifiedRounding } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import type { ValueTable } from "../value-tables.ts";
import type { CancellationDetector } from "./cancellation.ts";
import type { ConvergenceDetector } from "./convergence.ts";
import { type ErrorTrace, type ErrorTraceDetector, lostDigitsOf } from "./error-traces.ts";
import { flattens } from "./flattened-results.ts";
import { scalesMagnitudes } from "./range.ts";

/** A value is wrong at this relative error, or at so many epsilons of its coarsest rounding if that is more. */
const WRONG_ERROR = 0.1;
const WRONG_EPSILONS = 2;
/** It has recovered below this share of that. */
const RECOVERED_SHARE = 1 / 4;
/** A few sums may be near 0 by chance, and gradients are noisy, so these must be off by this much. */
const GROSS_ERROR = 0.5;
const FEW_ELEMENTS = 8;
/** One element is enough if its error, beside the largest element, is this many times the limit. */
const GROSS_ELEMENT_FACTOR = 2.5;
/** An op magnifies an error if its result's is this many times its operands'. */
const MAGNIFICATION = 4;
/** Beside probabilities, angles and losses, an absolute error below this is nothing. */
const NEGLIGIBLE = 0.02;
/** A shadow below this share of its operands is 0 but for float64's own rounding. */
const ZERO_SHARE = 2 ** -44;
/** Two probabilities agree if they differ by less than this share. */
const AGREEMENT = 1 / 8;
/** Terms of a gradient that cancel are ordinary up to this size, beside its seed of 1. */
const LARGEST_USUAL_TERM = 64;
const MOST_PENDING = 64;

/** Where a value went wrong. */
interface Onset {
  /** Undefined while its error is excused. */
  readonly fault: MagnifiedRounding | undefined;
  /** Why: it is the noise of something that should be 0, it is below the tolerance, or it is meant. */
  readonly excuse?: "noise" | "small" | "meant";
  readonly tolerance?: number;
  readonly isMagnified?: boolean;
  /** A solver's last residuals and step sizes are noise, so only what it hands on can be a fault. */
  readonly isInSolver?: boolean;
  /** The wrong values that no op has used. JavaScript may have read them. */
  readonly unused: Set<Provenance>;
}

const excused = (excuse: Onset["excuse"], tolerance?: number): Onset => ({
  fault: undefined,
  excuse,
  tolerance,
  unused: new Set(),
});

function limitFor({ epsilon }: Provenance): number {
  return Math.max(WRONG_ERROR, WRONG_EPSILONS * epsilon);
}

/** Only the first few steps of a noise schedule may be wrong, which the norm of all would hide. */
function isFarOff({ value, deviation }: Computation, trace: ErrorTrace): boolean {
  const limit = limitFor(value);
  return (
    trace.relativeError >= limit ||
    deviation.largestError >= GROSS_ELEMENT_FACTOR * limit * deviation.peak
  );
}

/** Whether the gradient of a cross-entropy is the difference of two distributions that nearly agree, as in distillation. */
function comparesDistributions({ op, call, shadow }: Computation): boolean {
  if (!isOp(op, subtract) || !isOp(call.origin.gradientOf, logSoftmax, softmaxCrossEntropyOp))
    return false;
  const left = broadcastElements(call.operands[0], call.result);
  const agreeing = findElements(
    call,
    (_, i) => Math.abs(shadow[i]) < AGREEMENT * Math.abs(left[i]),
  );
  return agreeing.count > Math.max(FEW_ELEMENTS, shadow.length / 2);
}

/** Whether a value is so far off that it has gone wrong here, if not before. */
function isWrong(computation: Computation, trace: ErrorTrace): boolean {
  const { value } = computation;
  if (!value.isGradient) return isFarOff(computation, trace);
  if (trace.relativeError < limitFor(value)) return false;
  return trace.relativeError >= GROSS_ERROR || comparesDistributions(computation);
}

/** Whether a large error of the op's result is what is left when its terms cancel. */
function onlyAdds({ op, options, call }: Computation): boolean {
  const { traits } = op;
  if (traits.addendSign || traits.autocast === "narrow" || onlyCopies(traits)) return true;
  const isBackwardSum = call.contracts && call.origin.phase === "backward";
  return isBackwardSum || options.accumulate !== undefined || isOp(op, squaredDifference);
}

function isInModel({ isTaped, value }: Computation): boolean {
  return isTaped || value.readsVariable || value.isTrained;
}

/** A model that fits its targets leaves little but rounding error in their difference. */
function isResidual(computation: Computation): boolean {
  const { op, call, inputs } = computation;
  if (!isOp(op, subtract, squaredDifference) || !isInModel(computation)) return false;
  // A difference from a value's own mean, which is broadcast to it, is none.
  const isBroadcast = call.operands.some(
    ({ elements }) => elements.length < call.result.elements.length,
  );
  return !isBroadcast || inputs.some(({ producer }) => producer === constOp);
}

/** Targets such as 1,000 ± 1 leave a residual of rounding error however badly the model fits. */
function hasFlatTargets(computation: Computation): boolean {
  return computation.call.operands.every(
    ({ elements }) => elements.length >= FEW_ELEMENTS && flattens(computation, elements as Floats),
  );
}

/** Its result falls exponentially, so that a good model's is tiny and has few right digits. */
function hasExponentialTail({ op }: Computation): boolean {
  return (
    isOp(op, softmaxCrossEntropyOp, sparseSoftmaxCrossEntropyOp, sigmoidCrossEntropyWithLogits) ||
    isOp(op, logSoftmax, softplus, sigmoid, log)
  );
}

/** Whether the op gives weight to this operand's noise, as a division by it does. */
function exposesNoise({ op, deviation, value }: Computation, position: number): boolean {
  if (value.isGradient || deviation.largestError < NEGLIGIBLE) return false;
  if (isOp(op, exp, sigmoid, softplus, softmax, tanh, sin, cos)) return true;
  return !isOp(op, log, pow) && op.traits.poles.some(({ input }) => input === position);
}

/** A few large numbers that are typed in as logits stand for any large ones. */
function isExample({ op, call }: Computation, { source }: ErrorTrace): boolean {
  const { length } = source.shadow;
  if (source.call.op !== constOp || length === 1 || length >= FEW_ELEMENTS) return false;
  if (op.traits.autocast !== "float32" && call.origin.phase !== "backward") return false;
  const { elements } = source.call.result;
  return source.shadow.some((given, i) => Math.abs(given - elements[i]) >= 1);
}

/**
 * Quantized terms often add up to exactly 0, where the shadow keeps the float32 rounding of their
 * scales. Whatever magnifies that has magnified the quantization, which is meant, far more.
 */
function isBelowQuantization({ source, isNarrow }: ErrorTrace): boolean {
  return source.hasQuantizedFactors && !source.isUnderflow && !isNarrow;
}

function worstElement({ call, shadow, deviation }: Computation): {
  value: number;
  reference: number;
} {
  const { elements } = call.result;
  const at = shadow.findIndex((each, i) => Math.abs(elements[i] - each) === deviation.largestError);
  return { value: elements[at], reference: shadow[at] };
}

interface Consulted {
  readonly traces: ErrorTraceDetector;
  readonly convergence: ConvergenceDetector;
  readonly cancellation: CancellationDetector;
}

export class WrongResultDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #consulted: Consulted;
  readonly #onsets: ValueTable<Onset>;
  /** The values that are far off, and not merely yet to recover. */
  readonly #wrong = new WeakSet<Provenance>();
  /** The onsets that have unused values. */
  readonly #pending = new Set<Onset>();

  constructor(context: DetectorContext, consulted: Consulted) {
    this.#context = context;
    this.#consulted = consulted;
    this.#onsets = context.tables.create({ outlivesStep: false });
  }

  onOp({ observed, inputs }: OpEvent): void {
    // A residual that is held against a tolerance is judged by whether that decision changes.
    if (isInequality(observed.op)) for (const input of inputs) this.#markUsed(input);
    if (observed.origin.phase !== "update") return;
    // A gradient that went wrong after the backward pass counts once an optimizer takes it.
    for (const input of inputs) {
      if (this.#onsets.get(input)?.fault?.mattered.origin.phase === "forward") this.#judge(input);
    }
  }

  onAnyResult(computation: Computation): void {
    const { op, call, value, inputs, isDeliberate } = computation;
    for (const input of inputs) this.#markUsed(input);
    const isStep = op.traits.addendSign && call.origin.phase === "forward";
    if (isStep && inputs.some(({ isGradient }) => !isGradient)) {
      // A wrong step can be small beside its weight.
      for (const input of inputs) if (input.isGradient) this.#judge(input);
    } else if (isDeliberate) {
      for (const input of inputs)
        if (this.#onsets.get(input)?.isMagnified) this.#judge(input, value);
    }
  }

  onIntactResult(computation: Computation): void {
    const { op, call, value, deviation } = computation;
    const trace = this.#consulted.traces.of(value);
    if (trace === undefined || trace.relativeError < RECOVERED_SHARE * limitFor(value)) return;
    if (call.origin.phase === "update" || this.#context.alreadyReported.has(value)) return;
    const onset = this.#onsetOf(computation, trace);
    if (onset === undefined) return;
    this.#onsets.set(value, onset);
    if (isFarOff(computation, trace)) this.#wrong.add(value);
    if (onset.fault === undefined || value.isGradient || onset.isInSolver) return;
    if (onset.isMagnified && op.traits.autocast === "narrow") return this.#judge(value);

    const isLarge = call.result.elements.length >= FEW_ELEMENTS;
    if (!isLarge && !(onset.isMagnified && deviation.largestError > NEGLIGIBLE)) return;
    if (this.#pending.size >= MOST_PENDING && !this.#pending.has(onset)) return;
    onset.unused.add(value);
    this.#pending.add(onset);
  }

  /**
   * State that has underflowed does its harm when it is read, so its shadow is kept until then. So is
   * that of a vector that is given or loaded, which may be a table of frequencies or a schedule.
   */
  onWrite(write: VariableWrite): void {
    const { variable, origin, call, value, stored, before, keepShadow } = write;
    const { traces } = this.#consulted;
    if (origin.phase !== "forward") return;
    this.#judge(value);
    const trace = traces.of(value);
    const isTable =
      (before === undefined || !value.readsVariable) &&
      trace?.isNarrow &&
      call().result.shape.filter((size) => size > 1).length <= 1;
    if (!isTable && trace?.underflow === undefined) return;
    keepShadow();
    traces.carryOver(value, stored, variable);
    const onset = this.#onsets.get(value);
    if (onset?.excuse !== undefined) this.#onsets.set(stored, onset);
  }

  onAnnotation({ annotation, value, values }: AnnotatedValue): void {
    if (annotation.type === "loss") this.#judge(value);
    if (annotation.type !== "gradient") return;
    if (this.#consulted.convergence.hasGradientConverged(annotation, values))
      this.#onsets.delete(value);
    else this.#judge(value);
  }

  onReturn(value: Provenance | undefined): void {
    if (value !== undefined) this.#judge(value);
  }

  onEnd(): void {
    for (const { unused } of this.#pending) for (const value of unused) this.#judge(value);
  }

  #markUsed(value: Provenance): void {
    const onset = this.#onsets.get(value);
    if (onset?.unused.delete(value) && onset.unused.size === 0) this.#pending.delete(onset);
  }

  /** The value has come to where it counts, as itself or as part of `result`. */
  #judge(value: Provenance, result: Provenance = value): void {
    const { log } = this.#context;
    const onset = this.#onsets.get(value);
    if (onset?.fault === undefined) return;
    if (this.#wrong.has(value) || onset.isMagnified)
      log.reportIf(onset.fault, () => !log.explains(result));
  }

  #onsetOf(computation: Computation, trace: ErrorTrace): Onset | undefined {
    const { call, value, inputs, deviation } = computation;
    const onsets = inputs.map((input) => this.#onsets.get(input));
    const faulty = onsets.find((onset) => onset?.fault !== undefined);
    if (faulty !== undefined) {
      const isExposed = !faulty.isMagnified && exposesNoise(computation, onsets.indexOf(faulty));
      return isExposed && trace.relativeError >= limitFor(value)
        ? this.#suspect(computation, trace, true)
        : faulty;
    }
    const lasting = onsets.findIndex((onset) => onset !== undefined && onset.excuse !== "small");
    const carried = onsets[lasting] ?? onsets.find((onset) => onset !== undefined);
    const isBackward = call.origin.phase === "backward";
    if (!isWrong(computation, trace))
      return carried ?? (isResidual(computation) ? excused("noise") : undefined);
    if (carried === undefined)
      return this.#excuseFor(computation, trace) ?? this.#suspect(computation, trace);

    const isExposed =
      carried.excuse === "noise"
        ? onsets.some((onset, i) => onset?.excuse === "noise" && exposesNoise(computation, i))
        : carried.excuse === "small" && deviation.largestError > carried.tolerance!;
    if (!isExposed) return carried;
    const hasCancelled = carried.excuse === "small" && onlyAdds(computation) && value.isGradient;
    return hasCancelled && isBackward
      ? carried
      : this.#suspect(computation, trace, !onlyAdds(computation));
  }

  /** A gradient that is still needed, and is being clipped, averaged or narrowed by hand. */
  #isLiveGradient(value: Provenance): boolean {
    const hasConverged = this.#consulted.convergence.isFromConverged(value);
    return value.isGradient && !hasConverged && !this.#context.benign.has(value);
  }

  #hasMagnified(computation: Computation, trace: ErrorTrace): boolean {
    const errors = computation.inputs.map(
      (input) => this.#consulted.traces.of(input)?.relativeError ?? 0,
    );
    const before = Math.max(0, ...errors);
    if (before === 0 || !onlyAdds(computation))
      return before > 0 && trace.relativeError >= MAGNIFICATION * before;
    const { op, shadow } = computation;
    const isManyDifferences = isOp(op, subtract) && shadow.length >= FEW_ELEMENTS;
    return isManyDifferences && trace.relativeError >= MAGNIFICATION ** 2 * before;
  }

  #excuseFor(computation: Computation, trace: ErrorTrace): Onset | undefined {
    const { op, call, value, format, deviation } = computation;
    const isOwn = trace.source.call === call;
    const isFew = call.result.elements.length < FEW_ELEMENTS;
    const scale = Math.max(0, ...call.operands.map(({ elements }) => peakOf(elements)));
    const smallUpTo = (tolerance: number): Onset | undefined =>
      deviation.largestError <= tolerance ? excused("small", tolerance) : undefined;

    if (isExample(computation, trace) || trace.source.isMask || isBelowQuantization(trace))
      return excused("meant");
    const zeroShare = Math.max(ZERO_SHARE, (value.epsilon / 16) ** 2);
    // A sine or a softmax is small beside a huge operand, such as a mask, without being near 0.
    const mayBeZero = onlyAdds(computation) || deviation.peak < NEGLIGIBLE;
    if (mayBeZero && !trace.source.isUnderflow && deviation.peak <= zeroShare * scale)
      return excused("noise");
    if (call.origin.phase === "backward") {
      if (comparesDistributions(computation)) return undefined;
      // The slope of a saturated gate has no right digits. What is lost with it has its own detector.
      const isSlope = isOp(op, subtract) && isOp(call.origin.gradientOf, tanh, sigmoid);
      const isNoise = isOwn || isSlope || call.contracts || this.#context.benign.has(value);
      if (isNoise) return excused("noise");
      // A formula's gradient has no other to be small beside, as a model's has.
      const terms = value.readsVariable ? scale : Math.min(scale, LARGEST_USUAL_TERM);
      return smallUpTo(value.epsilon * Math.max(terms, 1));
    }
    if (isOwn && trace.source.isUnderflow) {
      const isTail =
        (isInModel(computation) && !this.#isLiveGradient(value)) || !scalesMagnitudes(op);
      return isTail
        ? smallUpTo(Math.max(value.epsilon, powerOfTwo(format.minExponent)))
        : undefined;
    }
    if (isResidual(computation)) return hasFlatTargets(computation) ? undefined : excused("noise");
    // Training drives sums toward 0, and a few sums may be near it by chance.
    const isNearZero = isFew && (isInModel(computation) || trace.relativeError < GROSS_ERROR);
    if (onlyAdds(computation)) return value.isTrained || isNearZero ? excused("noise") : undefined;
    const hasSettled =
      value.isTrained || (isInModel(computation) && this.#context.benign.has(value));
    if (hasSettled && !this.#hasMagnified(computation, trace)) return excused("noise");
    return hasExponentialTail(computation) && (isInModel(computation) || isOwn)
      ? smallUpTo(NEGLIGIBLE)
      : undefined;
  }

  #suspect(computation: Computation, trace: ErrorTrace, wasExposed: boolean = false): Onset {
    const { call } = computation;
    const fault: MagnifiedRounding = {
      type: "magnifiedRounding",
      ...lostDigitsOf(trace),
      mattered: call,
      error: trace.relativeError,
      worst: worstElement(computation),
    };
    // This keeps its place in the order of the findings.
    this.#context.log.suspect(fault);
    const isInSolver = this.#consulted.cancellation.isFromConvergingIteration(computation.value);
    const isMagnified =
      !isInSolver &&
      call.origin.phase === "forward" &&
      (wasExposed || this.#hasMagnified(computation, trace));
    return { fault, isMagnified, isInSolver, unused: new Set() };
  }

  /** Whether the value is the noise of something that should be 0. */
  isNoise(value: Provenance): boolean {
    return this.#onsets.get(value)?.excuse === "noise";
  }
}
