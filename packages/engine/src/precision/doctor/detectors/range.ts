// Finds where infinities, NaNs and false zeros first appear, and follows them to see if they do harm.
// A value that carries them is "damaged".
import { isOp, type Op } from "../../../core/op.ts";
import type { Origin } from "../../../core/origin.ts";
import { finfo } from "../../../numeric/dtype.ts";
import { type FloatFormat, powerOfTwo, unitInLastPlace } from "../../../numeric/float-format.ts";
import {
  clipByValueOp,
  divide,
  maximum,
  minimum,
  multiply,
  reciprocal,
  square,
  squaredDifference,
} from "../../../ops/arithmetic.ts";
import { castOp } from "../../../ops/cast.ts";
import { constOp } from "../../../ops/constant.ts";
import { reduceMean } from "../../../ops/reduce.ts";
import { reduceProd } from "../../../ops/reduce-prod.ts";
import { cosh, exp, expm1, pow, sinh } from "../../../ops/transcendental.ts";
import {
  broadcastElement,
  type Call,
  findElements,
  isAllFinite,
  isInequality,
  peakOf,
} from "../call.ts";
import type {
  AnnotatedValue,
  Computation,
  Detector,
  DetectorContext,
  VariableWrite,
} from "../detector.ts";
import type { Candidate } from "../candidate.ts";
import { type Fault, isOrdinaryRounding, kindOf } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import { firstOf, type ValueTable } from "../value-tables.ts";
import { type ErrorTraceDetector, lostDigitsOf } from "./error-traces.ts";
import type { LatentFaultDetector } from "./latent-faults.ts";
import { causeOfNonFinite, roundedOntoPole } from "./non-finite.ts";

/** A result is mostly lost once this share of its norm, or of its elements if it is data, is 0. */
const MOSTLY_LOST = 1 / 2;
/** A result has recovered from a fault if no error exceeds this share of its largest magnitude. */
const RECOVERED_WITHIN = 1 / 4;
/** Where an op has turned an infinity into its limit, the share is this, or so many epsilons if that is more. */
const LIMIT_WITHIN = 0.02;
const LIMIT_EPSILONS = 2;
/** A difference is only rounding error up to this many epsilons of its operands. */
const NOISE_EPSILONS = 8;

/** A result of 0 from these ops is a loss. From a sigmoid or a loss function it is the expected limit. */
export function scalesMagnitudes(op: Op): boolean {
  return (
    op.traits.autocast === "narrow" ||
    isOp(op, constOp, castOp, multiply, divide, reciprocal, square, squaredDifference) ||
    isOp(op, pow, exp, reduceProd, reduceMean)
  );
}

/** To these ops an infinite operand is as good as a very large one. */
function usesAsLimit(op: Op): boolean {
  return isOp(op, minimum, maximum, clipByValueOp) || isInequality(op);
}

/** Whether the op may take only a part of an operand, so that a fault can live on in the rest. */
function takesPart({ exact, traits }: Op): boolean {
  return exact === true && !(traits.kind === "select" && traits.isElementwise);
}

function isMostlyZeroed({ deviation: { norm, zeroedNorm } }: Computation): boolean {
  return norm > 0 && zeroedNorm >= MOSTLY_LOST * norm;
}

function hasMostlyUnderflowed(computation: Computation): boolean {
  const { underflowed, nonZero } = computation.deviation;
  // Values that were given mean something one by one, however small.
  const isDataDropped = computation.value.isData && underflowed >= MOSTLY_LOST * nonZero;
  return underflowed > 0 && (isDataDropped || isMostlyZeroed(computation));
}

/** Whether a format with no infinity has stopped at its largest value, and was not told to. */
export function isSaturated({ format, deviation, options, exact }: Computation): boolean {
  if (format.overflow !== "saturate" || options.saturate) return false;
  if (deviation.peak <= format.max && deviation.clamped === 0) return false;
  return exact().some((element) => Math.abs(element) > saturationLimit(format));
}

/** Up to this, stopping at the largest value is ordinary rounding. */
export function saturationLimit(format: FloatFormat): number {
  return format.max + unitInLastPlace(format, format.max);
}

/** An optimizer's constants are its hyper-parameters, which have a detector of their own. */
export function isOptimizerConstant({ op, call }: Computation): boolean {
  return op === constOp && call.origin.phase === "update";
}

function isUnderflow({ fault }: Candidate): boolean {
  return kindOf(fault) === "underflow";
}

/** Whether two faults whose damage meets are one mistake that was made twice, as in two branches. */
function areTwins(a: Fault, b: Fault): boolean {
  return (
    a.type === b.type &&
    a.call.label === b.call.label &&
    a.call.result.dtype === b.call.result.dtype
  );
}

