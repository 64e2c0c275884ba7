// Addends that vanish. One small term lost beside a large one is ordinary rounding: the fault is a
// total that has stopped growing.
import { type DType, finfo } from "../../numeric/dtype.ts";
import { unitInLastPlace } from "../../numeric/float-format.ts";
import type { Floats } from "../shadow.ts";
import { type Call, findHits, type Hits, massOf, spreadTo } from "./call.ts";
import type { Casebook, Suspicion } from "./casebook.ts";
import type { Examination, History, RunningSum } from "./history.ts";
import { example, finerThan, howMany, nameOf, show } from "./wording.ts";

/** For each op that adds its second operand to its first, the sign that it gives it. */
export const ADDING: Partial<Record<string, number>> = {
  AddV2: 1,
  Sub: -1,
  AssignAddVariableOp: 1,
  AssignSubVariableOp: -1,
};

/** An addend below this is taken for a guard against zero, which is meant to vanish. */
const LARGEST_GUARD = 0.01;

export interface Addition {
  readonly total: ArrayLike<number>;
  readonly addend: ArrayLike<number>;
  readonly sign: number;
  readonly totalHistory: History;
  readonly addendHistory: History;
}

/** Tells the total from the addend: a gradient is the addend, and otherwise the smaller operand. */
export function additionOf({ call, inputs }: Examination): Addition {
  const [a, b] = call.operands.map((operand) => spreadTo(operand, call.result.shape)!);
  const isByRole = inputs[0].isGradient !== inputs[1].isGradient;
  const isSwapped =
    call.type === "AddV2" && (isByRole ? inputs[0].isGradient : massOf(b) > massOf(a));
  const [totalHistory, addendHistory] = isSwapped ? inputs.toReversed() : inputs;
  const [total, addend] = isSwapped ? [b, a] : [a, b];
  return { total, addend, sign: ADDING[call.type]!, totalHistory, addendHistory };
}

function absorption(call: Call, hits: Hits, lead: string): Suspicion {
  const { dtype, elements } = call.result;
  const [total, wide] = [elements[hits.index], finerThan(dtype)];
  const gap = 2 ** Math.floor(Math.log2(Math.abs(total))) * finfo(dtype).eps;
  return {
    kind: "absorption",
    call,
    hits,
    explain: (operands) => ({
      message:
        `${lead} ${show(total)} in ${dtype}${howMany(call, hits)}: ${example(call, operands)} changes ` +
        `nothing, as the values there are ${show(gap)} apart and the addend is at most half of that.`,
      fix: `Keep the total in ${wide} and cast each term to it, or add all the terms with one tf.reduceSum, which accumulates in at least float32.`,
    }),
  };
}

/** Kahan's summation takes an operand back off a sum, and compares what is left with the other. */
function isCompensation({ inputs, history }: Examination): boolean {
  for (const [x, other] of [inputs, inputs.toReversed()]) {
    if (!x.terms?.includes(other.id)) continue;
    if (x.terms.length === 2) {
      history.terms = [x.terms[1 - x.terms.indexOf(other.id)]];
      history.sum = x.sum;
    } else if (x.sum !== undefined) {
      x.sum.isCompensated = true;
      x.acquit?.();
      history.acquit?.();
    }
    return true;
  }
  return false;
}

