// Comparisons, maxima, orders and whole numbers that come out otherwise on the shadow's values. Any
// rounding flips a close call now and then: the fault is more than that, in a decision that is used.
import { runEagerly } from "../../../core/eager.ts";
import type { ObservedOp } from "../../../core/observer.ts";
import { isOp } from "../../../core/op.ts";
import type { Tensor } from "../../../core/tensor.ts";
import { tensorFromElements } from "../../../core/convert.ts";
import { dtypeInfo, isFloat } from "../../../numeric/dtype.ts";
import { InvalidArgumentError } from "../../../numeric/errors.ts";
import { ceil, floor, round } from "../../../ops/arithmetic.ts";
import { floordiv } from "../../../ops/division.ts";
import { equal, notEqual } from "../../../ops/logic.ts";
import { floatsOf, inFloat64 } from "../../shadow.ts";
import { type Call, isInequality, peakOf, valuesOf } from "../call.ts";
import type { Detector, DetectorContext, OpEvent } from "../detector.ts";
import type { ChangedDecision } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import { type ErrorTrace, type ErrorTraceDetector, lostDigitsOf } from "./error-traces.ts";
import type { LatentFaultDetector } from "./latent-faults.ts";
import type { RangeDetector } from "./range.ts";
import type { WrongResultDetector } from "./wrong-results.ts";

/** The share of decisions that ordinary rounding may change. */
const USUAL_RATES = {
  /** Between values that rounding has made equal, which always favours the lower index. */
  tie: 0.001,
  choice: 0.015,
  wholeNumber: 0.03,
  /** Values that should be whole already make no close call. */
  meantWhole: 0.001,
  /** A prediction that is only checked against labels. */
  scored: 0.05,
  /** Rounding to the nearest whole number is quantization, whose own error is as large. */
  quantization: 0.25,
};
/** A count is beyond chance at this many standard deviations above the usual. */
const DEVIATIONS = 3;
/** A decision has changed a float if by this share of the tensor's root mean square. */
const NOTABLE_CHANGE = 0.1;
/** A check passes with ease at this share of its tolerance. */
const WELL_WITHIN_TOLERANCE = 1e-3;
const MOST_RECORDS = 1024;

/** Over the run, for decisions that look alike, as one in a loop does each time. */
interface Tally {
  open: number;
  changed: number;
  tied: number;
}

interface Decision {
  readonly call: Call;
  readonly trace: ErrorTrace;
  readonly operand: Provenance;
  readonly tally: Tally;
  readonly rate: number;
  /** The share of the changes that a tie made. */
  readonly tiedShare: number;
  isCounted: boolean;
}

/** A decision, or what has been made of it, beside what it would have been. */
interface Outcome {
  readonly decision: Decision;
  readonly alternative: Tensor;
  readonly changed: number;
  readonly size: number;
  /** It is a whole sorted order, of which a later slice may keep the first few. */
  readonly isOrder: boolean;
  /** How many it has kept in each row. */
  readonly kept: number;
  readonly isScored: boolean;
}

function isBeyondChance(count: number, expected: number): boolean {
  return count > 0 && count >= expected + DEVIATIONS * Math.sqrt(expected);
}

function makesWholeNumbers({ op, output }: ObservedOp): boolean {
  if (isFloat(output.dtype)) return isOp(op, floor, ceil, round, floordiv);
  return op.traits.kind === "convert" && dtypeInfo(output.dtype).kind === "int";
}

/** Drops the last 12 bits, so that float64's own rounding breaks no tie and crosses no whole number. */
function withoutLastBits(x: number): number {
  const split = x * (2 ** 12 + 1);
  return Number.isFinite(split) ? split - (split - x) : x;
}

/** Whether all its operand's values should be whole already, as lengths and timesteps should. */
function isMeantWhole({ observed: { inputs }, shadowOf }: OpEvent): boolean {
  return (
    inputs.length === 1 && shadowOf(inputs[0]).every((x) => Number.isInteger(withoutLastBits(x)))
  );
}

