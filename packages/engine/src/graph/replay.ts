import { apply } from "../core/apply.ts";
import { isObserving, replayNotes } from "../core/observer.ts";
import type { Application } from "../core/op.ts";
import type { Operation } from "../core/operation.ts";
import { withOrigin } from "../core/origin.ts";
import type { Tensor } from "../core/tensor.ts";
import type { DType } from "../numeric/dtype.ts";
import { InvalidArgumentError } from "../numeric/errors.ts";
import { constOp } from "../ops/constant.ts";
import { placeholderOp, variableHandleOp } from "./graph-ops.ts";
import { neededBy } from "./node.ts";
import { placeholderWithDefaultOp } from "./placeholder.ts";

/** TensorFlow's runtime has names of its own for three dtypes. */
const RUNTIME_NAMES: Partial<Record<DType, string>> = {
  float16: "half",
  float32: "float",
  float64: "double",
};

function unfed({ op, dtype, staticShape }: Tensor): Error {
  const shape = staticShape && ` and shape [${staticShape.map((size) => size ?? "?").join(",")}]`;
  return new InvalidArgumentError(
    `You must feed a value for placeholder tensor '${op.name}' with dtype ${RUNTIME_NAMES[dtype] ?? dtype}` +
      `${shape ?? ""}. Pass it to session.run as { feedDict: [[placeholder, value]] }.`,
  );
}

/**
 * Applies again, each once, the operations that the targets need, now on real or traced values.
 * Returns the value of each of the graph's tensors that was reached.
 */
export function replay(
  targets: readonly Operation[],
  feeds: ReadonlyMap<Tensor, Tensor>,
  variableFor: (handle: Tensor) => Tensor,
): Map<Tensor, Tensor> {
  const values = new Map(feeds);
  const evaluate = ({ op, attrs, output }: Application, inputs: Tensor[]): Tensor => {
    if (op === placeholderOp) throw unfed(output);
    if (op === variableHandleOp) return variableFor(output);
    if (op === constOp) return (attrs as { value: Tensor }).value;
    if (op === placeholderWithDefaultOp) return inputs[0];
    return apply(op, inputs, attrs, output.op.name);
  };
  for (const { application, inputs } of neededBy(targets, (tensor) => feeds.has(tensor))) {
    if (application === undefined || feeds.has(application.output)) continue;
    const { op, output, origin } = application;
    const operands = inputs.map((input) => values.get(input)!);
    withOrigin(origin, () => {
      const value = evaluate(application, operands);
      values.set(output, value);
      if (!isObserving()) return;
      if (op === constOp) replayNotes(value, value, values);
      replayNotes(output, value, values);
    });
  }
  return values;
}
