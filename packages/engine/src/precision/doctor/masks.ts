// A mask is meant to swamp what it is added to, and a row that is wholly masked means nothing.
import { isOp } from "../../core/op.ts";
import { logSoftmax, softmax } from "../../ops/activations.ts";
import { type Call, peakOf, type Values } from "./call.ts";
import type { Computation } from "./detector.ts";

/** The usual -1e4, as bfloat16 holds it. */
export const WEAKEST_MASK: number = -9984;
/** What a mask leaves open is at least this many times smaller than the mask. */
const GAP = 16;

function isMask({ elements }: Values): boolean {
  const isOpenOrMasked = (x: number): boolean => x === 0 || x <= WEAKEST_MASK;
  return peakOf(elements) > 0 && Array.prototype.every.call(elements, isOpenOrMasked);
}

/** Whether they are a mask's one value, or ordinary values of which some are masked. */
export function holdsMask({ elements }: Values): boolean {
  let masked = 0;
  for (let i = 0; i < elements.length; i++) {
    if (elements[i] <= WEAKEST_MASK) masked++;
    else if (GAP * Math.abs(elements[i]) > -WEAKEST_MASK) return false;
  }
  return masked > 0 && (masked < elements.length || masked === 1);
}

/** Whether most of the call's rounding error is in a mask, or in what a mask has swamped. */
export function roundsMask({ op, operands, result }: Call): boolean {
  return holdsMask(result) || (op?.traits.addendSign === 1 && operands.some(isMask));
}

/** Whether the op is a softmax whose error lies mostly in the scores that no mask covers. */
export function errsOutsideMask({ op, call, shadow, deviation }: Computation): boolean {
  if (!isOp(op, softmax, logSoftmax)) return false;
  const scores = call.operands[0].elements;
  let squares = 0;
  for (let i = 0; i < shadow.length; i++)
    if (GAP * scores[i] > WEAKEST_MASK) squares += (call.result.elements[i] - shadow[i]) ** 2;
  return 2 * squares > deviation.errorSquares;
}
