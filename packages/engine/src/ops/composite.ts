import { labelled, recorderFor } from "../core/apply.ts";
import type { Tensor } from "../core/tensor.ts";
import { asPartOf, enclosingCall } from "../core/user-call.ts";
import { checkAxisCount, isTooLarge, resultTooLarge } from "../numeric/limits.ts";
import { isFullyKnown, type StaticShape } from "../numeric/shape.ts";

export interface Composite {
  readonly operands?: readonly Tensor[];
  /** With it, a result that no dtype could hold is refused before any work is done. */
  readonly result?: StaticShape;
}

/** Runs an op that is made of other ops. Their errors get its name and its operands' shapes. */
export function composite<T>(
  label: string,
  { operands = [], result }: Composite,
  callback: () => T,
): T {
  const outer = enclosingCall();
  if (outer !== undefined && !outer.isGradient) return callback();
  const call = { label, operands: operands.map(({ staticShape }) => staticShape), result };
  return labelled(label, () => {
    checkAxisCount(result?.length ?? 0);
    if (result !== undefined && isFullyKnown(result) && isTooLarge("f32", result)) {
      // A graph may hold what is never run, as long as int32 can count along each axis.
      const isGraph = recorderFor(operands)?.kind === "graph";
      if (!isGraph || Math.max(...result) >= 2 ** 31) throw resultTooLarge(call, "f32", result);
    }
    return asPartOf(outer ?? call, callback);
  });
}