/** Whether a finite result is about what it would have been without the fault. */
function hasRecovered(computation: Computation, from: Candidate): boolean {
  const { call, shadow, deviation, format } = computation;
  // The tail of 1 / (1 + exp(x)) is meant to end in 0. A share of a total that has overflowed is not.
  const isHeld = deviation.underflowed < MOSTLY_LOST * deviation.zeroed;
  const isTail = isOp(from.fault.call.op, exp, expm1, pow, cosh, sinh);
  if (!isTail && isHeld && isMostlyZeroed(computation)) return false;
  const smallestNormal = powerOfTwo(format.minExponent);
  const mayBeZeroUpTo = isUnderflow(from) ? Infinity : smallestNormal;
  const tolerance = Math.max(RECOVERED_WITHIN * deviation.peak, smallestNormal);
  const isWrong = (element: number, i: number): boolean =>
    Math.abs(element - shadow[i]) > tolerance ||
    (element === 0 && Math.abs(shadow[i]) > mayBeZeroUpTo);
  return findElements(call, isWrong).count === 0;
}

/** Whether the op, as a clamp or a tanh, gave its limit for an infinity whose true value falls short of that. */
function overshootsLimit(computation: Computation, position: number): boolean {
  const { op, call, shadow, deviation, format, value } = computation;
  if (call.contracts || takesPart(op)) return false;
  const share = Math.max(LIMIT_WITHIN, LIMIT_EPSILONS * value.epsilon);
  const tolerance = Math.max(share * deviation.peak, powerOfTwo(format.minExponent));
  const isWrong = (element: number, i: number): boolean =>
    Math.abs(element - shadow[i]) > tolerance &&
    Math.abs(broadcastElement(call.operands[position], call.result, i) ?? 0) === Infinity;
  return findElements(call, isWrong).count > 0;
}

