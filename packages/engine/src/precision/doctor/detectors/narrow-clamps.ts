// A clamp to a band that is narrower than its operand's error, as a policy's ratio may have. It cuts
// values that should lie in the middle, and their gradient. The shadow run does not show that, since
// its backward pass takes the real run's branches.
import { isTaping } from "../../../autodiff/tape.ts";
import { isOp } from "../../../core/op.ts";
import { clipByValueOp, maximum, minimum } from "../../../ops/arithmetic.ts";
import { exp } from "../../../ops/transcendental.ts";
import { broadcastElements, findElements, isInequality } from "../call.ts";
import type { Computation, Detector, DetectorContext, OpEvent } from "../detector.ts";
import type { Provenance } from "../provenance.ts";
import { type ErrorTraceDetector, lostDigitsOf } from "./error-traces.ts";

/** So many values must be cut, and this share of all. */
const FEWEST_CUT = 4;
const CUT_SHARE = 1 / 4;

/** An operand's elements in the real run and in the shadow run, one for each of the result's. */
type Operand = Record<"real" | "meant", ArrayLike<number>>;

function operandsOf({ observed, call, shadowOf }: OpEvent): Operand[] {
  const { operands, result } = call();
  return operands.map((operand, i) => ({
    real: broadcastElements(operand, result),
    meant: broadcastElements({ ...operand, elements: shadowOf(observed.inputs[i]) }, result),
  }));
}

/** Whether an element is beyond the limit, although it should be under half way there from the centre. */
function isCut(x: Operand, limit: Operand, centre: number, i: number): boolean {
  const reach = limit.meant[i] - centre;
  const isBeyond = Number.isFinite(x.real[i]) && (x.real[i] - limit.real[i]) * reach > 0;
  return isBeyond && Math.abs(x.meant[i] - centre) < Math.abs(reach) / 2;
}

function isCutByBand([x, low, high]: readonly Operand[], i: number): boolean {
  // Around 0 it is a residual that is clamped, and a good model's is mostly rounding error.
  if (low.meant[i] * high.meant[i] <= 0 || low.meant[i] >= high.meant[i]) return false;
  const centre = (low.meant[i] + high.meant[i]) / 2;
  return isCut(x, low, centre, i) || isCut(x, high, centre, i);
}

export class NarrowClampDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #traces: ErrorTraceDetector;
  /** The results of `exp`. Their band is taken to be around 1, so that one limit is enough to tell its width. */
  readonly #ratios = new WeakSet<Provenance>();

  constructor(context: DetectorContext, traces: ErrorTraceDetector) {
    this.#context = context;
    this.#traces = traces;
  }

  onIntactResult({ op, value, inputs }: Computation): void {
    const keepsRatio = op.traits.kind === "convert" || isOp(op, minimum, maximum);
    if (isOp(op, exp) || (keepsRatio && inputs.some((input) => this.#ratios.has(input))))
      this.#ratios.add(value);
  }

  onOp(event: OpEvent): void {
    const { observed, inputs } = event;
    const { op, origin } = observed;
    const isBand = isOp(op, clipByValueOp);
    if (!isBand && !isOp(op, minimum, maximum) && !isInequality(op)) return;
    if (origin.phase !== "forward" || !isTaping()) return;
    const position = isBand ? 0 : inputs.findIndex((input) => this.#ratios.has(input));
    if (position < 0) return;
    const { log, alreadyReported } = this.#context;
    const value = inputs[position];
    const trace = this.#traces.of(value);
    if (trace === undefined || alreadyReported.has(value)) return;

    const call = event.call();
    const operands = operandsOf(event);
    // Another ratio is no limit: PPO takes the lesser of a ratio and its clipped self.
    const limits = this.#ratios.has(value)
      ? operands.filter((_, i) => !this.#ratios.has(inputs[i]))
      : [];
    const { count } = findElements(
      call,
      (_, i) =>
        (isBand && isCutByBand(operands, i)) ||
        limits.some((limit) => isCut(operands[position], limit, 1, i)),
    );
    const decisions = call.result.elements.length;
    if (count < Math.max(FEWEST_CUT, CUT_SHARE * decisions)) return;
    log.reportIf(
      {
        type: "changedDecision",
        ...lostDigitsOf(trace),
        mattered: call,
        changed: count,
        decisions,
        isTie: false,
      },
      () => !log.explains(value),
    );
  }
}
