// Results that rounding has made nearly all the same. Each is close to its shadow, but what told them
// apart is gone. Inside a model that may be a saturated gate, so they must leave the run as they are.
import { isOp } from "../../../core/op.ts";
import { onlyCopies } from "../../../core/traits.ts";
import { add } from "../../../ops/arithmetic.ts";
import { castOp } from "../../../ops/cast.ts";
import { sigmoid } from "../../../ops/transcendental.ts";
import type { Floats } from "../../shadow.ts";
import { findElements } from "../call.ts";
import type { Computation, Detector, DetectorContext, OpEvent } from "../detector.ts";
import type { Fault } from "../faults.ts";
import type { Provenance } from "../provenance.ts";

const FEWEST_DISTINCT = 8;
/** Of a balanced set, a confident model puts half at 1, and that is no fault. */
const TIED_SHARE = 2 / 3;
/** Values are flat once their error is this share of their standard deviation. */
const ERROR_SHARE_OF_SPREAD = 1 / 3;
/** With less error than this they may be gains or losses, which are meant to be nearly equal. */
export const LEAST_ERROR: number = 1 / 4;
/** A level below this is a mask, which is meant to swamp what it is added to. */
const WEAKEST_MASK = -9000;

function saturatedScores({ op, call, shadow }: Computation): Fault | undefined {
  if (!isOp(op, sigmoid)) return undefined;
  // Those that float32 would tie too are as good as certain.
  const faulty = findElements(call, (score, i) => score === 1 && Math.fround(shadow[i]) < 1);
  if (faulty.count < TIED_SHARE * shadow.length) return undefined;
  return { type: "saturatedScores", call, faulty, reference: shadow[faulty.example] };
}

export function momentsOf(elements: Floats): { level: number; spread: number } {
  let total = 0;
  for (const element of elements) total += element;
  const level = total / elements.length;
  let squares = 0;
  for (const element of elements) squares += (element - level) ** 2;
  return { level, spread: Math.sqrt(squares / elements.length) };
}

/** Whether the computation's error leaves little of what tells these elements apart. */
export function flattens({ shadow, deviation }: Computation, elements: Floats): boolean {
  const error = Math.sqrt(deviation.errorSquares / shadow.length);
  if (error < LEAST_ERROR) return false;
  const { level, spread } = momentsOf(elements);
  const isFlat = error >= ERROR_SHARE_OF_SPREAD * spread && Math.abs(level) > 16 * error;
  return isFlat && level >= WEAKEST_MASK;
}

function flatValues(computation: Computation): Fault | undefined {
  const { op, call, shadow } = computation;
  if (!isOp(op, castOp, add) || !flattens(computation, shadow)) return undefined;
  const faulty = findElements(call, (element, i) => element !== shadow[i]);
  const reference = shadow[faulty.example];
  return { type: "flatValues", call, faulty, reference, ...momentsOf(shadow) };
}

/** The values that show one fault and that no op has used. */
type Carriers = Set<Provenance>;

export class FlattenedResultDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #carriers = new WeakMap<Provenance, Carriers>();

  constructor(context: DetectorContext) {
    this.#context = context;
  }

  onOp({ observed, inputs }: OpEvent): void {
    if (observed.op.traits.passesOn !== undefined && observed.variable === undefined) return;
    for (const input of inputs) this.#carriers.get(input)?.delete(input);
  }

  onIntactResult(computation: Computation): void {
    const { op, call, value, inputs, isTaped, isDeliberate } = computation;
    if (isTaped || isDeliberate || call.origin.phase !== "forward") return;
    if (value.isGradient || this.#context.alreadyReported.has(value)) return;
    const isCopy = op.traits.kind === "convert" || onlyCopies(op.traits);
    const carriers = (isCopy && this.#carriers.get(inputs[0])) || this.#suspect(computation);
    if (carriers !== undefined) this.#carriers.set(value, carriers.add(value));
  }

  #suspect(computation: Computation): Carriers | undefined {
    const { format, shadow, value } = computation;
    const { log } = this.#context;
    if (format.bits !== 16) return undefined;
    const fault = saturatedScores(computation) ?? flatValues(computation);
    if (fault === undefined || new Set(shadow).size < FEWEST_DISTINCT) return undefined;
    const carriers: Carriers = new Set();
    // A slope that was lost in training changes the weights, not what their results round to.
    const isOther = ({ type }: Fault): boolean =>
      type !== fault.type && type !== "saturatedGradient";
    log.reportIf(fault, () => carriers.size > 0 && !log.explains(value, isOther));
    return carriers;
  }
}
