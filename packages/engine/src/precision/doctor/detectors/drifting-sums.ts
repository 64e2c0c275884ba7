// A long sum in a narrow dtype, whose roundings add up although its total never stops growing.
import { isOp } from "../../../core/op.ts";
import type { VariableStorage } from "../../../core/source.ts";
import { dtypeInfo } from "../../../numeric/dtype.ts";
import { unitInLastPlace } from "../../../numeric/float-format.ts";
import { castOp } from "../../../ops/cast.ts";
import { broadcastElements, findElements } from "../call.ts";
import type { Computation, Detector, DetectorContext } from "../detector.ts";
import { relativeError } from "../deviation.ts";
import type { DriftingSum } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import type { RunningSums } from "../running-sums.ts";
import type { ValueTable } from "../value-tables.ts";
import type { AbsorptionDetector } from "./absorption.ts";

/** A bfloat16 sum of random terms reaches this after about 100 of them. */
const FAULTY_ERROR = 0.01;
const FAULTY_EPSILONS = 1.25;
/** The error of a few elements is more a matter of luck, so it must be this many times that. */
const FEW_ELEMENTS = 8;
const FACTOR_FOR_FEW = 3;
/** Most chains of additions are short, so errors are added up only from this one on. */
const FIRST_MEASURED_ADDITION = 4;
const FEWEST_ADDITIONS = 16;

/** One total, through its additions. */
interface Chain {
  /** Not the provenance itself, which would keep each earlier step alive. */
  latestId: number;
  additions: number;
  /** What the additions' own roundings have put into each element. */
  errors: Float64Array | undefined;
  /** The largest sum of squares that the total has had. */
  peakSquares: number;
  /** Whether another op has read the total since its last addition. */
  wasRead: boolean;
  /** Undefined while the error is within the limit. */
  fault: (() => DriftingSum | undefined) | undefined;
  isLogged: boolean;
}

interface Detour {
  readonly chain: Chain | undefined;
  readonly wasAddedTo: boolean;
  /** Whether that addition looked like a weight's step, which the cast after it no longer shows. */
  readonly wasStep?: boolean;
}

/** The variable that holds the total, if one does. */
function variableOf({ op, value, inputs }: Computation): VariableStorage | undefined {
  return (op.variable === undefined ? value : inputs[0]).variables.at(0);
}

/** Whether the shadow run takes the total as exact after each addition, as it does a weight. */
function mayBeWeight(computation: Computation): boolean {
  return variableOf(computation) !== undefined || computation.value.isGradient;
}

/** A weight is read between its steps, and the next gradient makes up for what was lost. */
function unlessEnded(chain: Chain | undefined, isWeight: boolean): Chain | undefined {
  return chain?.wasRead && isWeight ? undefined : chain;
}

/** Adds the own rounding of an addition, or of the cast after one, to the chain's, and gives the relative error of the total. */
function accumulateError(chain: Chain, { op, call }: Computation): number {
  const results = call.result.elements;
  const [left, right] = call.operands.map((operand) => broadcastElements(operand, call.result));
  const errors = (chain.errors ??= new Float64Array(results.length));
  const sign = op.traits.addendSign;
  let errorSquares = 0;
  let squares = 0;
  for (let i = 0; i < results.length; i++) {
    if (!Number.isFinite(results[i])) continue;
    errors[i] += results[i] - (sign === undefined ? left[i] : left[i] + sign * right[i]);
    errorSquares += errors[i] ** 2;
    squares += (results[i] - errors[i]) ** 2;
  }
  chain.peakSquares = Math.max(chain.peakSquares, squares);
  return Math.sqrt(errorSquares / chain.peakSquares);
}

function faultOf({ errors, additions }: Chain, { call }: Computation, error: number): DriftingSum {
  const { elements } = call.result;
  const sizes = errors!.map(Math.abs);
  const example = sizes.indexOf(sizes.reduce((a, b) => Math.max(a, b)));
  const faulty = { count: findElements(call, (_, i) => sizes[i] > 0).count, example };
  const reference = elements[example] - errors![example];
  return { type: "driftingSum", call, faulty, reference, error, additions };
}

interface Consulted {
  readonly sums: RunningSums;
  readonly absorption: AbsorptionDetector;
}

