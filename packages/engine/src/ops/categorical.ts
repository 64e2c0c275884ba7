import { checkRank } from "../core/checks.ts";
import { toOperand } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { type LastOptions, readLastOptions } from "../numeric/options.ts";
import { negative, subtract } from "./arithmetic.ts";
import { cast } from "./cast.ts";
import { composite } from "./composite.ts";
import type { DTypeOptions } from "./fill.ts";
import { type SeedOption, uniform } from "./random.ts";
import { argmax } from "./search.ts";
import { expandDims, shape as shapeOf } from "./shape.ts";
import { at } from "./slice.ts";
import { widened } from "./statistics.ts";
import { log } from "./transcendental.ts";

/** For each row of logits, `numSamples` classes drawn from its softmax: int64 by default. */
export function categorical(
  logits: TensorLike,
  numSamples: number | Tensor,
  ...options: LastOptions<DTypeOptions & SeedOption>
): Tensor {
  const { dtype, seed, name } = readLastOptions("categorical", options, ["dtype", "seed", "name"]);
  const scores = toOperand("categorical", logits);
  const rows = scores.staticShape?.[0] ?? null;
  const result = [rows, typeof numSamples === "number" ? numSamples : null];
  return composite("categorical", { operands: [scores], result }, () => {
    checkRank(scores, "the logits", 2);
    const wide = widened(scores);
    const dims = shapeOf(scores);
    // The greatest of the logits plus Gumbel noise. A draw of 0 would rule a class out.
    const unit = uniform([at(dims, 0), numSamples, at(dims, 1)], { minval: 2 ** -24, seed });
    const noisy = subtract(expandDims(wide, 1), cast(log(negative(log(unit))), wide.dtype));
    return argmax(noisy, { axis: -1, outputType: dtype, name: name ?? "categorical" });
  });
}
