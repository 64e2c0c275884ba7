// A regression's targets that rounding has flattened, as bfloat16 does 1,000 ± 3. The loss hides
// that until the model has come near their level, so it is the targets themselves that are judged.
import { isOp } from "../../../core/op.ts";
import { finfo } from "../../../numeric/dtype.ts";
import { squaredDifference, subtract } from "../../../ops/arithmetic.ts";
import { siteKey } from "../../place.ts";
import type { Floats } from "../../shadow.ts";
import { type Call, findElements } from "../call.ts";
import type { Computation, Detector, DetectorContext } from "../detector.ts";
import type { FlatValues } from "../faults.ts";
import type { Provenance } from "../provenance.ts";
import { takesMagnitude } from "./cancellation.ts";
import { type ErrorTrace, type ErrorTraceDetector, squaredDistance } from "./error-traces.ts";
import { LEAST_ERROR, momentsOf } from "./flattened-results.ts";

const FEWEST_TARGETS = 16;
/** Targets are flat once their error is this share of their standard deviation. */
const ERROR_SHARE_OF_SPREAD = 1 / 4;
/** What varies by less than this many epsilons of its level is meant as one value. */
const LEAST_SPREAD_EPSILONS = 1 / 64;
/** Up to this length a last axis holds different quantities, such as a price and an area. */
const MOST_COLUMNS = 16;
const MOST_POOLS = 1024;

/** A column's sums over all batches, since one batch of a slow series is flat although the series is not. */
type Pool = Record<"count" | "total" | "squares" | "errorSquares", number>;

interface Residual {
  readonly call: Call;
  readonly targets: Floats;
  /** Undefined for a batch that no narrow dtype has changed. */
  readonly trace: ErrorTrace | undefined;
  readonly predicted: ErrorTrace | undefined;
}

function isFromModel({ readsVariable, isTrained }: Provenance): boolean {
  return readsVariable || isTrained;
}

function countColumns({ result: { shape } }: Call): number {
  return shape.length > 1 && shape.at(-1)! <= MOST_COLUMNS ? shape.at(-1)! : 1;
}

function addToPools(pools: readonly Pool[], { targets, trace }: Residual): void {
  const { call, shadow } = trace?.source ?? {};
  const isAligned =
    call !== undefined && countColumns(call) === pools.length && shadow?.length === targets.length;
  for (let i = 0; i < targets.length; i++) {
    const pool = pools[i % pools.length];
    const error = isAligned ? call.result.elements[i] - shadow[i] : (trace?.absoluteError ?? 0);
    pool.count++;
    pool.total += targets[i];
    pool.squares += targets[i] ** 2;
    pool.errorSquares += error ** 2;
  }
}

function isFlat({ count, total, squares, errorSquares }: Pool): boolean {
  const deviations = squares - total ** 2 / count;
  if (count < FEWEST_TARGETS || errorSquares < count * LEAST_ERROR ** 2) return false;
  return errorSquares >= ERROR_SHARE_OF_SPREAD ** 2 * deviations;
}

/** Undefined unless it was one rounding to 16 bits that flattened the column. */
function faultOf(
  { trace, predicted, call: residual }: Residual,
  column: number,
): FlatValues | undefined {
  if (trace === undefined) return undefined;
  const { call, shadow, isUnderflow } = trace.source;
  const { bits, eps } = finfo(call.result.dtype);
  if (bits !== 16 || isUnderflow) return undefined;
  const columns = countColumns(call) === countColumns(residual) ? countColumns(call) : 1;
  const isInColumn = (i: number): boolean => i % columns === column % columns;
  const meant = shadow.filter((_, i) => isInColumn(i));
  const { level, spread } = momentsOf(meant);
  const rounded = (call.result.elements as Floats).filter((_, i) => isInColumn(i));
  const error = Math.sqrt(squaredDistance(rounded, meant) / meant.length);
  if (
    spread < LEAST_SPREAD_EPSILONS * eps * Math.abs(level) ||
    error < ERROR_SHARE_OF_SPREAD * spread
  )
    return undefined;
  const faulty = findElements(call, (element, i) => isInColumn(i) && element !== shadow[i]);
  const others = predicted?.isNarrow ? predicted.origins : [];
  const regression = {
    origins: trace.origins && others && [...trace.origins, ...others],
    column: columns > 1 ? column : undefined,
  };
  const reference = shadow[faulty.example];
  return { type: "flatValues", call, faulty, reference, level, spread, regression };
}

export class FlatTargetDetector implements Detector {
  readonly #context: DetectorContext;
  readonly #traces: ErrorTraceDetector;
  /** The differences that are residuals if a loss goes on to take their size. */
  readonly #residuals = new WeakMap<Provenance, Residual>();
  readonly #pools = new Map<string, Pool[]>();

  constructor(context: DetectorContext, traces: ErrorTraceDetector) {
    this.#context = context;
    this.#traces = traces;
  }

  onIntactResult(computation: Computation): void {
    const { op, call, value, inputs } = computation;
    if (call.origin.phase !== "forward") return;
    if (isOp(op, subtract, squaredDifference)) this.#noteResidual(computation);
    // A loss is often taken in float32, of a residual that is not.
    const beforeCast = op.traits.kind === "convert" && this.#residuals.get(inputs[0]);
    if (beforeCast) this.#residuals.set(value, beforeCast);
    const residual = isOp(op, squaredDifference)
      ? this.#residuals.get(value)
      : takesMagnitude(computation) && this.#residuals.get(inputs[0]);
    if (residual) this.#judge(residual, computation);
  }

  #noteResidual({ call, value, inputs, shadow }: Computation): void {
    const given = inputs.findIndex((input) => !isFromModel(input));
    if (given < 0 || !isFromModel(inputs[1 - given])) return;
    const targets = call.operands[given].elements as Floats;
    if (targets.length !== shadow.length) return;
    const [trace, predicted] = [given, 1 - given].map((i) => this.#traces.of(inputs[i]));
    this.#residuals.set(value, {
      call,
      targets,
      trace: trace?.isNarrow ? trace : undefined,
      predicted,
    });
  }

  /** Adds the batch to those of its shape at this place, or anywhere if there is none, and gives each column's sums. */
  #pool(residual: Residual, place: string = ""): Pool[] {
    if (this.#pools.size >= MOST_POOLS) this.#pools.clear();
    const key = `${residual.call.result.shape.slice(1).join()} ${place}`;
    const pools =
      this.#pools.get(key) ??
      Array.from({ length: countColumns(residual.call) }, () => ({
        count: 0,
        total: 0,
        squares: 0,
        errorSquares: 0,
      }));
    this.#pools.set(key, pools);
    addToPools(pools, residual);
    return pools;
  }

  #judge(residual: Residual, { value, isTaped }: Computation): void {
    const { log, alreadyReported } = this.#context;
    const shared = this.#pool(residual);
    // In training each place is a head of its own. A validation batch belongs with the training's.
    const pools = isTaped ? this.#pool(residual, siteKey(residual.call.origin)) : shared;
    if (alreadyReported.has(value)) return;
    if (log.explains(value, ({ type }) => type !== "flatValues")) return;
    pools.forEach((pool, column) => {
      const fault = isFlat(pool) ? faultOf(residual, column) : undefined;
      if (fault !== undefined) log.reportIf(fault, () => isFlat(pool));
    });
  }
}
