// Whole numbers, such as positions and token ids, that a cast makes equal.
import { dtypeInfo } from "../../../numeric/dtype.ts";
import { powerOfTwo } from "../../../numeric/float-format.ts";
import { constOp } from "../../../ops/constant.ts";
import { findElements, type Values } from "../call.ts";
import type { Computation, Detector, DetectorContext } from "../detector.ts";

/** A few whole numbers that are typed in, such as logits, are more likely sizes than ids. */
const FEWEST_MERGED_IN_A_CONSTANT = 8;

/** A cast that was told how to round or to clamp is meant to change values. */
function isPlainConversion({ op, options, call }: Computation): boolean {
  const { phase } = call.origin;
  if (op === constOp) return phase !== "update";
  return (
    op.traits.kind === "convert" && phase === "forward" && !options.rounding && !options.saturate
  );
}

function holdsIntegers({ dtype, elements }: Values): boolean {
  // Beyond this every value of the dtype is whole, so that being whole says nothing.
  const allWholeFrom = 2 * powerOfTwo(dtypeInfo(dtype).format?.mantissaBits ?? 64);
  const isInteger = (x: number): boolean => Number.isInteger(x) && Math.abs(x) < allWholeFrom;
  return Array.prototype.every.call(elements, isInteger);
}

export class MergedIntegerDetector implements Detector {
  readonly #context: DetectorContext;

  constructor(context: DetectorContext) {
    this.#context = context;
  }

  onIntactResult(computation: Computation): void {
    if (!isPlainConversion(computation)) return;
    const { op, call, format, deviation, value } = computation;
    const { log, alreadyReported } = this.#context;
    const limit = powerOfTwo(format.mantissaBits + 1);
    const { peak } = deviation;
    if (peak <= limit || alreadyReported.has(value) || !holdsIntegers(call.operands[0])) return;

    const given = call.operands[0].elements;
    const firstSources = new Map<number, number>();
    const collisions = findElements(call, (rounded, i) => {
      if (!firstSources.has(rounded)) firstSources.set(rounded, given[i]);
      return firstSources.get(rounded) !== given[i];
    });
    if (collisions.count < (op === constOp ? FEWEST_MERGED_IN_A_CONSTANT : 1)) return;
    const merged = call.result.elements[collisions.example];
    const pair = [given[collisions.example], firstSources.get(merged)!].sort((a, b) => a - b);
    const faulty = findElements(call, (rounded, i) => rounded !== given[i]);
    log.report({ type: "mergedIntegers", call, faulty, pair, merged, peak, limit });
  }
}