export class RangeDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #latentFaults: LatentFaultDetector;
  readonly #traces: ErrorTraceDetector;
  /** The candidate whose damage each value carries. */
  readonly #damage: ValueTable<Candidate>;
  /** The damaged values that no op has used yet. */
  readonly #unused = new WeakSet<Provenance>();
  /** The results whose own op made them infinite or NaN. */
  readonly #firstNonFinite = new WeakSet<Provenance>();
  readonly #tooLargeToCast = new WeakMap<Provenance, Candidate>();
  /** The damaged values that their cause's dtype could not hold, had they been right. */
  readonly #outOfRange = new WeakSet<Provenance>();
  /** The calls that turned an infinity into zeros that looked harmless, as 1 / Infinity does. */
  readonly #zeroedBy = new WeakMap<Call, Candidate>();
  /** The quotients by an infinity. The shadow has their zeros too, if it has the infinity. */
  readonly #quotientsBy = new WeakMap<Provenance, Candidate>();
  /** The overflow that lies behind each value of the forward pass, and behind the op that made it. */
  readonly #spoiled: ValueTable<Candidate>;
  readonly #spoiledOps = new WeakMap<Origin["site"], Candidate>();
  #isLossNonFinite = false;

  constructor(
    context: DetectorContext,
    latentFaults: LatentFaultDetector,
    traces: ErrorTraceDetector,
  ) {
    this.#traces = traces;
    this.#context = context;
    this.#latentFaults = latentFaults;
    this.#spoiled = context.tables.create<Candidate>({ inherit: firstOf, outlivesStep: false });
    this.#damage = context.tables.create({ outlivesStep: true });
  }

  isDamaged(value: Provenance): boolean {
    return this.#damage.has(value);
  }

  causeOfDamage(value: Provenance): Candidate | undefined {
    return this.#damage.get(value);
  }

  isFirstNonFinite(value: Provenance): boolean {
    return this.#firstNonFinite.has(value);
  }

  /** A number that became infinite is a mistake, whatever comes of it, unless it is only a limit. */
  onConstantUse(constant: Provenance, op: Op, hasFloatResult: boolean): void {
    const cause = this.#damage.get(constant);
    if (cause === undefined) return;
    if (cause.fault.type === "overflow" && !usesAsLimit(op)) cause.confirm();
    if (!hasFloatResult) this.#markUsed(constant);
  }

  onAnyResult(computation: Computation): void {
    if (isOptimizerConstant(computation)) return;
    const { call, value, inputs, deviation } = computation;
    const spoiledBy = call.origin.phase === "forward" && this.#spoiled.get(value);
    if (spoiledBy) this.#spoiledOps.set(call.origin.site, spoiledBy);
    for (const input of inputs) this.#followDamage(input, computation);
    if (this.#context.alreadyReported.has(value) || this.isDamaged(value)) return;
    if (deviation.nonFinite > 0) this.#suspectNonFinite(computation);
    else if (hasMostlyUnderflowed(computation) && !isSaturated(computation))
      this.#suspectUnderflow(computation);
  }

  onWrite({ value, stored }: VariableWrite): void {
    const cause = this.#damage.get(value);
    if (cause === undefined) return;
    cause.confirm();
    if (!isUnderflow(cause)) this.#context.alreadyReported.set(stored, true);
  }

  /** A backward pass from a loss that has overflowed goes on to overflow, for the same reason. */
  onAnnotation({ annotation, value, values }: AnnotatedValue): void {
    if (annotation.type === "loss") {
      this.#isLossNonFinite = this.isDamaged(value) && !isAllFinite(values.elements);
    } else if (annotation.type === "seed") {
      if (this.#isLossNonFinite) this.#context.alreadyReported.set(value, true);
      else this.#context.alreadyReported.delete(value);
    }
  }

  onReturn(value: Provenance | undefined): void {
    if (value !== undefined) this.#damage.get(value)?.confirm();
  }

  #markDamaged(value: Provenance, cause: Candidate): void {
    this.#damage.set(value, cause);
    this.#unused.add(value);
    cause.countUnusedCarriers(1);
  }

  #notePeak(cause: Candidate, { shadow, value }: Computation): void {
    const peak = peakOf(shadow);
    cause.peak = Math.max(cause.peak, peak);
    if (peak > finfo(cause.fault.call.result.dtype).max) this.#outOfRange.add(value);
  }

  #markUsed(value: Provenance): void {
    if (this.#unused.delete(value)) this.#damage.get(value)!.countUnusedCarriers(-1);
  }

  /** Passes an operand's damage on to the result, or confirms its cause if the result is just wrong. */
  #followDamage(input: Provenance, computation: Computation): void {
    const cause = this.#damage.get(input);
    if (cause === undefined) return;
    const { op, value, deviation } = computation;
    const isNonFinite = deviation.nonFinite > 0;
    if (this.#outOfRange.has(input)) cause.passThrough(computation.call.origin);
    this.#notePeak(cause, computation);
    if (isNonFinite || (isUnderflow(cause) && isMostlyZeroed(computation))) {
      if (!isNonFinite) cause.trough = Math.min(cause.trough, deviation.peak);
      const carried = this.#damage.get(value);
      // A result carries one cause, so a second could not be followed any further.
      if (carried === undefined) this.#markDamaged(value, cause);
      else if (carried !== cause && isNonFinite) {
        cause.confirm();
        if (areTwins(cause.fault, carried.fault)) cause.joinWith(carried);
      }
    } else if (
      !hasRecovered(computation, cause) ||
      this.#hidesOverflow(computation, input, cause)
    ) {
      cause.confirm();
      this.#context.alreadyReported.set(value, true);
    } else if (takesPart(op)) return;
    else if (deviation.zeroed > 0) this.#zeroedBy.set(computation.call, cause);
    else if (isOp(op, divide, reciprocal)) this.#quotientsBy.set(value, cause);
    this.#markUsed(input);
  }

  /** The error must be the overflow's, and not one that another operand has brought. */
  #hidesOverflow(computation: Computation, input: Provenance, { fault }: Candidate): boolean {
    const { inputs } = computation;
    const isAccurate = (other: Provenance): boolean =>
      other === input || (this.#traces.of(other)?.relativeError ?? 0) <= other.epsilon;
    if (fault.type !== "overflow" || !inputs.every(isAccurate)) return false;
    return overshootsLimit(computation, inputs.indexOf(input));
  }

  #suspectNonFinite(computation: Computation): void {
    const { op, call, value, inputs } = computation;
    const found = causeOfNonFinite(
      computation,
      (example) => this.#roundingBehind(computation, example),
      (index) => this.#isNoiseAroundZero(computation, index),
    );
    if (found === undefined) return;
    const fault = this.#zerosBehind(found, computation) ?? found;
    // One value may be narrowed in several places, as a layer's input is for its queries, keys and values.
    const isNarrowing = op.traits.kind === "convert" && fault.type === "overflow";
    const cause = this.#context.log.suspect(fault);
    if (isNarrowing) {
      const first = this.#tooLargeToCast.get(inputs[0]) ?? cause;
      this.#tooLargeToCast.set(inputs[0], first);
      if (first.fault.call.result.dtype === call.result.dtype) cause.joinWith(first);
    }
    this.#notePeak(cause, computation);
    this.#markDamaged(value, cause);
    if (fault.call !== call) {
      if (isOrdinaryRounding(fault) || cause.consequence !== undefined) return;
      cause.consequence = { type: "nonFinite", call };
      for (const input of inputs) {
        const { underflow, origins = [] } = this.#traces.of(input) ?? {};
        if (underflow === undefined || underflow.call === fault.call) continue;
        cause.accomplices.add(underflow.call);
        for (const origin of origins) cause.passThrough(origin);
      }
      return;
    }
    this.#firstNonFinite.add(value);
    if (isNarrowing) cause.confirm();
    if (fault.type !== "overflow") return;
    this.#includeZeros(cause, computation);
    this.#joinWithGradient(cause, computation);
  }

  /** The gradient of an op that an overflow has spoiled may overflow too, and that is no other cause. */
  #joinWithGradient(cause: Candidate, { call: { origin, result }, value }: Computation): void {
    if (origin.phase === "forward") {
      this.#spoiled.set(value, cause);
      this.#spoiledOps.set(origin.site, cause);
    } else if (origin.phase === "backward") {
      const forward = this.#spoiledOps.get(origin.site);
      if (forward?.fault.call.result.dtype === result.dtype) cause.joinWith(forward);
    }
  }

  /** Of a divisor's small values, some make the quotient overflow and others have become 0. One fix must mend both. */
  #includeZeros(cause: Candidate, computation: Computation): void {
    const { count, example } = roundedOntoPole(computation);
    const zeros = count > 0 ? this.#roundingBehind(computation, example) : undefined;
    if (zeros === undefined) return;
    cause.joinWith(this.#context.log.suspect(zeros));
    const origins = "origins" in zeros ? zeros.origins : undefined;
    for (const origin of [...(origins ?? []), zeros.call.origin]) cause.passThrough(origin);
  }

  /** The underflow or the infinity that took an operand to the op's pole, where the shadow's is there too. */
  #zerosBehind(fault: Fault, { op, call, inputs }: Computation): Fault | undefined {
    if (fault.type !== "outOfDomain" || fault.wasGivenNaN || call.contracts) return undefined;
    const pole = op.traits.poles.find(
      ({ input, at }) =>
        at === 0 && broadcastElement(call.operands[input], call.result, fault.faulty.example) === 0,
    );
    if (pole === undefined) return undefined;
    const zeros = inputs[pole.input];
    return this.#latentFaults.beyondFloat64(zeros) ?? this.#quotientsBy.get(zeros)?.fault;
  }

  /** Whether the operand is a difference that should be 0. Its shadow may then be negative too. */
  #isNoiseAroundZero({ call, inputs }: Computation, index: number): boolean {
    if (inputs.length !== 1 || call.contracts) return false;
    const latent = this.#latentFaults.of(inputs[0]);
    if (latent?.type !== "cancellation") return false;
    const noise = NOISE_EPSILONS * inputs[0].epsilon * peakOf(latent.call.operands[0].elements);
    return Math.abs(call.operands[0].elements[index]) <= noise;
  }

  /** What took an operand to a pole or out of the op's domain. A divisor is asked before a dividend. */
  #roundingBehind({ op, call, inputs, shadow }: Computation, example: number): Fault | undefined {
    const suspects = [...op.traits.poles.map(({ input }) => inputs[input]), ...inputs];
    const [latent] = this.#latentFaults.among(suspects);
    const trace = suspects
      .map((input) => this.#traces.of(input))
      .find((each) => each !== undefined);
    if (latent !== undefined)
      return (
        this.#zeroedBy.get(latent.call)?.fault ?? this.#latentFaults.quoting(latent, call, example)
      );
    if (trace === undefined) return undefined;
    const worst = { value: call.result.elements[example], reference: shadow[example] };
    return {
      type: "magnifiedRounding",
      ...lostDigitsOf(trace),
      mattered: call,
      error: Infinity,
      worst,
    };
  }

  #suspectUnderflow({ op, call, value, isTaped, deviation }: Computation): void {
    // In a model, small values are judged by what they do to the gradients, unless none is left of a probability.
    const isGone =
      isOp(op, exp, reduceProd) && deviation.zeroed === deviation.nonZero && !value.isGradient;
    const isInModel = value.readsVariable || value.isTrained;
    if (call.origin.phase !== "forward" || isTaped || (isInModel && !isGone)) return;
    const fault = this.#latentFaults.of(value);
    if (fault?.call !== call || !scalesMagnitudes(op)) return;
    this.#markDamaged(value, this.#context.log.suspect(fault));
  }
}
