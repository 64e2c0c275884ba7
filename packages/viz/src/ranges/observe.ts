import {
  IndexedSlices,
  train,
  unsortedSegmentSum,
  type Tensor,
  type Variable,
} from "@halfstep/engine";
import { context, isFloat, type Listener, withContext } from "@halfstep/engine/host";

export type ObservedLayers = Record<
  string,
  Record<"weights" | "activations" | "gradients", Tensor[]>
>;

/** Ops that leave weights weights. */
const CARRIERS = new Set(["ReadVariableOp", "Cast", "Identity", "Reshape", "Transpose"]);

/**
 * Runs a loss forwards and backwards, and changes no variable. A layer is the variables of one name
 * scope, or one with no scope, and its activations are what comes of applying the last of them.
 */
export function observe(loss: () => Tensor): ObservedLayers {
  const carried = new Map<Tensor, Tensor>();
  const uses = new Map<Tensor, { order: number; output: Tensor }>();
  let order = 0;
  const listener: Listener = ({ op, inputs, output }) => {
    for (const input of inputs) {
      const variable = input.isVariable ? input : carried.get(input);
      if (variable === undefined || !isFloat(output.dtype)) continue;
      if (CARRIERS.has(op.type)) carried.set(output, variable);
      else if (!uses.has(variable)) uses.set(variable, { order: order++, output });
    }
  };
  const watched = (): Tensor =>
    withContext({ listeners: [...context().listeners, listener] }, loss);
  const pairs = new train.GradientDescentOptimizer(1).computeGradients<
    Tensor | IndexedSlices | null
  >(watched);

  const groups = new Map<string, [Tensor, Variable][]>();
  for (const [gradient, variable] of pairs) {
    if (gradient === null) continue;
    const name = variable.name.replace(/:0$/, "");
    const scope = name.replace(/\/[^/]*$/, "");
    // Variables that were given no name all have the same one.
    const key = scope === name && groups.has(name) ? `${name} ${groups.size + 1}` : scope;
    const dense =
      gradient instanceof IndexedSlices
        ? unsortedSegmentSum(gradient.values, gradient.indices, variable.shape[0])
        : gradient;
    groups.set(key, [...(groups.get(key) ?? []), [dense, variable]]);
  }
  return Object.fromEntries(
    Array.from(groups, ([name, members]) => {
      const found = members.flatMap(([, variable]) => uses.get(variable) ?? []);
      const activations = found
        .sort((a, b) => a.order - b.order)
        .slice(-1)
        .map(({ output }) => output);
      const [gradients, weights] = [0, 1].map((side) => members.map((pair) => pair[side]));
      return [name, { weights, activations, gradients }];
    }),
  );
}
