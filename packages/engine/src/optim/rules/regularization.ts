// What the rules with L1 and L2 penalties share.
import type { Tensor } from "../../core/tensor.ts";
import { abs, add, sign } from "../../ops/arithmetic.ts";
import { less, where } from "../../ops/logic.ts";
import type { OptimizerOptions } from "../options.ts";
import type { Finish, Hyperparameter, Tensors } from "../rule.ts";

type Strength = "l1RegularizationStrength" | "l2RegularizationStrength";

export interface RegularizationOptions extends OptimizerOptions {
  /** Pulls small weights to exactly 0. 0 by default. */
  l1RegularizationStrength?: Hyperparameter;
  /** Shrinks every weight. 0 by default. */
  l2RegularizationStrength?: Hyperparameter;
}

export const STRENGTHS: Record<Strength, number> = {
  l1RegularizationStrength: 0,
  l2RegularizationStrength: 0,
};

export const STRENGTH_LIMITS: Record<Strength, "at least 0"> = {
  l1RegularizationStrength: "at least 0",
  l2RegularizationStrength: "at least 0",
};

/** How far |x| is above the threshold, or 0. */
export function excessOver(x: Tensor, threshold: Tensor): Tensor {
  const excess = abs(x).sub(threshold);
  return where(less(excess, 0), 0, excess);
}

/** A gradient step, and then the penalties' proximal operator. */
export function proximalStep(
  inputs: Tensors<"grad" | Strength>,
  rate: Tensor,
  given: Readonly<Record<Strength, Hyperparameter>>,
): Finish {
  const update = inputs.grad.mul(rate);
  const threshold =
    given.l1RegularizationStrength !== 0 && rate.mul(inputs.l1RegularizationStrength);
  const decay = inputs.l2RegularizationStrength.mul(rate);
  return (weight, widen) => {
    const moved = weight.sub(widen(update));
    const shrunk = threshold ? sign(moved).mul(excessOver(moved, widen(threshold))) : moved;
    return shrunk.div(add(1, widen(decay)));
  };
}
