// Updates below half a unit in the weight's last place. Every run loses some, and a run that has
// converged loses all: the fault is losing most of the movement that was still wanted.
import { finfo } from "../../numeric/dtype.ts";
import type { Call } from "./call.ts";
import type { Casebook } from "./casebook.ts";
import type { History } from "./history.ts";
import { finerThan, percent, show } from "./wording.ts";

/**
 * Of the movement that was meant: about half. On MNIST, bfloat16 loses up to a tenth where it trains
 * as well as float32, and seven tenths or more where it falls behind.
 */
const FAULTY_SHARE = 0.49;

/** Whether something has fallen so far below its peak that the run has converged. */
export class Decay {
  #peak = 0;

  isSpent(size: number): boolean {
    this.#peak = Math.max(this.#peak, size);
    return size <= this.#peak / 10;
  }
}

export interface Update {
  /** With the old weight as its first operand, and the new one as its result. */
  readonly call: Call;
  /** The change that was meant, for each element. */
  readonly intended: ArrayLike<number>;
  readonly variable: string | undefined;
  readonly isByOptimizer: boolean;
  /** Of the new weight. */
  readonly history: History;
  readonly hasConverged: boolean;
}

function fixFor({ call, isByOptimizer }: Update): string {
  const wide = finerThan(call.result.dtype);
  if (!isByOptimizer) {
    return `Keep the weight in ${wide}, and cast it to ${call.result.dtype} where it is used; or use an optimizer with { kahan: true }.`;
  }
  return wide === "float32"
    ? `Give the optimizer { masterWeights: true }, or else { kahan: true } or { rounding: "stochastic" }.`
    : `Give the optimizer { kahan: true }, or keep the weight in float64.`;
}

/** One weight's updates, over the whole run. */
export class UpdateTally {
  readonly #decay = new Decay();
  #isOpen = false;
  #count = 0;
  #lost = 0;
  #mass = 0;
  #lostMass = 0;
  #latestSum: History["sum"];

  get #isFault(): boolean {
    if (this.#latestSum?.isCompensated || this.#latestSum?.hasStalled) return false;
    return this.#lostMass > FAULTY_SHARE * this.#mass;
  }

  add(update: Update, cases: Casebook): void {
    const { call, intended, history, variable } = update;
    const [before, after] = [call.operands[0].elements, call.result.elements];
    let [count, lost, mass, lostMass, largest, index] = [0, 0, 0, 0, 0, 0];
    for (let i = after.length - 1; i >= 0; i--) {
      const size = Math.abs(intended[i]);
      if (!(size > 0 && size < Infinity)) continue;
      count++;
      mass += size;
      if (after[i] !== before[i]) continue;
      lost++;
      lostMass += size;
      if (size >= largest) [largest, index] = [size, i];
    }
    this.#latestSum = history.sum;
    const isSpent = this.#decay.isSpent(mass / Math.max(count, 1));
    if (isSpent || update.hasConverged || history.isExcused || history.isRuined) return;
    this.#count += count;
    this.#lost += lost;
    this.#mass += mass;
    this.#lostMass += lostMass;
    if (this.#isOpen || lostMass <= FAULTY_SHARE * mass) return;

    this.#isOpen = true;
    const { dtype, shape } = call.result;
    const [weight, change] = [before[index], intended[index]];
    const gap = Math.max(
      2 ** Math.floor(Math.log2(Math.abs(weight))) * finfo(dtype).eps,
      finfo(dtype).smallestSubnormal,
    );
    const operands = [call.operands[0], { dtype: "float64", shape, elements: intended }];
    const fix = fixFor(update);
    cases.defer(
      {
        kind: "lostUpdate",
        call: { ...call, operands },
        hits: { count: lost, index },
        subject: `${variable} ${shape.join()}`,
        explain: () => ({
          ...(variable !== undefined && { variable }),
          share: this.#lost / this.#count,
          message:
            `${percent(this.#lost / this.#count)} of the updates to ${variable === undefined ? "a weight" : `"${variable}"`} ` +
            `are lost in ${dtype}, being below half a unit in its last place: ${show(weight)} should ` +
            `move by ${show(change)}, but the values there are ${show(gap)} apart.`,
          fix,
        }),
      },
      () => this.#isFault,
    );
  }
}
