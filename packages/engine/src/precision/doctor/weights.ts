// The three ways in which a weight takes a step: by an optimizer, by a write, or as a new tensor.
import type { VariableStorage } from "../../core/source.ts";
import { formatOf } from "../../numeric/dtype.ts";
import type { WeightAnnotation } from "../../optim/annotations.ts";
import type { Floats } from "../shadow.ts";
import type { Addition } from "./absorption.ts";
import type { Call } from "./call.ts";
import type { Casebook } from "./casebook.ts";
import type { Gradients } from "./gradients.ts";
import { endStep, type Examination, type History } from "./history.ts";
import { UpdateTally } from "./lost-updates.ts";

function intendedChange({ operands: [{ elements: before }] }: Call, shadow: Floats): Float64Array {
  const change = new Float64Array(shadow.length);
  for (let i = 0; i < change.length; i++) change[i] = shadow[i] - before[i];
  return change;
}

/** Undefined if many elements are 0: they may have underflowed, which only the shadow can tell. */
function negatedUpdate({ result }: Call, subtracted: Floats | undefined): Floats | undefined {
  if (subtracted?.length !== result.elements.length) return undefined;
  const change = subtracted.slice();
  let zeros = 0;
  for (let i = 0; i < change.length; i++) {
    zeros += Number(change[i] === 0);
    change[i] = -change[i];
  }
  const mayUnderflow = formatOf(result.dtype).exponentBits < 8;
  return mayUnderflow && zeros > change.length / 3 ? undefined : change;
}

export class Weights {
  readonly #cases: Casebook;
  readonly #gradients: Gradients;
  /** By whatever stays the same from one of the weight's steps to the next. */
  readonly #tallies = new WeakMap<object, UpdateTally>();

  constructor(cases: Casebook, gradients: Gradients) {
    this.#cases = cases;
    this.#gradients = gradients;
  }

  #tallyOf(weight: object): UpdateTally {
    const tally = this.#tallies.get(weight) ?? new UpdateTally();
    this.#tallies.set(weight, tally);
    return tally;
  }

  #stepNamed(
    weight: object,
    variable: string,
    call: Call,
    intended: Floats,
    history: History,
  ): void {
    const isByOptimizer = call.origin.phase === "update";
    const hasConverged = this.#gradients.hasConverged(weight);
    const update = { call, intended, variable, isByOptimizer, history, hasConverged };
    this.#tallyOf(weight).add(update, this.#cases);
  }

  /** Here and below, the call has the old weight as its one operand. */
  stepByOptimizer(
    { variable: identity, variableName: variable }: WeightAnnotation,
    call: Call,
    { subtracted, shadow }: { subtracted: Floats | undefined; shadow: () => Floats },
    history: History,
  ): void {
    if (history.fault !== undefined || history.isRuined) return;
    const intended = negatedUpdate(call, subtracted) ?? intendedChange(call, shadow());
    this.#stepNamed(identity, variable, call, intended, history);
  }

  stepVariable(cell: VariableStorage, call: Call, shadow: Floats, history: History): void {
    if (history.fault !== undefined) return;
    this.#stepNamed(cell, cell.name, call, intendedChange(call, shadow), history);
  }

  /** Returns whether the addition moves a plain tensor by a gradient. */
  stepTensor({ call, history }: Examination, addition: Addition): boolean {
    const { total, addend, sign, totalHistory, addendHistory } = addition;
    if (!addendHistory.isGradient || totalHistory.isGradient || history.sum === undefined)
      return false;
    if (totalHistory.bases.length > 0 || call.type.startsWith("Assign")) return false;
    const intended = Float64Array.from(addend, (x) => sign * x);
    const step = { ...call, operands: [{ ...call.result, elements: total }] };
    const update = {
      call: step,
      intended,
      variable: undefined,
      isByOptimizer: false,
      history,
      hasConverged: false,
    };
    this.#tallyOf(history.sum).add(update, this.#cases);
    endStep(history);
    return true;
  }

  /** A hand-written average whose decay has rounded to 1, once it is written back, never forgets. */
  checkDecay({ call, inputs, history }: Examination): void {
    const factor = inputs.find(({ lead }) => lead?.kind === "hyperparameter");
    const isState = inputs.some((input) => input !== factor && input.bases.length > 0);
    if (call.type === "Mul" && factor !== undefined && isState) history.decay = factor.lead;
    else if (history.bases.length > 0) history.decay = inputs.find(({ decay }) => decay)?.decay;
  }
}