/** Follows a total through one addition. */
export function checkAddition(examination: Examination, addition: Addition, cases: Casebook): void {
  const { call, inputs, history, format } = examination;
  const { total, addend, sign, totalHistory, addendHistory } = addition;
  if (isCompensation(examination)) return;
  const sum: RunningSum = totalHistory.sum ?? {
    isCompensated: false,
    hasStalled: false,
    hasMoved: false,
    missing: 0,
    vainAdditions: 0,
  };
  Object.assign(history, { sum, terms: inputs.map(({ id }) => id) });
  if (sum.hasStalled || addendHistory.isGradient || addendHistory.isExcused) return;

  const { elements } = call.result;
  let [added, lost, mass, missing] = [0, 0, 0, 0];
  for (let i = 0; i < elements.length; i++) {
    const value = elements[i];
    if (addend[i] === 0 || !Number.isFinite(value)) continue;
    added++;
    if (value === total[i]) lost++;
    mass += Math.abs(value);
    missing += Math.sign(value) * (sign * addend[i] - (value - total[i]));
  }
  if (lost < added / 2) Object.assign(sum, { hasMoved: true, missing: 0, vainAdditions: 0 });
  if (lost === 0 || lost < added / 2 || history.isRuined) return;
  sum.missing += missing;

  const isLost = (i: number): boolean => addend[i] !== 0 && elements[i] === total[i];
  // A variable that never moved, or that is stepped down, has lost updates instead.
  const isSum = totalHistory.bases.length === 0 || (sum.hasMoved && sign > 0);
  const isShort = Math.abs(sum.missing) >= unitInLastPlace(format, 1) * mass;
  if (++sum.vainAdditions >= 2 && isShort && isSum) {
    sum.hasStalled = true;
    const stall = absorption(call, findHits(elements.length, isLost), "A running sum stalls at");
    cases.defer(stall, () => !sum.isCompensated);
  } else if (totalHistory.isData && addendHistory.isData && !history.readsVariable) {
    // A mask is negative, and is meant to swamp what it is added to.
    const isPlain = (i: number): boolean => total[i] > 0 && Math.abs(addend[i]) >= LARGEST_GUARD;
    const hits = findHits(elements.length, (i) => isLost(i) && isPlain(i));
    if (hits.count < 0.9 * added) return;
    cases.defer(absorption(call, hits, "An addend vanishes beside"), () => !sum.isCompensated);
  }
}

/** Evaluates the op in float64 with each float operand's elements replaced. */
export type Probe = (replace: (x: number) => number) => Floats;

/** For an op that rounds its running total to `accumulator` after each of its terms. */
export function checkAccumulation(
  examination: Examination,
  accumulator: DType,
  probe: Probe,
  cases: Casebook,
): void {
  const { call, format, history } = examination;
  if (history.isRuined) return;
  const [{ elements }, exact] = [call.result, examination.exact()];
  const eps = Math.max(finfo(accumulator).eps, unitInLastPlace(format, 1));
  const shortfall = (i: number): number => 1 - elements[i] / exact[i];
  if (findHits(elements.length, (i) => shortfall(i) >= 1.5 * eps).count === 0) return;

  const [masses, terms] = [probe(Math.abs), probe((x) => Number(x !== 0))];
  const perMean = call.type === "Mean" ? call.operands[0].elements.length / elements.length : 1;
  const hits = findHits(elements.length, (i) => {
    // Terms of both signs leave a small total, beside which ordinary rounding looks large.
    if (!(Math.abs(exact[i]) >= masses[i] / 2)) return false;
    const isLong = terms[i] * perMean * finfo(accumulator).eps >= 2;
    return shortfall(i) >= (isLong ? 1.5 * eps : Math.max(8 * eps, 0.05));
  });
  if (hits.count === 0) return;
  const wide = finerThan(accumulator);
  const [got, wanted] = [elements[hits.index], exact[hits.index]];
  cases.confirm({
    kind: "absorption",
    call,
    hits,
    explain: () => ({
      message:
        `${nameOf(call)} stalls${howMany(call, hits)}: it gives ${show(got)} for ${show(wanted)}, as its ` +
        `running total is ${accumulator}, and a term below half of its last place adds nothing.`,
      fix: call.type.includes("Scatter")
        ? `Keep the variable in ${wide}, or add up the rows first with tf.unsortedSegmentSum.`
        : `Pass { accumulate: "${wide}" }, or leave the option out.`,
    }),
  });
  history.isRuined = true;
}
