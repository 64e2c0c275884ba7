// What made some elements 0, 1 or of the wrong sign, where the shadow's are not. That is common and
// mostly harmless, so nothing is reported here: other detectors blame it if harm comes of it.
import { isOp } from "../../../core/op.ts";
import { finfo } from "../../../numeric/dtype.ts";
import { unitInLastPlace } from "../../../numeric/float-format.ts";
import { softmax } from "../../../ops/activations.ts";
import { add, multiply, subtract } from "../../../ops/arithmetic.ts";
import { constOp } from "../../../ops/constant.ts";
import { reduceProd } from "../../../ops/reduce-prod.ts";
import { exp, sigmoid } from "../../../ops/transcendental.ts";
import type { Floats } from "../../shadow.ts";
import { type Call, findElements, someOperandHolds } from "../call.ts";
import type { Computation, Detector, DetectorContext, VariableWrite } from "../detector.ts";
import type { Cancellation, RoundedToOne, Underflow } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import type { ValueTable } from "../value-tables.ts";
import { cancellationOf, type ErrorTrace, type ErrorTraceDetector } from "./error-traces.ts";

export type LatentFault = Underflow | Cancellation | RoundedToOne;

export function isInConstant({ call }: LatentFault): boolean {
  return call.op === constOp;
}

/** For a result in which no element has become 0 or changed its sign. */
function causeOfOnes(
  { op, call, shadow }: Computation,
  inherited: readonly LatentFault[],
): LatentFault | undefined {
  const earlier = inherited.find(({ type }) => type === "roundedToOne");
  const isScalarConstant = op === constOp && shadow.length === 1;
  if (earlier === undefined && !isScalarConstant) return undefined;
  const faulty = findElements(
    call,
    (element, i) =>
      // The sign is free once it is rounded, as in log1p(-p).
      (earlier ? Math.abs(element) : element) === 1 && Math.abs(shadow[i]) < 1,
  );
  if (faulty.count === 0) return undefined;
  return earlier ?? { type: "roundedToOne", call, faulty, reference: shadow[0] };
}

function causeOfZerosOrSigns(
  computation: Computation,
  inherited: readonly LatentFault[],
  trace: ErrorTrace | undefined,
): LatentFault | undefined {
  const { op, call, shadow, deviation, format } = computation;
  // A constant that was meant to keep a value from 0 is where the cure lies.
  if (inherited.length > 0) return inherited.find(isInConstant) ?? inherited[0];
  // A sum is exact below the normal range, so it never underflows.
  const isSum = isOp(op, add, subtract);
  if (deviation.underflowed > 0 && !isSum) {
    const smallestSubnormal = unitInLastPlace(format, 0);
    const faulty = findElements(
      call,
      (element, i) => element === 0 && shadow[i] !== 0 && Math.abs(shadow[i]) <= smallestSubnormal,
    );
    return { type: "underflow", call, faulty, reference: shadow[faulty.example] };
  }
  if (!isSum) return undefined;
  const faulty = findElements(call, (element, i) => Math.sign(element) !== Math.sign(shadow[i]));
  return cancellationOf(computation, faulty, trace);
}

/** Zeros that the shadow has too, as float64 cannot hold exp(-800) or 0.1 to the power of 400 either. */
function causeOfZerosInBoth(
  { op, call, shadow, deviation }: Computation,
  inherited: readonly Underflow[],
  latent: readonly LatentFault[],
): Underflow | undefined {
  if (deviation.nonZero + deviation.nonFinite >= shadow.length) return undefined;
  if (inherited.length > 0) return inherited[0];
  const isProduct = isOp(op, reduceProd, multiply) && deviation.nonZero === 0;
  if (isProduct && someOperandHolds(call, (x) => x === 0)) {
    // A running product reaches 0 in its own dtype long before it does in the shadow.
    const earlier = latent.find((fault) => fault.type === "underflow" && fault.call.op === op);
    return earlier && { ...earlier, type: "underflow", reference: 0 };
  }
  if (!isProduct && !isOp(op, exp, sigmoid, softmax)) return undefined;
  const operand = call.operands[0].elements;
  const faulty = findElements(
    call,
    (_, i) => shadow[i] === 0 && (isProduct || Number.isFinite(operand[i])),
  );
  return faulty.count > 0 ? { type: "underflow", call, faulty, reference: 0 } : undefined;
}

/** If float32 cannot hold one of the zeros that did harm, the fix must be for that one. */
function quotingSmallest(fault: Underflow, shadow: Floats, later: Call): Underflow {
  let example = fault.faulty.example;
  shadow.forEach((meant, i) => {
    const didHarm =
      fault.call.result.elements[i] === 0 && !Number.isFinite(later.result.elements[i]);
    if (didHarm && meant !== 0 && Math.abs(meant) < Math.abs(shadow[example])) example = i;
  });
  if (Math.abs(shadow[example]) >= finfo("float32").smallestNormal) return fault;
  return { ...fault, faulty: { ...fault.faulty, example }, reference: shadow[example] };
}

export class LatentFaultDetector implements Detector {
  readonly #faults: ValueTable<LatentFault>;
  readonly #traces: ErrorTraceDetector;
  readonly #beyondFloat64 = new WeakMap<Provenance, Underflow>();
  /** Those of the results that cancelled or underflowed. */
  readonly #shadows = new WeakMap<Call, Floats>();

  constructor({ tables }: DetectorContext, traces: ErrorTraceDetector) {
    this.#traces = traces;
    this.#faults = tables.create({ outlivesStep: true });
  }

  of(value: Provenance): LatentFault | undefined {
    return this.#faults.get(value);
  }

  /** What made some of the value's elements 0, if they are too small even for float64. */
  beyondFloat64(value: Provenance): Underflow | undefined {
    return this.#beyondFloat64.get(value);
  }

  among(values: readonly Provenance[]): LatentFault[] {
    return values.map((value) => this.of(value)).filter((fault) => fault !== undefined);
  }

  /** The fault, with the element that did harm in a later call as its example, if that is known. */
  quoting(fault: LatentFault, later: Call, example: number): LatentFault {
    const shadow = this.#shadows.get(fault.call);
    if (shadow?.length !== later.result.elements.length || later.contracts) return fault;
    if (fault.type === "underflow") return quotingSmallest(fault, shadow, later);
    const element = fault.call.result.elements[example];
    if (element > 0 || element === shadow[example]) return fault;
    return { ...fault, faulty: { ...fault.faulty, example }, reference: shadow[example] };
  }

  onAnyResult(computation: Computation): void {
    const { value, inputs, deviation } = computation;
    const earlier = inputs.flatMap((input) => this.#beyondFloat64.get(input) ?? []);
    const inherited = this.among(inputs);
    const beyond = causeOfZerosInBoth(computation, earlier, inherited);
    if (beyond !== undefined) this.#beyondFloat64.set(value, beyond);
    const findCause = deviation.zeroed + deviation.flipped > 0 ? causeOfZerosOrSigns : causeOfOnes;
    const fault = findCause(computation, inherited, this.#traces.of(value));
    if (fault === undefined) return;
    this.#faults.set(value, fault);
    if (fault.type !== "roundedToOne" && fault.call === computation.call)
      this.#shadows.set(fault.call, computation.shadow);
  }

  /** The shadow run takes a variable's value as exact, so there is no difference left to explain. */
  onWrite({ stored }: VariableWrite): void {
    this.#faults.delete(stored);
  }
}
