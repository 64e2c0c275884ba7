import { finfo } from "../../numeric/dtype.ts";
import type { HyperparameterAnnotation } from "../../optim/annotations.ts";
import type { Call } from "./call.ts";
import type { Account, Casebook } from "./casebook.ts";
import { show } from "./wording.ts";

const CONSEQUENCES: Partial<Record<string, string>> = {
  "epsilon 0": "Where the squared gradient is 0 too, the update divides by 0.",
  "learningRate 0": "No weight can move.",
};

function account(
  { optimizer, name }: HyperparameterAnnotation,
  call: Call,
  wanted: number,
): Account {
  const { dtype, elements } = call.result;
  const [[got], { eps, smallestNormal, max }] = [Array.from(elements), finfo(dtype)];
  const consequence =
    CONSEQUENCES[`${name} ${got}`] ??
    (got === 1 ? "The average that it governs then never decays." : undefined);
  let fitting = `at most ${show(max)}`;
  if (got === 0) fitting = `at least ${show(10 ** Math.ceil(Math.log10(smallestNormal)))}`;
  if (got === 1)
    fitting = `at most ${show(1 - (eps < 0.1 ? 10 ** Math.ceil(Math.log10(eps)) : eps))}`;
  const message = `${optimizer}'s ${name}, ${show(wanted)}, rounds to ${got} in ${dtype}.`;
  return {
    message: consequence === undefined ? message : `${message} ${consequence}`,
    fix: `Give the optimizer { masterWeights: true }, so that it computes in float32; or set ${name} to ${fitting}.`,
  };
}

export class Hyperparameters {
  readonly #cases: Casebook;
  readonly #rates = { used: 0, lost: 0 };

  constructor(cases: Casebook) {
    this.#cases = cases;
  }

  /** Returns whether rounding has changed what the hyper-parameter, the call's result, means. */
  check(note: HyperparameterAnnotation, call: Call, wanted: number): boolean {
    const got = call.result.elements[0];
    const isLost =
      got !== wanted && (got === 0 || (got === 1 && wanted < 1) || !Number.isFinite(got));
    const isRate = note.name === "learningRate";
    if (isRate) this.#rates.used++;
    if (!isLost || !Number.isFinite(wanted) || (isRate && got === 1)) return false;
    if (isRate) this.#rates.lost++;
    const suspicion = {
      kind: "hyperparameter" as const,
      call,
      hits: { count: 1, index: 0 },
      subject: note.name,
      explain: () => account(note, call, wanted),
    };
    // A schedule may well start or end at next to nothing.
    this.#cases.defer(suspicion, () => !isRate || this.#rates.lost >= this.#rates.used / 2);
    return !isRate || got !== 0;
  }
}
