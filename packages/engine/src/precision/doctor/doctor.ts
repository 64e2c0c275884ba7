// Turns the observation stream into what detectors are told. It judges nothing itself.
import { isTaping } from "../../autodiff/tape.ts";
import {
  type Observation,
  type ObservedAnnotation,
  type ObservedOp,
  type Observer,
  type RoundedLiteral,
  roundedLiteralOf,
} from "../../core/observer.ts";
import { unreadInputs } from "../../core/op.ts";
import type { VariableStorage } from "../../core/source.ts";
import type { Tensor } from "../../core/tensor.ts";
import { formatOf, isFloat } from "../../numeric/dtype.ts";
import { lazily } from "../../numeric/lazily.ts";
import { constOp } from "../../ops/constant.ts";
import type { FusedResultAnnotation } from "../../optim/annotations.ts";
import { quantizationOf } from "../../quant/quantize.ts";
import {
  type Floats,
  floatsOf,
  inFloat64,
  isWrite,
  mapInFloat64,
  roundingOptionsOf,
  Shadow,
} from "../shadow.ts";
import { type Call, difference, isAllFinite, valuesOf } from "./call.ts";
import type { AnnotatedValue, Computation, OpEvent } from "./detector.ts";
import { createDetectors } from "./detectors/index.ts";
import { type Deviation, measureDeviation } from "./deviation.ts";
import { FaultLog } from "./fault-log.ts";
import type { Diagnosis } from "./faults.ts";
import {
  type Provenance,
  provenanceInNextStep,
  provenanceOfConstant,
  provenanceOfResult,
  provenanceOfVariable,
  provenanceOnceStored,
} from "./provenance.ts";
import { quantizedBy, storesScaledFormat } from "./quantized.ts";
import { RoundTrips } from "./round-trips.ts";
import { RunningSums, stepsPlainWeight } from "./running-sums.ts";
import { ValueTables } from "./value-tables.ts";

function callOf(observed: ObservedOp, operands: Tensor[]): Call {
  const { op, inputs, attrs, output, origin, partOf } = observed;
  const isPart = origin.phase === "forward" && partOf?.label !== op.label;
  return {
    op,
    label: op.label,
    partOf: isPart ? partOf?.label : undefined,
    origin,
    operands: operands.map(valuesOf),
    result: valuesOf(output),
    contracts: op.traits.contracts(inputs, attrs).length > 0,
  };
}

function deviationOf(tensor: Tensor, shadow: Floats): Deviation {
  return measureDeviation(floatsOf(tensor), shadow, formatOf(tensor.dtype));
}

export class Doctor implements Observer {
  readonly readsElements: boolean = true;
  readonly acceptsFusedRules: boolean = true;
  readonly #shadow = new Shadow({ outlivesWrites: false });
  readonly #tables = new ValueTables();
  readonly #log = new FaultLog(this.#tables);
  readonly #sums = new RunningSums(this.#tables);
  readonly #roundTrips = new RoundTrips();
  readonly #detectors = createDetectors(this.#log, this.#tables, this.#sums);
  /** By tensor. A constant's is kept by its store, which it has under any name. */
  readonly #values = new WeakMap<object, Provenance>();
  readonly #variables = new WeakMap<VariableStorage, Provenance>();
  readonly #deviations = new WeakMap<Tensor, Deviation>();
  readonly #keptShadows = new WeakMap<VariableStorage, Float64Array>();

  observe(observation: Observation): void {
    if (observation.kind === "op") this.#observeOp(observation);
    else if (observation.kind === "literal") this.#provenanceOf(observation.tensor);
    else if (observation.annotation.type === "fusedResult") this.#observeFusedResult(observation);
    else this.#observeAnnotation(observation);
  }

  /** Ends the run. `returned` are the tensors that the callback gave back. */
  conclude(returned: readonly Tensor[]): Diagnosis[] {
    const { all } = this.#detectors;
    this.#log.focusOn(undefined);
    for (const tensor of returned) {
      const value = this.#values.get(tensor) ?? this.#values.get(tensor.source);
      for (const detector of all) detector.onReturn?.(value, tensor);
    }
    for (const detector of all) detector.onEnd?.();
    return this.#log.diagnoses();
  }

