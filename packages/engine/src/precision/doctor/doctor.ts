// Keeps each tensor's history, and hands each op to the checks that concern it.
import { isTaping } from "../../autodiff/tape.ts";
import type { GradientAnnotation, SeedAnnotation } from "../../autodiff/backward.ts";
import { tensorFromElements } from "../../core/convert.ts";
import {
  type Observation,
  type ObservedAnnotation,
  type ObservedOp,
  type Observer,
  roundedLiteralOf,
} from "../../core/observer.ts";
import { unreadInputs } from "../../core/op.ts";
import type { VariableStorage } from "../../core/source.ts";
import type { Tensor } from "../../core/tensor.ts";
import { type DType, formatOf, isFloat } from "../../numeric/dtype.ts";
import { unitInLastPlace } from "../../numeric/float-format.ts";
import type { OptimizerAnnotation } from "../../optim/annotations.ts";
import { type Floats, floatsOf, HANDED_ON, inFloat64, isWrite, Shadow, widen } from "../shadow.ts";
import type { Finding } from "../types.ts";
import { ADDING, additionOf, checkAccumulation, checkAddition } from "./absorption.ts";
import { type Call, massOf, valuesOf } from "./call.ts";
import { Cancellations } from "./cancellation.ts";
import { Casebook } from "./casebook.ts";
import { Gradients } from "./gradients.ts";
import { endStep, type Examination, type History, historyFrom } from "./history.ts";
import { Hyperparameters } from "./hyperparameters.ts";
import { LossScaling } from "./loss-scaling.ts";
import { checkMerging } from "./merging.ts";
import { checkLiteralUse, checkRange, followLeads, tieUp } from "./range.ts";
import { isAllFinite, surveyOf } from "./survey.ts";
import { Weights } from "./weights.ts";

type KnownAnnotation = GradientAnnotation | SeedAnnotation | OptimizerAnnotation;

interface Rounding {
  readonly accumulate?: DType | null;
  readonly rounding?: string | null;
  readonly saturate?: boolean;
}

function examinationOf(
  call: Call,
  shadow: Floats,
  inputs: readonly History[],
  history: History,
  compute: () => Floats,
): Examination {
  const format = formatOf(call.result.dtype);
  const survey = surveyOf(call.result.elements, shadow, format);
  history.eps = Math.max(history.eps, unitInLastPlace(format, 1));
  let exact: Floats | undefined;
  return { call, format, shadow, survey, inputs, history, exact: () => (exact ??= compute()) };
}

/**
 * An update makes most of a step's elements, and only its infinities and NaNs are faults. While it
 * has none it needs no shadow, which halves the cost of diagnosing.
 */
function isUneventful({ result }: Call, inputs: readonly History[], isExact: boolean): boolean {
  if (inputs.some(({ fault }) => fault !== undefined)) return false;
  return (
    isExact || (formatOf(result.dtype).overflow !== "saturate" && isAllFinite(result.elements))
  );
}

export class Doctor implements Observer {
  readonly readsElements: boolean = true;
  readonly #shadow = new Shadow({ outlivesWrites: false });
  readonly #cases = new Casebook();
  readonly #scaling = new LossScaling();
  readonly #gradients = new Gradients(this.#cases, this.#scaling);
  readonly #cancellations = new Cancellations(this.#cases);
  readonly #hyperparameters = new Hyperparameters(this.#cases);
  readonly #weights = new Weights(this.#cases, this.#gradients);
  /** By tensor; a constant's by its store, which it keeps under any name. */
  readonly #histories = new WeakMap<object, History>();
  readonly #variables = new WeakMap<VariableStorage, History>();
  #isLossRuined = false;

  /** `returned` are the tensors that the callback gave back, whose faults have come to no good end. */
  findings(returned: readonly Tensor[]): Finding[] {
    for (const tensor of returned) {
      const fault = this.#histories.get(tensor)?.fault;
      if (fault !== undefined) fault.isConfirmed = true;
    }
    return this.#cases.findings();
  }

