// A small change to a whole matrix, such as a LoRA's, that rounding drops when it is merged. The
// model's output is then close to its shadow, and yet is the output of the model without the change.
import { isOp } from "../../../core/op.ts";
import { finfo } from "../../../numeric/dtype.ts";
import { multiply } from "../../../ops/arithmetic.ts";
import { castOp } from "../../../ops/cast.ts";
import { reshapeOp } from "../../../ops/shape.ts";
import { siteKey } from "../../place.ts";
import { type Call, findElements, l1Norm } from "../call.ts";
import type {
  Computation,
  Detector,
  DetectorContext,
  Quantized,
  VariableWrite,
} from "../detector.ts";
import type { Provenance } from "../provenance.ts";
import type { Addition, RunningSum, Term } from "../running-sums.ts";
import { firstOf, type ValueTable } from "../value-tables.ts";

/** The share of the delta's norm that must have changed nothing. */
const LOST_SHARE = 1 / 2;
/** A given tensor is taken for a matrix of weights from this size on. */
const LEAST_GIVEN_SIZE = 64;
/** In training a delta starts at 0 and is meant to grow, so it must be lost so many times in a row, up to the end. */
const FEWEST_TRAINING_STEPS = 8;

type DeltaKind = "product" | "given";

/** Whether a product's result has more elements than its two factors together. */
function isLowRank({ call: { operands, result } }: Computation): boolean {
  const factors = operands.reduce((size, { elements }) => size + elements.length, 0);
  return operands.length === 2 && result.elements.length >= factors;
}

function keepsDirection({ op, call }: Computation): boolean {
  const hasScalar = call.operands.some(({ elements }) => elements.length === 1);
  return ["convert", "layout"].includes(op.traits.kind) || (isOp(op, multiply) && hasScalar);
}

/** A bias is broadcast. A mask, which is meant to swamp attention's scores, and a guard have one sign. */
function looksLikeWeights({ operands }: Call, { elements }: Term): boolean {
  const holds = (test: (x: number) => boolean): boolean =>
    Array.prototype.some.call(elements, test);
  const isWhole = operands.every((operand) => operand.elements.length === elements.length);
  return isWhole && holds((x) => x > 0) && holds((x) => x < 0);
}

/** A merge as plain data. An `Addition` would keep the variable's earlier merges alive, one through another. */
interface Merge {
  readonly call: Call;
  readonly weights: ArrayLike<number>;
  readonly delta: ArrayLike<number>;
  readonly isTaped: boolean;
}

function mergeOf({ computation: { call, isTaped }, total, addend }: Addition): Merge {
  return { call, weights: total.elements, delta: addend.elements, isTaped };
}

/** The layers of a model share their line, and are told apart by their first weight. */
function keyOf({ origin, result }: Call, weights: ArrayLike<number>): string {
  return `${siteKey(origin)} ${result.dtype}[${result.shape.join()}] ${weights[0]}`;
}

function lostShare(
  { result }: Call,
  delta: ArrayLike<number>,
  isLost: (result: number, index: number) => boolean,
): number {
  const lost = Float64Array.from(result.elements, (each, i) => (isLost(each, i) ? delta[i] : 0));
  return l1Norm(lost) / l1Norm(delta);
}

export class MergedDeltaDetector implements Detector {
  readonly #context: DetectorContext;
  /** The values that a product went into in this step. They are no weights. */
  readonly #activations: ValueTable<true>;
  /** The low-rank products of two weights, and the given tensors that have been scaled. */
  readonly #deltas: ValueTable<DeltaKind>;
  /** The merges of a given tensor. One that goes on, or is written back, is a sum or an update. */
  readonly #loneMerges = new WeakMap<RunningSum, { isAlone: boolean }>();
  readonly #mergesByResult = new WeakMap<Provenance, { isAlone: boolean }>();
  /** The merges in float32 or float64, which a cast may yet undo. */
  readonly #wideMerges = new WeakMap<Provenance, { addition: Addition; kind: DeltaKind }>();
  /** The same, for a variable that holds one. */
  readonly #storedMerges = new WeakMap<Provenance, Merge>();
  /** The quantized merges that are inside a training step, whose delta is learnt through the rounding. */
  readonly #trained = new Set<string>();
  /** For each merge into frozen weights inside a training step, how often in a row it has lost its delta. */
  readonly #losses = new Map<string, number>();

  constructor(context: DetectorContext) {
    this.#context = context;
    this.#activations = context.tables.create<true>({ inherit: firstOf, outlivesStep: false });
    this.#deltas = context.tables.create({ outlivesStep: false });
  }

