import { checkKind, checkRank, FLOATS } from "../core/checks.ts";
import { toIndexTensor, toOperand, toOperands } from "../core/convert.ts";
import type { ShapeLike } from "../core/methods.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  type LastOptions,
  type NameOption,
  readLastOptions,
  readName,
} from "../numeric/options.ts";
import { isFullyKnown } from "../numeric/shape.ts";
import { add, divide, subtract } from "./arithmetic.ts";
import { cast } from "./cast.ts";
import { composite } from "./composite.ts";
import { gather } from "./gather.ts";
import { greaterEqual, where } from "./logic.ts";
import { type SeedOption, uniform } from "./random.ts";
import { shape as shapeOf } from "./shape.ts";

/** x plus a vector along its last axis. */
export function biasAdd(
  x: TensorLike,
  bias: TensorLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const [value, vector] = toOperands("biasAdd", [x, bias]);
  return composite("biasAdd", { operands: [value, vector] }, () => {
    checkRank(vector, "the bias", 1);
    return add(value, vector, { name: readName("biasAdd", options) ?? "BiasAdd" });
  });
}

/** The rows of `params` at `ids`. On a variable its gradient is sparse. */
export function embeddingLookup(
  params: TensorLike,
  ids: TensorLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const label = "embeddingLookup";
  const name = readName(label, options);
  const table = toOperand(label, params);
  const rows = toIndexTensor(label, ids);
  return composite(label, { operands: [table, rows] }, () => gather(table, rows, { name }));
}

export interface DropoutOptions extends NameOption, SeedOption {
  /** The shape of the mask, which is broadcast over x. */
  noiseShape?: ShapeLike;
}

/** Zeroes each element with probability `rate`, and scales the rest by 1 / (1 − rate). */
export function dropout(
  x: TensorLike,
  rate: number | Tensor,
  ...options: LastOptions<DropoutOptions>
): Tensor {
  const {
    noiseShape,
    seed,
    name = "dropout",
  } = readLastOptions("dropout", options, ["noiseShape", "seed", "name"]);
  const operand = toOperand("dropout", x).snapshot();
  if (!(rate instanceof Tensor) && !(typeof rate === "number" && rate >= 0 && rate < 1)) {
    throw new ValueError(
      `dropout: rate must be from 0 up to, but not including, 1. It is ${describe(rate)}.`,
    );
  }
  return composite("dropout", { operands: [operand] }, () => {
    const { dtype, staticShape } = operand;
    checkKind(dtype, FLOATS);
    const noise = uniform(
      noiseShape ?? (isFullyKnown(staticShape) ? staticShape : shapeOf(operand)),
      { seed },
    );
    const isKept = greaterEqual(noise, rate instanceof Tensor ? cast(rate, "float32") : rate);
    const share = rate instanceof Tensor ? cast(subtract(1, rate), dtype) : 1 - rate;
    return where(isKept, divide(operand, share), 0, { name });
  });
}
