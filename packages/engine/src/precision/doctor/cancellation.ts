// A difference of nearly equal, rounded values. Most are innocent: a residual that training has
// driven to nothing is one, and so is each chance meeting of two elements in a large tensor.
import { type FloatFormat, unitInLastPlace } from "../../numeric/float-format.ts";
import { type Call, findHits, type Hits, massOf, spreadTo } from "./call.ts";
import type { Casebook, Suspicion } from "./casebook.ts";
import type { Examination } from "./history.ts";
import { example, finerThan, howMany, nameOf, show } from "./wording.ts";

export function cancellation(call: Call, hits: Hits, wanted: number): Suspicion {
  const { dtype, elements } = call.result;
  return {
    kind: "cancellation",
    call,
    hits,
    explain: (operands) => ({
      message:
        `${nameOf(call)} cancels the leading digits of two nearly equal ${dtype} values and leaves ` +
        `their rounding error${howMany(call, hits)}: ${example(call, operands)} is ` +
        `${show(elements[hits.index])}, where unrounded operands give ${show(wanted)}.`,
      fix:
        `Compute the operands in ${finerThan(dtype)} from the start, or rearrange the formula: ` +
        `tf.moments for a variance, tf.expm1 and tf.log1p near 0, a loss that takes logits for 1 - p.`,
    }),
  };
}

/** The result is at most this share of its operands. */
const DEPTH = 1 / 32;
/** Below this share the two sides are equal but for float64's own rounding, as in a check. */
const IDENTICAL = 2 ** -46;
const MOST_TALLIES = 1024;

/** A difference this small beside its operands is a residual at its minimum. */
function settledBelow(format: FloatFormat): number {
  return Math.min(Math.max(8 * unitInLastPlace(format, 1), 1e-4), 1 / 16);
}

export class Cancellations {
  readonly #cases: Casebook;
  /** Over all the subtractions that look alike, since one in a loop will cancel now and then. */
  readonly #tallies = new Map<string, { elements: number; hits: number }>();

  constructor(cases: Casebook) {
    this.#cases = cases;
  }

  /** For an op of the forward pass. */
  check(examination: Examination): void {
    const { call, inputs, history, survey, format } = examination;
    const isSquaring = call.type === "Mul" && inputs[0].id === inputs[1].id;
    if (isSquaring || ["Square", "Abs", "Pow"].includes(call.type)) inputs[0].acquit?.();
    else if (call.type === "Cast") history.acquit = inputs[0].acquit;
    if (!["Sub", "AddV2", "SquaredDifference"].includes(call.type)) return;

    const { elements, shape } = call.result;
    const left = spreadTo(call.operands[0], shape)!;
    const gap = call.type === "SquaredDifference" ? Array.from(elements, Math.sqrt) : elements;
    const [gapMass, isShift] = [massOf(gap), inputs.some(({ producer }) => producer === "Max")];
    if (!isShift && gapMass > 0 && gapMass <= settledBelow(format) * massOf(left)) {
      history.isExcused = true;
    }
    if (call.type === "SquaredDifference" || isShift || history.isRuined) return;

    const likeness = `${call.type} ${call.result.dtype} ${shape.join()} ${inputs.map((x) => x.producer).join()}`;
    // One that feeds on its own earlier results is an iteration, which ends by cancelling.
    const isIterated = history.differences.includes(likeness);
    if (!isIterated) history.differences = [...history.differences.slice(-7), likeness];
    const isFit = inputs[0].readsVariable !== inputs[1].readsVariable;
    if (isIterated || isFit || survey.errorMass === 0) return;
    this.#judge(examination, left, likeness);
  }

  #judge(examination: Examination, left: ArrayLike<number>, likeness: string): void {
    const { call, shadow, format, history } = examination;
    const { elements } = call.result;
    // About half of the digits are gone.
    const tolerance = Math.max(Math.sqrt(unitInLastPlace(format, 1)) / 2, 0.01);
    const hits = findHits(elements.length, (i) => {
      const size = Math.abs(shadow[i]);
      const scale = Math.abs(left[i]);
      const isDeep = size <= DEPTH * scale && size > IDENTICAL * scale;
      return isDeep && Math.abs(elements[i] - shadow[i]) > tolerance * size;
    });
    if (this.#tallies.size >= MOST_TALLIES) this.#tallies.clear();
    const tally = this.#tallies.get(likeness) ?? { elements: 0, hits: 0 };
    this.#tallies.set(likeness, tally);
    tally.elements += elements.length;
    tally.hits += hits.count;
    const isCommon = (count: number, size: number): boolean => count >= size / (count < 8 ? 2 : 4);
    if (hits.count === 0 || !isCommon(hits.count, elements.length)) return;

    let isAcquitted = false;
    history.acquit = () => (isAcquitted = true);
    const suspicion = cancellation(call, hits, shadow[hits.index]);
    this.#cases.defer(suspicion, () => !isAcquitted && isCommon(tally.hits, tally.elements));
  }
}
