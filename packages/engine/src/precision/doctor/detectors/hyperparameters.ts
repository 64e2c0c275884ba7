// An optimizer's hyper-parameter that rounds to 0, 1 or infinity, which changes what it means.
import type { AnnotatedValue, Detector, DetectorContext } from "../detector.ts";
import type { RoundedHyperparameter } from "../faults.ts";

/** A schedule may well start or end at next to nothing, so a rate must be lost in this share of steps. */
const LOST_RATE_SHARE = 1 / 2;

function changesMeaning(given: number, rounded: number, isRate: boolean): boolean {
  if (rounded === given || !Number.isFinite(given)) return false;
  const isDecayLost = rounded === 1 && given < 1 && !isRate;
  return rounded === 0 || isDecayLost || !Number.isFinite(rounded);
}

export class HyperparameterDetector implements Detector {
  readonly #context: DetectorContext;
  #usedRates = 0;
  #lostRates = 0;

  constructor(context: DetectorContext) {
    this.#context = context;
  }

  onAnnotation({ annotation, origin, value, values, shadow }: AnnotatedValue): void {
    if (annotation.type !== "hyperparameter") return;
    const { log, alreadyReported, benign } = this.#context;
    const { optimizer, name } = annotation;
    const [reference] = shadow();
    const rounded = values.elements[0];
    const isRate = name === "learningRate";
    const isZeroRate = isRate && rounded === 0;
    if (isRate) this.#usedRates++;
    if (isZeroRate) benign.set(value, true);
    if (!changesMeaning(reference, rounded, isRate)) return;

    if (isRate) this.#lostRates++;
    if (!isZeroRate) alreadyReported.set(value, true);
    const operands = [{ dtype: "float64", shape: [], elements: shadow() }];
    const fault: RoundedHyperparameter = {
      type: "roundedHyperparameter",
      call: { op: undefined, label: optimizer, origin, operands, result: values, contracts: false },
      faulty: { count: 1, example: 0 },
      reference,
      name,
    };
    log.reportIf(fault, () => !isRate || this.#lostRates >= LOST_RATE_SHARE * this.#usedRates);
  }
}
