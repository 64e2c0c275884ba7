// What to change, in words and as data.
import type * as faults from "../../faults.ts";
import { type Diagnosis, losesDigits } from "../../faults.ts";
import { type Advice, distinctLines, wideningLines } from "../widening.ts";
import { domainFix, integerOverflow, overflow, underflow } from "./range.ts";
import {
  absorption,
  cancellation,
  driftingSum,
  flatValues,
  lostDelta,
  lostDigits,
  mergedIntegers,
  roundedToOne,
  saturatedGradient,
  saturatedScores,
  stalledAccumulator,
} from "./digits.ts";
import { poorScale } from "./scales.ts";
import { faultySlot, gradientUnderflow, lostUpdate, roundedHyperparameter } from "./training.ts";

const ADVICE: faults.ForEachFault<Advice> = {
  overflow,
  integerOverflow,
  underflow,
  outOfDomain: (fault) => ({ fix: domainFix(fault) }),
  roundedToOne,
  saturatedScores,
  saturatedGradient,
  flatValues,
  cancellation,
  driftingSum,
  magnifiedRounding: lostDigits,
  changedDecision: lostDigits,
  faultySlot,
  poorScale,
  stalledSum: absorption,
  absorbedAddend: absorption,
  lostDelta,
  stalledAccumulator,
  mergedIntegers,
  gradientUnderflow,
  lostUpdate,
  roundedHyperparameter,
};

export function adviceFor(diagnosis: Diagnosis): Advice {
  const { fault, others, path } = diagnosis;
  const adviceOn = (each: faults.Fault): Advice => ADVICE[each.type](each as never, diagnosis);
  // These name more lines than their own.
  const alike = losesDigits(fault) ? others.filter(losesDigits) : [];
  const all = [fault, ...alike].map(adviceOn);
  // The differences of one formula take the dtype that the worst of them needs.
  const widest = all[0].remedy && all.find((each) => each.remedy?.dtype === "float64");
  const { fix, remedy } = widest ?? all[0];
  if (remedy?.lines === undefined && !(remedy?.variables && path.length > 0))
    return { fix, remedy };
  const { lines = [] } = wideningLines(remedy.dtype!, [
    ...others.map(({ call }) => call.origin),
    ...path,
  ]);
  const own = all.flatMap((each) => each.remedy?.lines ?? []);
  return { fix, remedy: { ...remedy, lines: distinctLines([...own, ...lines]) } };
}
