import {
  IndexedSlices,
  train,
  unsortedSegmentSum,
  type Tensor,
  type Variable,
} from "@halfstep/engine";
import { isFloat, type Observation, type Observer, withObserver } from "@halfstep/engine/host";

export type ObservedLayers = Record<
  string,
  Record<"weights" | "activations" | "gradients", Tensor[]>
>;

type Gradient = Tensor | IndexedSlices;

/** The kinds of op whose result still counts as a weight. */
const KEEPS_WEIGHT = new Set(["identity", "layout", "convert"]);

/** Finds the first op that computes something from each variable. */
class FirstUses implements Observer {
  readonly readsElements = false;
  /** The storage of the variable whose value each tensor holds. */
  readonly #weights = new Map<Tensor, object>();
  /** By the variable's storage, in the order of the uses. */
  readonly #results = new Map<object, Tensor>();

  observe(observation: Observation): void {
    if (observation.kind !== "op" || !isFloat(observation.output.dtype)) return;
    const { op, inputs, output, variable } = observation;
    for (const weight of [variable, ...inputs.map((input) => this.#weights.get(input))]) {
      if (weight === undefined) continue;
      if (KEEPS_WEIGHT.has(op.traits.kind)) this.#weights.set(output, weight);
      else if (!this.#results.has(weight)) this.#results.set(weight, output);
    }
  }

  /** What came of applying the last of these variables to be used. */
  lastResultOf(variables: readonly Variable[]): Tensor | undefined {
    const sources = new Set<object>(variables.map(({ source }) => source));
    return [...this.#results].findLast(([weight]) => sources.has(weight))?.[1];
  }
}

function toDense(gradient: Gradient, variable: Variable): Tensor {
  return gradient instanceof IndexedSlices
    ? unsortedSegmentSum(gradient.values, gradient.indices, variable.shape[0])
    : gradient;
}

/**
 * Runs a loss forwards and backwards, and changes no variable. A layer is the variables of one name
 * scope, or one with no scope, and its activations are what comes of applying the last of them.
 */
export function observe(loss: () => Tensor): ObservedLayers {
  const uses = new FirstUses();
  const pairs = new train.GradientDescentOptimizer(1).computeGradients<Gradient | null>(() =>
    withObserver(uses, loss),
  );

  const layers = new Map<string, { weights: Variable[]; gradients: Tensor[] }>();
  for (const [gradient, variable] of pairs) {
    if (gradient === null) continue;
    const name = variable.name.replace(/:0$/, "");
    const scope = name.replace(/\/[^/]*$/, "");
    // Variables that were given no name all have the same one.
    const key = scope === name && layers.has(name) ? `${name} ${layers.size + 1}` : scope;
    const layer = layers.get(key) ?? { weights: [], gradients: [] };
    layers.set(key, layer);
    layer.weights.push(variable);
    layer.gradients.push(toDense(gradient, variable));
  }
  return Object.fromEntries(
    Array.from(layers, ([name, { weights, gradients }]) => {
      const result = uses.lastResultOf(weights);
      return [name, { weights, activations: result ? [result] : [], gradients }];
    }),
  );
}
