// A hand-written moving average whose decay has rounded to 1. Once it is written back, it never forgets.
import { isOp } from "../../../core/op.ts";
import { add, multiply } from "../../../ops/arithmetic.ts";
import { castOp } from "../../../ops/cast.ts";
import type { Computation, Detector, DetectorContext, VariableWrite } from "../detector.ts";
import type { Fault } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import type { ValueTable } from "../value-tables.ts";
import type { LatentFaultDetector } from "./latent-faults.ts";

const FEWEST_FROZEN_STEPS = 8;

export class FrozenAverageDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #latentFaults: LatentFaultDetector;
  /** For a value that comes from a variable: the factor, rounded to 1, that multiplied the variable. */
  readonly #lostDecays: ValueTable<{ fault: Fault; variables: Provenance["variables"] }>;
  readonly #frozenSteps = new WeakMap<Provenance, number>();

  constructor(context: DetectorContext, latentFaults: LatentFaultDetector) {
    this.#context = context;
    this.#latentFaults = latentFaults;
    this.#lostDecays = context.tables.create({ outlivesStep: false });
  }

  onIntactResult(computation: Computation): void {
    const { op, call, value, inputs } = computation;
    if (call.origin.phase !== "forward") return;
    const carried = inputs.map((input) => this.#lostDecays.get(input)).find((each) => each);
    // Stochastic rounding ends a value's link with its variable, and brings no lost decay back.
    const isLinked = value.variables.length > 0 || (carried !== undefined && isOp(op, castOp));
    if (!isLinked) return this.#followPlainAverage(computation);
    const fault = this.#roundedFactorIn(computation);
    const decay = fault === undefined ? carried : { fault, variables: value.variables };
    if (decay !== undefined) this.#lostDecays.set(value, decay);
  }

  onWrite({ variable, value, stored, isUpdate }: VariableWrite): void {
    const { log, alreadyReported } = this.#context;
    const decay = this.#lostDecays.get(value);
    if (decay === undefined || !(isUpdate || decay.variables.includes(variable))) return;
    log.report(decay.fault).concern(variable);
    alreadyReported.set(value, true).set(stored, true);
  }

  /** An average in a plain tensor shows itself by meeting such a factor again and again. */
  #followPlainAverage({ op, inputs, value }: Computation): void {
    if (!isOp(op, multiply, add)) return;
    const decay = isOp(op, multiply)
      ? this.#latentFaults.among(inputs).find(({ type }) => type === "roundedToOne")
      : undefined;
    const steps =
      Math.max(...inputs.map((input) => this.#frozenSteps.get(input) ?? 0)) + (decay ? 1 : 0);
    if (steps > 0) this.#frozenSteps.set(value, steps);
    if (decay === undefined || steps < FEWEST_FROZEN_STEPS) return;
    this.#context.log.report(decay);
    this.#context.alreadyReported.set(value, true);
  }

  #roundedFactorIn({ op, inputs }: Computation): Fault | undefined {
    const factor = inputs.find((input) => this.#latentFaults.of(input)?.type === "roundedToOne");
    if (factor === undefined || !isOp(op, multiply)) return undefined;
    const scalesVariable = inputs.some((input) => input !== factor && input.variables.length > 0);
    return scalesVariable ? this.#latentFaults.of(factor) : undefined;
  }
}