  #historyOf(tensor: Tensor): History {
    const known = this.#histories.get(tensor) ?? this.#histories.get(tensor.source);
    if (known !== undefined) return known;
    const history = historyFrom("Const", []);
    this.#histories.set(tensor.source, history);
    if (roundedLiteralOf(tensor) !== undefined) this.#examineLiteral(tensor, history);
    return history;
  }

  #historyOfVariable(cell: VariableStorage): History {
    const known = this.#variables.get(cell) ?? {
      ...historyFrom("Variable", []),
      readsVariable: true,
      bases: [cell],
    };
    this.#variables.set(cell, known);
    return known;
  }

  observe(observation: Observation): void {
    if (observation.kind === "op") this.#op(observation);
    else if (observation.kind === "literal") this.#historyOf(observation.tensor);
    else this.#note(observation);
  }

  #examineLiteral(tensor: Tensor, history: History): void {
    const { exact, origin } = roundedLiteralOf(tensor)!;
    const operands = [{ dtype: "float64", shape: tensor.shape, elements: exact }];
    const call = { op: "constant", type: "Const", origin, operands, result: valuesOf(tensor) };
    const examination = examinationOf(call, exact, [], history, () => exact);
    followLeads(examination);
    // An optimizer's constants are its hyper-parameters, which have a check of their own.
    if (origin.phase === "update") return;
    checkRange(examination, this.#cases, {
      isPart: false,
      saturates: false,
      isDifferentiated: false,
    });
    checkMerging(examination, this.#cases);
  }

  #op(observed: ObservedOp): void {
    const { op, output, origin, variable: cell } = observed;
    if (origin.phase !== "update") this.#scaling.isSkipping = false;
    if (this.#scaling.isSkipping) return;
    const unread = unreadInputs(op);
    const operands = observed.inputs.filter((_, i) => !unread.includes(i));
    const inputs = operands.map((operand, i) =>
      i === 0 && cell && unread[0] !== 0 ? this.#historyOfVariable(cell) : this.#historyOf(operand),
    );
    for (const input of inputs) if (input.producer === "Const") checkLiteralUse(op.type, input);
    if (!isFloat(output.dtype)) {
      for (const input of inputs) if (input.producer === "Const") tieUp(input);
      return;
    }

    const call = {
      op: op.label,
      type: op.type,
      origin,
      operands: operands.map(valuesOf),
      result: valuesOf(output),
    };
    const isHandedOn = HANDED_ON[op.type] !== undefined;
    let history = inputs[0];
    if (origin.phase === "update" && isUneventful(call, inputs, op.exact === true)) {
      this.#shadow.postpone(observed);
      if (!isHandedOn) history = historyFrom(op.type, inputs, false);
    } else {
      const shadow = floatsOf(this.#shadow.follow(observed));
      if (!isHandedOn) history = this.#examine(observed, call, shadow, inputs);
    }
    this.#histories.set(output, history);
    if (cell !== undefined && isWrite(observed)) this.#write(observed, cell, call, history);
  }

  #examine(observed: ObservedOp, call: Call, shadow: Floats, inputs: History[]): History {
    const { op, origin } = observed;
    const { accumulate, rounding, saturate = false } = (observed.attrs ?? {}) as Rounding;
    const history = historyFrom(op.type, inputs, op.exact === true || op.type === "Cast");
    if (origin.phase === "backward") history.isGradient = history.isTrained = true;
    if (rounding === "stochastic") history.bases = [];
    const examination = examinationOf(call, shadow, inputs, history, () =>
      floatsOf(inFloat64(observed, widen)),
    );
    followLeads(examination);
    checkRange(examination, this.#cases, {
      isPart: op.exact === true && !/Select|imum$|Clip|Relu/.test(op.type),
      saturates: saturate,
      isDifferentiated: isTaping() || history.readsVariable,
    });
    if (history.fault !== undefined) return history;

    const accumulator =
      accumulate ?? (/^ResourceScatter(Nd)?Add/.test(op.type) ? call.result.dtype : null);
    if (accumulator !== null) {
      const probe = (replace: (x: number) => number): Floats =>
        floatsOf(
          inFloat64(observed, (x) =>
            isFloat(x.dtype)
              ? tensorFromElements("float64", x.shape, Float64Array.from(floatsOf(x), replace))
              : x,
          ),
        );
      checkAccumulation(examination, accumulator, probe, this.#cases);
    }
    if (origin.phase === "backward") this.#gradients.check(examination);
    if (origin.phase !== "forward") return history;

    if (op.type === "Cast" && !rounding && !saturate) checkMerging(examination, this.#cases);
    this.#cancellations.check(examination);
    if (ADDING[op.type] !== undefined) {
      const addition = additionOf(examination);
      checkAddition(examination, addition, this.#cases);
      if (this.#weights.stepTensor(examination, addition)) this.#shadow.restart(observed.output);
    }
    this.#weights.checkDecay(examination);
    return history;
  }

  #write(observed: ObservedOp, cell: VariableStorage, call: Call, history: History): void {
    const [old] = observed.inputs;
    const isFirst = old.source === cell;
    if (history.fault !== undefined) history.fault.isConfirmed = true;
    const isStep = observed.op.variable === "change" || history.bases.includes(cell);
    if (isStep && history.decay !== undefined) {
      this.#cases.confirm(history.decay);
      history.isRuined = true;
    }
    if (isStep && !isFirst && observed.origin.phase === "forward") {
      const shadow = floatsOf(this.#shadow.of(observed.output));
      this.#weights.stepVariable(cell, { ...call, operands: [valuesOf(old)] }, shadow, history);
    }
    this.#variables.set(cell, {
      ...endStep({ ...history }),
      isLooseEnd: false,
      isRuined:
        history.isRuined ||
        (history.fault !== undefined && history.fault.suspicion.kind !== "underflow"),
      isTrained: history.isTrained || !isFirst,
      readsVariable: true,
      bases: [cell],
      lead: undefined,
      decay: undefined,
    });
  }

  #note({ tensor, annotation, origin }: ObservedAnnotation): void {
    const note = annotation as KnownAnnotation;
    if (this.#scaling.hear(note as OptimizerAnnotation, tensor)) return;
    const [history, result] = [this.#historyOf(tensor), valuesOf(tensor)];
    const shadow = (): Floats => floatsOf(this.#shadow.of(tensor));
    const callBy = (op: string, operands: Call["operands"]): Call => ({
      op,
      type: op,
      origin,
      operands,
      result,
    });
    switch (note.type) {
      case "loss":
        this.#isLossRuined = history.fault !== undefined && !isAllFinite(result.elements);
        return this.#gradients.noteLoss(massOf(result.elements));
      case "seed":
        // A run whose loss has overflowed goes on to overflow elsewhere, for the same reason.
        Object.assign(history, { isScaled: true, isRuined: this.#isLossRuined });
        if (history.fault !== undefined) history.fault.isScalable = true;
        return this.#gradients.notePeak(
          tensor.dtype,
          surveyOf(result.elements, shadow(), formatOf(tensor.dtype)).peak,
        );
      case "gradient":
        if (history.fault !== undefined) this.#scaling.blame(history.fault);
        return this.#gradients.judge(
          note,
          result,
          surveyOf(result.elements, shadow(), formatOf(tensor.dtype)),
          history,
        );
      case "hyperparameter": {
        const call = callBy(note.optimizer, [{ dtype: "float64", shape: [], elements: shadow() }]);
        if (this.#hyperparameters.check(note, call, shadow()[0])) history.isRuined = true;
        else if (note.name === "learningRate" && result.elements[0] === 0) history.isExcused = true;
        return;
      }
      case "weight":
        if (note.isCompensated || this.#scaling.isSkipping) return;
        return this.#weights.stepByOptimizer(
          note,
          callBy(note.optimizer, [valuesOf(note.before)]),
          { subtracted: note.update && floatsOf(note.update), shadow },
          history,
        );
    }
  }
}
