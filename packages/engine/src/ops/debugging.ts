import { apply } from "../core/apply.ts";
import { checkKind, FLOATS } from "../core/checks.ts";
import { findTensor, toOperand } from "../core/convert.ts";
import { defineOp, type Op } from "../core/op.ts";
import { formatElements } from "../core/print.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { identityTraits } from "../core/traits.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import { InvalidArgumentError } from "../numeric/errors.ts";
import { type LastOptions, type NameOption, readName, readOptions } from "../numeric/options.ts";
import { sameAsFirst } from "./broadcast.ts";

const checkNumericsOp: Op<{ message: string }> = defineOp({
  type: "CheckNumerics",
  traits: identityTraits(),
  exact: true,
  infer: ([x]) => ({ dtype: checkKind(x.dtype, FLOATS), shape: x.staticShape }),
  lower(b, [x], { attrs: { message }, dtype }) {
    b.effect([x], (elements) => {
      let nans = 0;
      let infinities = 0;
      for (const element of elements) {
        if (Number.isNaN(element)) nans++;
        else if (!Number.isFinite(element)) infinities++;
      }
      if (nans + infinities === 0) return;
      const found = nans > 0 && infinities > 0 ? "Inf and NaN" : nans > 0 ? "NaN" : "Inf";
      throw new InvalidArgumentError(
        `checkNumerics: ${message} : Tensor had ${found} values, in ${nans + infinities} of its ` +
          `${elements.length} ${dtype} elements. tf.precision.diagnose finds the op that they came from.`,
      );
    });
    return x;
  },
  gradient: (dy, { attrs }) => [checkNumerics(dy, `the gradient of ${attrs.message}`)],
});

/** x itself, or an `InvalidArgumentError` with the message if x or its gradient holds NaN or infinity. */
export function checkNumerics(
  x: TensorLike,
  message: string = "",
  ...options: LastOptions<NameOption>
): Tensor {
  if (typeof message !== "string") {
    throw new TypeError(
      `checkNumerics: the message must be a string, but it is ${describe(message)}.`,
    );
  }
  return apply(
    checkNumericsOp,
    [toOperand("checkNumerics", x)],
    { message },
    readName("checkNumerics", options),
  );
}

/** In `parts`, null stands for the next input. */
export const printOp: Op<{ parts: readonly (string | null)[]; sep: string }> = defineOp({
  type: "Print",
  traits: identityTraits(),
  exact: true,
  infer: sameAsFirst,
  lower(b, inputs, { attrs: { parts, sep }, inputDtypes }) {
    b.effect(inputs, (...arrays) => {
      const texts = arrays
        .map((elements, i) => formatElements(inputDtypes[i], elements, inputs[i].shape))
        .values();
      console.log("%s", parts.map((part) => part ?? texts.next().value).join(sep));
    });
    return inputs[0];
  },
  gradient: (dy) => [dy],
});

export interface PrintOptions extends NameOption {
  /** What goes between the items. A space by default. */
  sep?: string;
}

/**
 * Logs tensors and text each time it runs, under `jit` and in a session too. It yields its first
 * tensor: in a graph, use or fetch that, or it will not run.
 */
export function print(...items: (TensorLike | PrintOptions)[]): Tensor {
  const options = isPlainObject(items.at(-1)) ? (items.pop() as PrintOptions) : undefined;
  const { sep = " ", name } = readOptions("print", options, ["sep", "name"]);
  const flat = items.flatMap((item) =>
    Array.isArray(item) && findTensor(item) ? (item as TensorLike[]) : [item as TensorLike],
  );
  const shown = flat.map((item) =>
    typeof item === "object" ? toOperand("print", item) : String(item),
  );
  const tensors = shown.filter((item) => item instanceof Tensor);
  const parts = shown.map((item) => (typeof item === "string" ? item : null));
  return apply(
    printOp,
    tensors.length > 0 ? tensors : [toOperand("print", 0)],
    { parts, sep },
    name,
  );
}
