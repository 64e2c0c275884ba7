// Gradients that underflow. Some always do, so it is the finished gradients that are judged.
import type { GradientAnnotation } from "../../autodiff/backward.ts";
import { type DType, finfo } from "../../numeric/dtype.ts";
import { findHits, type Values } from "./call.ts";
import type { Casebook, Suspicion } from "./casebook.ts";
import type { Examination, History } from "./history.ts";
import type { LossScaling } from "./loss-scaling.ts";
import { Decay } from "./lost-updates.ts";
import type { Survey } from "./survey.ts";
import { example, howMany, nameOf, roomierThan, show } from "./wording.ts";

/** An op at which fewer gradients than this underflow is not blamed. */
const NOTABLE = 0.1;
const MOST_TALLIES = 1024;

class GradientTally {
  readonly decay = new Decay();
  readonly lossDecay = new Decay();
  hasConverged = false;
  nonZero = 0;
  zeroed = 0;
  mass = 0;
  errorMass = 0;

  get isStarved(): boolean {
    return isStarved(this);
  }
}

function isStarved(of: Pick<Survey, "nonZero" | "zeroed" | "mass" | "errorMass">): boolean {
  return of.zeroed > 0 && (of.zeroed >= 0.4 * of.nonZero || of.errorMass >= 0.25 * of.mass);
}

export class Gradients {
  readonly #cases: Casebook;
  readonly #scaling: LossScaling;
  readonly #tallies = new Map<string, GradientTally>();
  readonly #byVariable = new WeakMap<object, GradientTally>();
  #loss = 0;
  /** In each dtype, the largest value that a loss scale would multiply. */
  readonly #peaks = new Map<DType, number>();
  /** In each dtype, the typical size of what underflowed, at the op where it is least. */
  readonly #depths = new Map<DType, number>();

  constructor(cases: Casebook, scaling: LossScaling) {
    this.#cases = cases;
    this.#scaling = scaling;
  }

  notePeak(dtype: DType, peak: number): void {
    this.#peaks.set(dtype, Math.max(this.#peaks.get(dtype) ?? 0, peak));
  }

  noteLoss(mass: number): void {
    this.#loss = mass;
  }

  /** Whether the variable's latest gradient, or its loss, is a small fraction of the largest. */
  hasConverged(variable: object): boolean {
    return this.#byVariable.get(variable)?.hasConverged ?? false;
  }

  /** For an op of the backward pass. */
  check(examination: Examination): void {
    const { call, survey, shadow, history, inputs } = examination;
    if (!history.isScaled) return;
    const { dtype, elements } = call.result;
    this.notePeak(dtype, survey.peak);
    if (survey.vanished === 0 || survey.vanished < NOTABLE * survey.nonZero) return;
    if (history.starvation === undefined) {
      const exact = examination.exact();
      const hits = findHits(elements.length, (i) => elements[i] === 0 && exact[i] !== 0);
      // A factor that was 0 already is beyond any loss scale.
      const constant = inputs.find(({ lead }) => lead?.call.type === "Const")?.lead;
      if (hits.count < NOTABLE * survey.nonZero) return void (history.starvation = constant);
      const wanted = exact[hits.index];
      history.starvation = {
        kind: "underflow",
        call,
        hits,
        explain: this.#explainer(call, hits, wanted),
      };
    }
    let [logarithms, count] = [0, 0];
    for (let i = 0; i < elements.length; i++) {
      if (elements[i] !== 0 || shadow[i] === 0) continue;
      logarithms += Math.log2(Math.abs(shadow[i]));
      count++;
    }
    this.#depths.set(
      dtype,
      Math.min(this.#depths.get(dtype) ?? Infinity, 2 ** (logarithms / count)),
    );
  }

  /** The power of two that lifts what underflowed to normal values, as far as the largest allow. */
  #rescue(dtype: DType): { factor: number; isEnough: boolean } {
    const { smallestNormal, smallestSubnormal } = finfo(dtype);
    const depth = this.#depths.get(dtype)!;
    const room = Math.min(
      ...[...this.#peaks].map(([each, peak]) => finfo(each).max / (1.5 * peak)),
    );
    const factor =
      2 ** Math.min(Math.ceil(Math.log2(smallestNormal / depth)), Math.floor(Math.log2(room)));
    return { factor, isEnough: factor > 1 && depth * factor >= smallestSubnormal };
  }

  #explainer(
    call: Suspicion["call"],
    hits: Suspicion["hits"],
    wanted: number,
  ): Suspicion["explain"] {
    const { dtype } = call.result;
    return (operands) => {
      const message =
        `Gradients underflow ${dtype} at ${nameOf(call)}${howMany(call, hits)}: ${example(call, operands)} is ` +
        `${show(wanted)}, which is too small beside the smallest value, ${show(finfo(dtype).smallestSubnormal)}, and becomes 0.`;
      const { factor, isEnough } = this.#rescue(dtype);
      if (!isEnough) {
        const wide = roomierThan(dtype) === "float32" ? "bfloat16 or float32" : "float64";
        return {
          message,
          fix: `Compute this part in ${wide}: the gradients span too much of ${dtype}'s range for any loss scale.`,
        };
      }
      const lossScale = factor * this.#scaling.scale;
      return {
        lossScale,
        message: `${message} A loss scale of ${lossScale} would save them.`,
        fix:
          `Use a loss scale of ${lossScale}: new tf.train.LossScaleOptimizer(optimizer, { initialScale: ${lossScale} }), ` +
          `around an optimizer with { masterWeights: true } if the weights are ${dtype}.`,
      };
    };
  }

  /** A gradient that is for no variable is known by its position, dtype and shape. */
  #tallyFor(key: object | string): GradientTally {
    if (this.#tallies.size >= MOST_TALLIES) this.#tallies.clear();
    const known = typeof key === "string" ? this.#tallies.get(key) : this.#byVariable.get(key);
    const tally = known ?? new GradientTally();
    if (typeof key === "string") this.#tallies.set(key, tally);
    else this.#byVariable.set(key, tally);
    return tally;
  }

  /** For a finished gradient. */
  judge(
    { position, variable }: GradientAnnotation,
    { dtype, shape }: Values,
    survey: Survey,
    history: History,
  ): void {
    const tally = this.#tallyFor(variable ?? `${position} ${dtype} ${shape.join()}`);
    if (survey.nonFinite > 0 || history.isRuined) return;
    const isLossSpent = this.#loss > 0 && tally.lossDecay.isSpent(this.#loss);
    tally.hasConverged = tally.decay.isSpent(survey.mass / this.#scaling.scale) || isLossSpent;

    const { starvation, isExcused, eps } = history;
    // At a minimum the gradient is what is left of terms that cancel, and so mostly their rounding.
    if (survey.errorMass > 8 * eps * survey.mass) history.isExcused = true;
    if (tally.hasConverged || isExcused) return;
    tally.nonZero += survey.nonZero;
    tally.mass += survey.mass;
    if (starvation === undefined) return;
    tally.zeroed += survey.zeroed;
    tally.errorMass += survey.errorMass;
    if (!isStarved(survey)) return;
    history.isExcused = true;
    this.#cases.defer(starvation, () => tally.isStarved);
  }
}