/** The op on other operands. Undefined if they are indices that it refuses. */
function rerun({ op, attrs, output }: ObservedOp, operands: Tensor[]): Tensor | undefined {
  const dtype = isFloat(output.dtype) ? operands.find((x) => isFloat(x.dtype))?.dtype : undefined;
  try {
    return runEagerly(
      op,
      operands,
      attrs,
      { dtype: dtype ?? output.dtype, shape: output.shape },
      undefined,
    );
  } catch (error) {
    if (error instanceof InvalidArgumentError) return undefined;
    throw error;
  }
}

function countDifferences(a: Tensor, b: Tensor | undefined): number {
  if (b === undefined) return 0;
  const left = valuesOf(a).elements;
  const right = valuesOf(b).elements;
  let count = 0;
  for (let i = 0; i < left.length; i++) count += Number(Math.abs(left[i] - right[i]) > 0);
  return count;
}

/** The rows that hold another set of indices, in whatever order. */
function countChangedRows(a: Tensor, b: Tensor, width: number): number {
  const [left, right] = [a, b].map((x) => Array.from(valuesOf(x).elements));
  let count = 0;
  for (let start = 0; start < left.length; start += width) {
    const chosen = new Set(left.slice(start, start + width));
    count += Number(right.slice(start, start + width).some((index) => !chosen.has(index)));
  }
  return count;
}

/** How many decisions were open. Of truth values, that is the rarer kind. */
function countOpen(result: Tensor): number {
  if (result.dtype !== "bool") return result.size;
  const trues = Array.prototype.filter.call(valuesOf(result).elements, Boolean).length;
  return Math.max(1, Math.min(trues, result.size - trues));
}

function changesFloats(observed: ObservedOp, alternativeOf: (x: Tensor) => Tensor): boolean {
  const alternative = floatsOf(inFloat64(observed, alternativeOf));
  const actual = floatsOf(inFloat64(observed));
  let squares = 0;
  for (const element of alternative) if (Number.isFinite(element)) squares += element * element;
  const notable = NOTABLE_CHANGE * Math.sqrt(squares / actual.length);
  return actual.some((element, i) => Math.abs(element - alternative[i]) > notable);
}

/** Whether it checks that what should be 0 is below a tolerance, which unrounded values pass with ease. */
function checksTolerance({ observed, shadowOf }: OpEvent, position: number): boolean {
  if (!isInequality(observed.op)) return false;
  const [left, right] = observed.inputs.map((x) => peakOf(shadowOf(x)));
  const [noise, tolerance] = position === 0 ? [left, right] : [right, left];
  return noise < WELL_WITHIN_TOLERANCE * tolerance;
}

function testsSign({ contracts, operands }: Call): boolean {
  return (
    !contracts &&
    operands.length === 2 &&
    operands.some(({ elements }) => elements.length === 1 && elements[0] === 0)
  );
}

interface Consulted {
  readonly latentFaults: LatentFaultDetector;
  readonly traces: ErrorTraceDetector;
  readonly range: RangeDetector;
  readonly wrongResults: WrongResultDetector;
}