  onIntactResult(computation: Computation): void {
    const { op, call, value, inputs, isTaped } = computation;
    if (call.origin.phase !== "forward") return;
    const stored = isOp(op, reshapeOp) && this.#storedMerges.get(inputs[0]);
    if (stored) this.#storedMerges.set(value, stored);
    const wide = isOp(op, castOp) && !computation.isDeliberate && this.#wideMerges.get(inputs[0]);
    if (wide) this.#judge(wide.addition, wide.kind, computation);
    else if (op.traits.autocast === "narrow") {
      const isOfWeights =
        !this.#activations.has(value) && (!isTaped || inputs.every((input) => input.readsVariable));
      if (isOfWeights && isLowRank(computation)) this.#deltas.set(value, "product");
      this.#activations.set(value, true);
    } else if (keepsDirection(computation)) {
      const size = call.result.elements.length;
      const whole = inputs.find((_, i) => call.operands[i].elements.length === size);
      const kind = whole && this.#kindOf(whole);
      if (kind !== undefined) this.#deltas.set(value, kind);
    }
  }

  onAddition(addition: Addition): void {
    const { computation, total, addend, sum } = addition;
    const { call, value } = computation;
    const earlier = this.#loneMerges.get(sum);
    if (earlier !== undefined) earlier.isAlone = false;
    const kind = this.#kindOf(addend.value);
    if (kind === undefined || addend.value.isGradient || this.#activations.has(total.value)) return;
    if (kind === "given" && (earlier !== undefined || !this.#mayMergeGiven(addition))) return;
    if (!looksLikeWeights(call, total)) return;

    this.#judge(addition, kind, computation);
    if (finfo(call.result.dtype).bits >= 32) this.#wideMerges.set(value, { addition, kind });
  }

  /** `merged` gives the new weights: it is the addition, or the cast that follows it. */
  #judge(addition: Addition, kind: DeltaKind, merged: Computation): void {
    const { computation, total, addend, sum } = addition;
    const { value, isTaped } = merged;
    const call = { ...computation.call, result: merged.call.result };
    const isLost = (result: number, i: number): boolean =>
      addend.elements[i] !== 0 && result === total.elements[i];
    const share = lostShare(call, addend.elements, isLost);
    const isLasting = isTaped ? this.#countLoss(call, total, share >= LOST_SHARE) : () => true;
    if (!(share >= LOST_SHARE)) return;

    const merge = { isAlone: true };
    if (kind === "given") {
      this.#loneMerges.set(sum, merge);
      this.#mergesByResult.set(value, merge);
    } else if (!isTaped) this.#context.benign.set(value, true);
    const fault = { type: "lostDelta", call, faulty: findElements(call, isLost), share } as const;
    const holds = (): boolean => !sum.isCompensated && merge.isAlone && isLasting();
    const candidate = this.#context.log.reportIf(fault, holds);
    if (merged !== computation) candidate.passThrough(merged.call.origin);
    for (const variable of total.value.variables) candidate.concern(variable);
  }

  /** Weights that were quantized before go back to the codes that they had, give or take a change of scale. */
  onQuantized({ call, operand, name }: Quantized): void {
    const wide = this.#wideMerges.get(operand);
    const merge = wide ? mergeOf(wide.addition) : this.#storedMerges.get(operand);
    if (merge === undefined) return;
    const { weights, delta, isTaped } = merge;
    const key = keyOf(merge.call, weights);
    if (isTaped) return void this.#trained.add(key);
    const isLost = (result: number, i: number): boolean =>
      Math.abs(result - weights[i]) < Math.abs(delta[i]) / 2;
    const share = lostShare(call, delta, isLost);
    if (!(share >= LOST_SHARE)) return;
    const faulty = findElements(call, isLost);
    const fault = { type: "lostDelta", call, faulty, share, formatName: name } as const;
    this.#context.log.reportIf(fault, () => !this.#trained.has(key));
  }

  onWrite({ value, stored, isUpdate }: VariableWrite): void {
    const wide = this.#wideMerges.get(value);
    if (wide?.kind === "product") this.#storedMerges.set(stored, mergeOf(wide.addition));
    const merge = this.#mergesByResult.get(value);
    if (merge !== undefined && isUpdate) merge.isAlone = false;
  }

  #kindOf(value: Provenance): DeltaKind | undefined {
    return this.#deltas.get(value) ?? (value.isData ? "given" : undefined);
  }

  #mayMergeGiven({ computation: { op, call, isTaped }, total, addend }: Addition): boolean {
    const { shape, elements } = call.result;
    if (isTaped || op.variable || shape.length < 2 || elements.length < LEAST_GIVEN_SIZE)
      return false;
    const isWeight = total.value.isData || total.value.variables.length > 0;
    return isWeight && looksLikeWeights(call, addend);
  }

  /** Gives the test of whether the loss has lasted. */
  #countLoss(call: Call, total: Term, isLost: boolean): () => boolean {
    const key = keyOf(call, total.elements);
    if (isLost) this.#losses.set(key, (this.#losses.get(key) ?? 0) + 1);
    else this.#losses.delete(key);
    return () => (this.#losses.get(key) ?? 0) >= FEWEST_TRAINING_STEPS;
  }
}
