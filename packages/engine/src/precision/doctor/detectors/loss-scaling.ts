// A dynamic loss scale finds its level by overflowing, which is no fault. But it answers every
// infinity in the same way, also those that no scale can cure.
import type { Phase } from "../../../core/origin.ts";
import { isAllFinite } from "../call.ts";
import type { AnnotatedValue, Computation, Detector, DetectorContext } from "../detector.ts";
import type { Candidate } from "../candidate.ts";
import type { Provenance } from "../provenance.ts";
import { firstOf, type ValueTable } from "../value-tables.ts";
import type { RangeDetector } from "./range.ts";

/** A scale is at fault once this share of the steps, or this many, were skipped to no purpose. */
const FUTILE_SKIP_SHARE = 1 / 2;
const FUTILE_SKIP_COUNT = 16;

export class LossScalingDetector implements Detector {
  readonly #range: RangeDetector;
  readonly #scaled: ValueTable<true>;
  /** The causes of the infinities and NaNs in this step's gradients. */
  readonly #causes = new Set<Candidate>();
  #scale = 1;
  #firstScale: number | undefined = undefined;
  #isSkipping = false;
  #steps = 0;
  /** The skipped steps after which the scale did not fall, or fell below 1. */
  #futileSkips = 0;

  constructor({ tables }: DetectorContext, range: RangeDetector) {
    this.#range = range;
    this.#scaled = tables.create<true>({ inherit: firstOf, outlivesStep: false });
  }

  /** The scale of the latest step. */
  get scale(): number {
    return this.#scale;
  }

  /** Whether a loss scale would multiply the value. */
  isScaled(value: Provenance): boolean {
    return this.#scaled.has(value);
  }

  /** Whether what is computed now will be thrown away. A skipped step ends with its updates. */
  discards(phase: Phase): boolean {
    this.#isSkipping &&= phase === "update";
    return this.#isSkipping;
  }

  onAnyResult({ value, exact }: Computation): void {
    if (this.#range.isFirstNonFinite(value) && this.isScaled(value) && isAllFinite(exact())) {
      this.#range.causeOfDamage(value)!.dependsOnScale = true;
    }
  }

  onAnnotation({ annotation, value, values }: AnnotatedValue): void {
    const cause = this.#range.causeOfDamage(value);
    if (annotation.type === "seed") {
      this.#scaled.set(value, true);
      if (cause !== undefined) cause.dependsOnScale = true;
    } else if (annotation.type === "gradient") {
      if (cause !== undefined) this.#causes.add(cause);
    } else if (annotation.type === "lossScale") {
      this.#scale = values.elements[0];
    } else if (annotation.type === "fixedScaleStep") {
      this.#takeStep(this.#scale, Boolean(values.elements[0]));
    } else if (annotation.type === "dynamicScaleStep") {
      this.#scale = annotation.before.item();
      this.#takeStep(values.elements[0], annotation.isFinite.item());
    }
  }

  #takeStep(nextScale: number, isFinite: boolean): void {
    const firstScale = (this.#firstScale ??= this.#scale);
    this.#steps++;
    this.#isSkipping = !isFinite;
    if (!isFinite) {
      if (nextScale >= this.#scale || nextScale < 1) this.#futileSkips++;
      for (const cause of this.#causes) this.#blame(cause, firstScale, nextScale);
    }
    this.#causes.clear();
  }

  #blame(cause: Candidate, firstScale: number, scale: number): void {
    cause.consequence = { type: "skippedSteps", firstScale, scale };
    if (cause.dependsOnScale)
      cause.judgeBy(() => (this.#isScaleAtFault() ? cause.fault : undefined));
    else cause.confirm();
  }

  #isScaleAtFault(): boolean {
    return this.#futileSkips >= Math.min(FUTILE_SKIP_SHARE * this.#steps, FUTILE_SKIP_COUNT);
  }
}