export class DriftingSumDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #consulted: Consulted;
  readonly #chains: ValueTable<Chain>;
  /** A narrow total may be widened, added to, and narrowed again, which rounds it just the same. */
  readonly #detours: ValueTable<Detour>;

  constructor(context: DetectorContext, consulted: Consulted) {
    this.#context = context;
    this.#consulted = consulted;
    this.#detours = context.tables.create({ outlivesStep: true });
    this.#chains = context.tables.create({ outlivesStep: true });
  }

  onIntactResult(computation: Computation): void {
    const { op, call, value, inputs } = computation;
    const { addendSign, isElementwise } = op.traits;
    const isNarrow = dtypeInfo(call.result.dtype).bits < 32;
    const isSum = Boolean(addendSign && isElementwise);
    if (!isNarrow && this.#followDetour(computation, isSum)) return;
    const detour = isNarrow && isOp(op, castOp) ? this.#detours.get(inputs[0]) : undefined;
    const endsDetour = detour?.wasAddedTo === true && !computation.options.rounding;
    const isNarrowSum = endsDetour || (isNarrow && isSum);
    const isWeight = mayBeWeight(computation) || detour?.wasStep === true;
    const continued = endsDetour
      ? unlessEnded(detour.chain, isWeight)
      : isNarrowSum
        ? this.#chainContinuedBy(computation)
        : undefined;
    for (const input of inputs) {
      const other = this.#chains.get(input) ?? this.#detours.get(input)?.chain;
      if (other !== undefined && other !== continued) other.wasRead = true;
    }
    if (!isNarrowSum || call.origin.phase === "update") return;

    const chain = continued ?? {
      latestId: value.id,
      additions: 0,
      errors: undefined,
      peakSquares: 0,
      wasRead: false,
      fault: undefined,
      isLogged: false,
    };
    chain.latestId = value.id;
    chain.wasRead = false;
    this.#chains.set(value, chain);
    if (++chain.additions >= FIRST_MEASURED_ADDITION) this.#judge(chain, computation, isWeight);
  }

  /** Whether the op widens a narrow total, or adds to one that has been widened. */
  #followDetour(computation: Computation, isSum: boolean): boolean {
    const { op, call, value, inputs } = computation;
    if (call.origin.phase !== "forward") return false;
    if (isOp(op, castOp) && dtypeInfo(call.operands[0].dtype).bits < 32) {
      this.#detours.set(value, { chain: this.#chains.get(inputs[0]), wasAddedTo: false });
      return true;
    }
    const [detour] = inputs
      .flatMap(
        (input, i) =>
          (isSum &&
            call.operands[i].elements.length === call.result.elements.length &&
            this.#detours.get(input)) ||
          [],
      )
      .toSorted((a, b) => (b.chain?.additions ?? 0) - (a.chain?.additions ?? 0));
    if (detour !== undefined)
      this.#detours.set(value, { ...detour, wasAddedTo: true, wasStep: mayBeWeight(computation) });
    return detour !== undefined;
  }

  #chainContinuedBy(computation: Computation): Chain | undefined {
    const { op, call, inputs } = computation;
    return inputs
      .slice(0, op.traits.addendSign === 1 ? 2 : 1)
      .flatMap((input, i) => {
        const chain = unlessEnded(this.#chains.get(input), mayBeWeight(computation));
        if (chain?.latestId !== input.id) return [];
        return call.operands[i].elements.length === call.result.elements.length ? chain : [];
      })
      .toSorted((a, b) => b.additions - a.additions)[0];
  }

  #judge(chain: Chain, computation: Computation, isWeight: boolean): void {
    const { call, format, value, deviation } = computation;
    const { log, alreadyReported } = this.#context;
    const error = accumulateError(chain, computation);
    const factor = call.result.elements.length < FEW_ELEMENTS ? FACTOR_FOR_FEW : 1;
    const limit = factor * Math.max(FAULTY_ERROR, FAULTY_EPSILONS * unitInLastPlace(format, 1));
    // The shadow follows a plain total all the way, and so shows if an iteration corrects itself.
    const isFaulty =
      chain.additions >= FEWEST_ADDITIONS &&
      error >= limit &&
      (isWeight || relativeError(deviation) >= limit) &&
      !alreadyReported.has(value);
    chain.fault = isFaulty
      ? () => (this.#isExplained(value) ? undefined : faultOf(chain, computation, error))
      : undefined;
    if (chain.fault === undefined || chain.isLogged) return;

    chain.isLogged = true;
    const variable = variableOf(computation);
    const candidate = log.defer(faultOf(chain, computation, error), () => chain.fault?.());
    if (variable !== undefined) candidate.concern(variable);
  }

  #isExplained(latest: Provenance): boolean {
    const sum = this.#consulted.sums.of(latest);
    if (sum?.isCompensated || (sum && this.#consulted.absorption.hasStalled(sum))) return true;
    return this.#context.log.explains(latest, ({ type }) => type === "lostUpdate");
  }
}
