import { apply } from "../core/apply.ts";
import { toTensor } from "../core/convert.ts";
import { isObserving, replayAnnotations } from "../core/observer.ts";
import type { Application } from "../core/op.ts";
import type { Operation } from "../core/operation.ts";
import { withOrigin } from "../core/origin.ts";
import { assume } from "../core/tracked-value.ts";
import { VariableStorage } from "../core/source.ts";
import type { Tensor } from "../core/tensor.ts";
import { asPartOf } from "../core/user-call.ts";
import { InvalidArgumentError } from "../numeric/errors.ts";
import { constOp } from "../ops/constant.ts";
import { deferredOp, runDeferred } from "./def/read-node.ts";
import { runtimeName } from "./def/types.ts";
import { isInitializedOp, placeholderOp, variableHandleOp } from "./graph-ops.ts";
import { neededBy } from "./node.ts";
import { placeholderWithDefaultOp } from "./placeholder.ts";

export function unfed({ op, dtype, staticShape }: Tensor): Error {
  const shape = staticShape && ` and shape [${staticShape.map((size) => size ?? "?").join(",")}]`;
  return new InvalidArgumentError(
    `You must feed a value for placeholder tensor '${op.name}' with dtype ${runtimeName(dtype) ?? dtype}` +
      `${shape ?? ""}. Pass it to session.run as { feedDict: [[placeholder, value]] }.`,
  );
}

function isInitialized({ source }: Tensor): boolean {
  const isSet = (): boolean => !(source instanceof VariableStorage) || source.isInitialized;
  const wasSet = isSet();
  assume(() => isSet() === wasSet);
  return wasSet;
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
  const assigned = new Set<Tensor>();
  const evaluate = ({ op, attrs, output, partOf }: Application, inputs: Tensor[]): Tensor => {
    if (op === placeholderOp) throw unfed(output);
    if (op === variableHandleOp) return variableFor(output);
    if (op === constOp) return (attrs as { value: Tensor }).value;
    if (op === placeholderWithDefaultOp) return inputs[0];
    if (op === isInitializedOp)
      return toTensor(assigned.has(inputs[0]) || isInitialized(inputs[0]));
    if (op === deferredOp) return runDeferred(attrs as never, inputs);
    return asPartOf(partOf, () => apply(op, inputs, attrs, output.op.name));
  };
  for (const { application, inputs, outputs } of neededBy(targets, (tensor) => feeds.has(tensor))) {
    const operands = inputs.map((input) => values.get(input)!);
    if (application === undefined) {
      outputs.forEach((output, port) => values.set(output, feeds.get(output) ?? operands[port]));
      continue;
    }
    const { op, output, origin } = application;
    if (feeds.has(output)) continue;
    if (op.variable === "replace") assigned.add(operands[0]);
    withOrigin(origin, () => {
      const value = evaluate(application, operands);
      values.set(output, value);
      if (!isObserving()) return;
      if (op === constOp) replayAnnotations(value, value, values);
      replayAnnotations(output, value, values);
    });
  }
  return values;
}