export class DecisionDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #consulted: Consulted;
  readonly #outcomes = new WeakMap<Tensor, Outcome>();
  /** Those that no op has used. JavaScript may have read them. */
  readonly #unused = new Set<Outcome>();
  readonly #tallies = new Map<string, Tally>();

  constructor(context: DetectorContext, consulted: Consulted) {
    this.#context = context;
    this.#consulted = consulted;
  }

  onOp(event: OpEvent): void {
    const { observed } = event;
    if (observed.origin.phase !== "forward") return;
    const carried = observed.inputs.map((x) => this.#outcomes.get(x)).find((each) => each);
    const isComparison = observed.op.traits.kind === "compare" && !isFloat(observed.output.dtype);
    if (carried !== undefined) this.#follow(event, carried);
    else if (isComparison || makesWholeNumbers(observed)) this.#examine(event);
  }

  onReturn(_value: Provenance | undefined, tensor: Tensor): void {
    const outcome = this.#outcomes.get(tensor);
    if (outcome !== undefined) this.#count(outcome, { steers: false });
  }

  onEnd(): void {
    for (const outcome of this.#unused) this.#count(outcome, { steers: false });
  }

  #isJudgedElsewhere(value: Provenance, event: OpEvent): boolean {
    const { range, wrongResults } = this.#consulted;
    if (value.isGradient || this.#context.alreadyReported.has(value)) return true;
    return (
      range.isDamaged(value) ||
      (wrongResults.isNoise(value) && !checksTolerance(event, event.inputs.indexOf(value)))
    );
  }

  #tallyFor({ op, inputs }: ObservedOp): Tally {
    const signature = `${op.type} ${inputs.map(({ dtype, shape }) => `${dtype}[${shape.join()}]`).join()}`;
    if (this.#tallies.size >= MOST_RECORDS) this.#tallies.clear();
    const tally = this.#tallies.get(signature) ?? { open: 0, changed: 0, tied: 0 };
    this.#tallies.set(signature, tally);
    return tally;
  }

  /** How many values are each compared with a list of edges, which is one decision for each. Undefined if none are. */
  #countBinned({ observed, inputs }: OpEvent, operand: Provenance): number | undefined {
    const sizes = observed.inputs.map(({ size }) => size);
    if (sizes.length !== 2 || sizes[0] * sizes[1] !== observed.output.size || sizes.includes(1))
      return undefined;
    const position = inputs.indexOf(operand);
    const edges = inputs[1 - position];
    return edges.readsVariable || edges.epsilon >= operand.epsilon ? undefined : sizes[position];
  }

  #examine(event: OpEvent): void {
    const { observed, inputs, shadowOf, takeAsExact } = event;
    const { op, output } = observed;
    const { traces } = this.#consulted;
    const [operand] = inputs
      .filter((input) => traces.of(input) !== undefined)
      .toSorted((a, b) => traces.of(b)!.absoluteError - traces.of(a)!.absoluteError);
    if (operand === undefined || inputs.some((input) => this.#isJudgedElsewhere(input, event)))
      return;
    const decideOn = (blend: (real: number, shadow: number) => number): Tensor | undefined =>
      rerun(
        observed,
        observed.inputs.map((x) => {
          if (!isFloat(x.dtype)) return x;
          const shadow = shadowOf(x);
          const elements = Float64Array.from(floatsOf(x), (real, i) =>
            blend(real, withoutLastBits(shadow[i])),
          );
          return tensorFromElements("float64", x.shape, elements);
        }),
      );
    const alternative = decideOn((_real, shadow) => shadow);
    if (alternative === undefined) return;
    if (isFloat(output.dtype)) takeAsExact();

    const call = event.call();
    // The `k` of `topK`, whose order within a row does not count.
    const { k } = (observed.attrs ?? {}) as { k?: number };
    const isOrder = k === undefined && call.contracts && output.size === observed.inputs[0].size;
    const countChanges = (other: Tensor | undefined): number =>
      k && other ? countChangedRows(output, other, k) : countDifferences(output, other);
    const rowLength = (isOrder ? output.shape.at(-1) : k) || 1;
    const tally = this.#tallyFor(observed);
    const binned = this.#countBinned(event, operand);
    tally.open += Math.min(countOpen(alternative) / rowLength, binned ?? Infinity);
    const changed = countChanges(alternative);
    if (changed === 0) return;

    // A small step toward the shadow breaks the ties, and changes no other order.
    const untied = call.contracts
      ? decideOn((real, shadow) => real + (shadow - real) / 1024 || real)
      : undefined;
    const tiedShare = Math.min(1, countChanges(untied) / changed);
    const kind = isOp(op, round)
      ? "quantization"
      : makesWholeNumbers(observed) || binned !== undefined
        ? "wholeNumber"
        : "choice";
    const trace = traces.of(operand)!;
    const decision = {
      call,
      trace,
      operand,
      tally,
      rate: USUAL_RATES[kind === "wholeNumber" && isMeantWhole(event) ? "meantWhole" : kind],
      tiedShare,
      isCounted: false,
    };
    const outcome = {
      decision,
      alternative,
      changed,
      size: Math.max(changed, binned ?? output.size / (k || 1)),
      isOrder,
      kept: k || 1,
      isScored: false,
    };
    if (isFloat(output.dtype)) this.#count(outcome, { steers: true });
    else this.#keep(output, outcome);
  }

  #keep(tensor: Tensor, outcome: Outcome): void {
    this.#outcomes.set(tensor, outcome);
    if (!outcome.isOrder && this.#unused.size < MOST_RECORDS) this.#unused.add(outcome);
  }

  #follow({ observed, inputs }: OpEvent, carried: Outcome): void {
    const { op, output } = observed;
    const alternativeOf = (x: Tensor): Tensor => this.#outcomes.get(x)?.alternative ?? x;
    // `topK` picks its own values, which says nothing of whether its indices are used.
    if (op.traits.kind === "move" && inputs[0] === carried.decision.operand) return;
    for (const input of observed.inputs) this.#unused.delete(this.#outcomes.get(input)!);
    if (op.variable !== undefined) return this.#count(carried, { steers: false });
    if (op.traits.passesOn !== undefined) return this.#keep(output, carried);
    if (isFloat(output.dtype)) {
      if (changesFloats(observed, alternativeOf)) this.#count(carried, { steers: true });
      return;
    }
    const alternative = rerun(observed, observed.inputs.map(alternativeOf));
    if (countDifferences(output, alternative) === 0) return;
    const [{ size }] = observed.inputs;
    const isScored =
      isOp(op, equal, notEqual) && observed.inputs.every((x) => x.size === output.size);
    const outcome = {
      ...carried,
      alternative: alternative!,
      isScored: carried.isScored || isScored,
    };
    if (!carried.isOrder || !op.exact || output.size >= size) return this.#keep(output, outcome);
    const kept = output.rank === observed.inputs[0].rank ? output.shape.at(-1)! : 1;
    const changed = countChangedRows(output, alternative!, kept);
    if (changed > 0)
      this.#keep(output, { ...outcome, changed, size: output.size / kept, isOrder: false, kept });
  }

  /** `steers` says that the decision went on to change a float, as a router's does. */
  #count(outcome: Outcome, { steers }: { steers: boolean }): void {
    const { decision, changed, size, kept, isScored, isOrder } = outcome;
    const { tally, trace, operand, tiedShare } = decision;
    const { log } = this.#context;
    if (!decision.isCounted) {
      tally.changed += changed;
      tally.tied += tiedShare * changed;
      decision.isCounted = true;
    }
    const rate = isScored ? USUAL_RATES.scored : decision.rate;
    const wasNarrowed =
      trace.source.call.op?.traits.kind !== "arithmetic" && trace.origins?.length === 1;
    const mindsTies = !isScored && (steers || wasNarrowed);
    const perRow = isOrder ? (outcome.alternative.shape.at(-1) ?? 1) : kept;
    const holds = (): boolean =>
      isBeyondChance(tally.changed, rate * perRow * tally.open) ||
      (mindsTies && isBeyondChance(Math.round(tally.tied), USUAL_RATES.tie * perRow * tally.open));
    if (!holds()) return;
    const isFault = (): boolean => holds() && !log.explains(operand);
    const latent = this.#consulted.latentFaults.of(operand);
    if (
      latent?.type === "cancellation" &&
      testsSign(decision.call) &&
      2 * latent.countMissedZeros() > latent.faulty.count
    ) {
      log.reportIf(latent, isFault).consequence ??= { type: "changedSign", call: decision.call };
      return;
    }
    const isTie = 2 * tiedShare > 1;
    const source = (isTie && trace.lastNarrow) || trace.source;
    const fault: ChangedDecision = {
      type: "changedDecision",
      ...lostDigitsOf({ ...trace, source }),
      mattered: decision.call,
      changed,
      decisions: size,
      isTie,
    };
    log.reportIf(fault, isFault);
  }
}