  /** A constant is examined when it is first met, which for a graph's is when it is used. */
  #provenanceOf(tensor: Tensor): Provenance {
    const known = this.#values.get(tensor) ?? this.#values.get(tensor.source);
    if (known !== undefined) return known;
    const literal = roundedLiteralOf(tensor);
    const value = provenanceOfConstant(literal && tensor.dtype);
    this.#values.set(tensor.source, value);
    if (literal !== undefined) this.#examineLiteral(tensor, literal, value);
    return value;
  }

  #provenanceOfVariable(variable: VariableStorage): Provenance {
    if (!this.#variables.has(variable))
      this.#variables.set(variable, provenanceOfVariable(variable));
    return this.#variables.get(variable)!;
  }

  #examineLiteral(tensor: Tensor, { exact, origin }: RoundedLiteral, value: Provenance): void {
    const operands = [{ dtype: "float64", shape: tensor.shape, elements: exact }];
    const result = valuesOf(tensor);
    this.#examine({
      op: constOp,
      options: {},
      call: { op: constOp, label: constOp.label, origin, operands, result, contracts: false },
      format: formatOf(tensor.dtype),
      value,
      inputs: [],
      isTaped: false,
      isDeliberate: false,
      shadow: exact,
      deviation: deviationOf(tensor, exact),
      exact: () => exact,
      exactOn: (replace) => exact.map(replace),
    });
  }

  #observeOp(observed: ObservedOp): void {
    const { op, output, origin, variable } = observed;
    if (this.#detectors.lossScaling.discards(origin.phase)) return;
    const unread = unreadInputs(op);
    const operands = observed.inputs.filter((_, i) => !unread.includes(i));
    const inputs = operands.map((operand, i) =>
      i === 0 && variable !== undefined && !unread.includes(0)
        ? this.#provenanceOfVariable(variable)
        : this.#provenanceOf(operand),
    );
    const hasFloatResult = isFloat(output.dtype);
    for (const input of inputs) {
      if (input.producer !== constOp) continue;
      for (const detector of this.#detectors.all)
        detector.onConstantUse?.(input, op, hasFloatResult);
    }
    let isExact = false;
    const event: OpEvent = {
      observed,
      call: lazily(() => ({
        ...callOf(observed, operands),
        isInRoundTrip: this.#roundTrips.roundsGradient(observed),
      })),
      inputs,
      hasFloatResult,
      shadowOf: (operand) => floatsOf(this.#shadow.of(operand)),
      takeAsExact: () => (isExact = true),
    };
    this.#log.focusOn(undefined);
    for (const detector of this.#detectors.all) detector.onOp?.(event);
    if (!hasFloatResult) return this.#examineScales(event, inputs[0]);

    const value = this.#follow(event, operands, isExact || storesScaledFormat(op));
    this.#examineScales(event, value);
    this.#values.set(output, value);
    if (variable !== undefined && isWrite(observed))
      this.#write(observed, operands, variable, value);
  }

  #examineScales({ observed, inputs }: OpEvent, value: Provenance): void {
    const quantized = quantizedBy(observed, inputs[0], value);
    if (quantized === undefined || this.#detectors.range.isDamaged(inputs[0])) return;
    for (const detector of this.#detectors.all) detector.onQuantized?.(quantized);
  }

  /**
   * An update makes most of a step's elements, and only its infinities and NaNs are faults. While it
   * has none it needs no shadow, which halves the cost of diagnosing.
   */
  #isUneventful({ op, origin, output }: ObservedOp, inputs: readonly Provenance[]): boolean {
    if (origin.phase !== "update") return false;
    if (inputs.some((input) => this.#detectors.range.isDamaged(input))) return false;
    if (op.exact) return true;
    return formatOf(output.dtype).overflow !== "saturate" && isAllFinite(floatsOf(output));
  }

  /** Takes an op into the shadow run, has it examined, and gives its result's provenance. */
  #follow({ observed, inputs, call }: OpEvent, operands: Tensor[], isExact: boolean): Provenance {
    const { op, attrs, output, origin, variable } = observed;
    const isUneventful = this.#isUneventful(observed, inputs);
    const isPlainRead =
      op.variable === "read" && op.traits.passesOn === 0 && origin.phase !== "update";
    const kept = isPlainRead && this.#keptShadows.get(variable!);
    if (kept) this.#shadow.assume(output, kept);
    else if (isExact) this.#shadow.restart(output);
    else if (isUneventful) this.#shadow.postpone(observed);
    else this.#shadow.follow(observed);
    if (op.traits.passesOn !== undefined) {
      return inputs[operands.lastIndexOf(observed.inputs[op.traits.passesOn])];
    }
    const value = provenanceOfResult(observed, inputs);
    this.#tables.passToResult(value, inputs);
    if (isUneventful) return value;
    this.#roundTrips.follow(observed, inputs, value);

    const shadow = floatsOf(this.#shadow.of(output));
    const options = roundingOptionsOf(attrs);
    const isDeliberate = options.saturate === true || quantizationOf(observed) !== undefined;
    const { isWeightStep } = this.#examine({
      op,
      options,
      call: call(),
      format: formatOf(output.dtype),
      value,
      inputs,
      isTaped: isTaping(),
      isDeliberate,
      shadow,
      deviation: this.#deviationOf(observed, shadow),
      exact: lazily(() => floatsOf(isExact ? output : inFloat64(observed))),
      exactOn: (replace) => floatsOf(inFloat64(observed, (input) => mapInFloat64(input, replace))),
    });
    if (isDeliberate || isWeightStep) {
      this.#shadow.restart(output);
      this.#deviations.delete(output);
    }
    if (!isWeightStep) return value;
    const weight = provenanceInNextStep(value);
    this.#tables.passToNextStep(value, weight);
    return weight;
  }

  /** A reshape or a transpose has its operand's, which saves a pass over the elements. */
  #deviationOf({ op, inputs, output }: ObservedOp, shadow: Floats): Deviation {
    const known = op.traits.kind === "layout" ? this.#deviations.get(inputs[0]) : undefined;
    const deviation = known ?? deviationOf(output, shadow);
    this.#deviations.set(output, deviation);
    return deviation;
  }

  #examine(computation: Computation): { isWeightStep: boolean } {
    this.#log.focusOn(computation.value);
    const { all, range } = this.#detectors;
    for (const detector of all) detector.onAnyResult?.(computation);
    if (range.isDamaged(computation.value)) return { isWeightStep: false };
    for (const detector of all) detector.onIntactResult?.(computation);
    const addition = this.#sums.follow(computation);
    if (addition === undefined) return { isWeightStep: false };
    for (const detector of all) detector.onAddition?.(addition);
    return { isWeightStep: stepsPlainWeight(addition) };
  }

  #write(
    observed: ObservedOp,
    operands: Tensor[],
    variable: VariableStorage,
    value: Provenance,
  ): void {
    const [old] = observed.inputs;
    const isInitial = old.source === variable;
    const stored = provenanceOnceStored(value, variable, isInitial);
    this.#tables.passToNextStep(value, stored);
    this.#variables.set(variable, stored);
    const kept = observed.op.variable === "replace" ? this.#keptShadows.get(variable) : undefined;
    this.#keptShadows.delete(variable);
    this.#log.focusOn(stored);
    const shadow = (): Floats => floatsOf(this.#shadow.of(observed.output));
    const write = {
      variable,
      origin: observed.origin,
      call: (): Call => callOf(observed, operands),
      value,
      stored,
      isUpdate: observed.op.variable === "change" || value.variables.includes(variable),
      before: isInitial ? undefined : valuesOf(old),
      intendedChange: (): Float64Array => difference(shadow(), kept ?? floatsOf(old)),
      keepShadow: (): void => void this.#keptShadows.set(variable, new Float64Array(shadow())),
    };
    for (const detector of this.#detectors.all) detector.onWrite?.(write);
  }

  #observeFusedResult({ tensor, annotation, origin }: ObservedAnnotation): void {
    const inputs = (annotation as FusedResultAnnotation).sources.map((x) => this.#provenanceOf(x));
    const value = provenanceOfResult(
      { op: undefined, attrs: undefined, origin, inputs: [], output: tensor },
      inputs,
    );
    this.#tables.passToResult(value, inputs);
    this.#values.set(tensor, value);
  }

  #observeAnnotation({ tensor, annotation, origin }: ObservedAnnotation): void {
    const shadow = (): Floats => floatsOf(this.#shadow.of(tensor));
    const annotated: AnnotatedValue = {
      annotation: annotation as AnnotatedValue["annotation"],
      origin,
      tensor,
      values: valuesOf(tensor),
      value: this.#provenanceOf(tensor),
      shadow,
      deviation: lazily(() => this.#deviations.get(tensor) ?? deviationOf(tensor, shadow())),
    };
    this.#log.focusOn(annotated.value);
    for (const detector of this.#detectors.all) detector.onAnnotation?.(annotated);
  }
}
