// Whole numbers, such as positions and token ids, that a cast makes equal.
import { dtypeInfo } from "../../numeric/dtype.ts";
import { powerOfTwo } from "../../numeric/float-format.ts";
import { findHits } from "./call.ts";
import type { Casebook } from "./casebook.ts";
import type { Examination } from "./history.ts";
import { howMany, show } from "./wording.ts";

/** A few whole numbers that are typed in, such as logits, are more likely sizes than names. */
const FEWEST_IN_A_CONSTANT = 8;

export function checkMerging(
  { call, format, survey, history }: Examination,
  cases: Casebook,
): void {
  const [{ elements: given, dtype: from }] = call.operands;
  const { elements, dtype } = call.result;
  const limit = powerOfTwo(format.mantissaBits + 1);
  if (survey.peak <= limit || history.isRuined || history.fault !== undefined) return;
  // Beyond this every value of the source is whole, so that being whole says nothing.
  const wholeFrom = powerOfTwo(dtypeInfo(from).format?.mantissaBits ?? 64);
  const isCount = (x: number): boolean => Number.isInteger(x) && Math.abs(x) < 2 * wholeFrom;
  if (!Array.prototype.every.call(given, isCount)) return;

  const firsts = new Map<number, number>();
  const clashes = findHits(given.length, (i) => {
    if (!firsts.has(elements[i])) firsts.set(elements[i], given[i]);
    return firsts.get(elements[i]) !== given[i];
  });
  if (clashes.count < (call.type === "Const" ? FEWEST_IN_A_CONSTANT : 1)) return;
  const hits = findHits(given.length, (i) => given[i] !== elements[i]);
  const merged = elements[clashes.index];
  const pair = [given[clashes.index], firsts.get(merged)!]
    .sort((a, b) => a - b)
    .map((x) => show(x));
  const keep = survey.peak <= 2 ** 24 ? "int32 or float32" : "int64 or float64";
  cases.confirm({
    kind: "absorption",
    call,
    hits,
    explain: () => ({
      message:
        `${call.op} changes whole numbers${howMany(call, hits)}, and merges some: ${pair.join(" and ")} both ` +
        `become ${show(merged)}, as ${dtype} holds every whole number only up to ${limit}.`,
      fix: `Keep positions, ids and counts in ${keep}, and cast to ${dtype} only what is computed from them.`,
    }),
  });
}
