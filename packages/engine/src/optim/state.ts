// An optimizer's state lives where the variables do: in their graph, or else outside any.
import { recorderOf } from "../core/apply.ts";
import { context, eagerly, withContext } from "../core/context.ts";
import { assume } from "../core/tracked-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { GraphNode } from "../graph/node.ts";
import { GraphRecorder } from "../graph/recorder.ts";
import { Variable } from "../state/variable.ts";

/** The graph that holds some state, or undefined for state outside any graph. */
export type GraphOrEager = GraphRecorder | undefined;

export function graphOfVariables(variables: readonly Tensor[]): GraphOrEager {
  return variables.map(recorderOf).find((recorder) => recorder instanceof GraphRecorder);
}

/**
 * A variable that is made once, whatever is being traced, and that no optimizer trains. In a graph
 * it is on the device of `owner`, or else on none until `colocateState` gives it one.
 */
export function makeState(
  graph: GraphOrEager,
  name: string,
  initial: () => Tensor,
  owner?: Variable,
): Variable {
  const make = (): Variable => new Variable(initial, { name, trainable: false });
  return withContext({ namePrefix: "", tapes: [], autocast: undefined }, () =>
    graph === undefined
      ? eagerly(make)
      : graph.placing({ deviceFunctions: [], anchor: owner?.op as GraphNode }, () =>
          graph.recordAfter([], make),
        ),
  );
}

/** Puts the state that all variables share on the device of one of them: a parameter server's, if any. */
export function colocateState(state: readonly Variable[], trained: readonly Variable[]): void {
  const own = trained.filter(recorderOf);
  const owner = own.find(({ device }) => device.startsWith("/job:ps")) ?? own[0];
  if (owner !== undefined)
    for (const { op } of state) (op as GraphNode).anchor ??= owner.op as GraphNode;
}

/** A function that makes an optimizer gets fresh state at each call, so its trace serves only once. */
export function retraceNextCall(): void {
  assume(() => false);
}

export function opNameOf({ name }: Tensor): string {
  return name.slice(0, -":0".length);
}

/** State that an optimizer keeps once in each graph, and once outside them. */
export class PerGraph<State> {
  readonly #make: (graph: GraphOrEager) => State;
  readonly #states = new WeakMap<object, State>();
  #latest: { graph: GraphOrEager } | undefined = undefined;

  constructor(make: (graph: GraphOrEager) => State) {
    this.#make = make;
  }

  in(graph: GraphOrEager): State {
    const state = this.#states.get(graph ?? this) ?? this.#make(graph);
    this.#states.set(graph ?? this, state);
    this.#latest = { graph };
    return state;
  }

  /** The state that a user means: that of the graph being built, or else the one used last. */
  get current(): State {
    const { recorder } = context();
    if (!(recorder instanceof GraphRecorder)) return this.in(this.#latest?.graph);
    const trainsFromOutside = this.#latest !== undefined && this.#latest.graph === undefined;
    return this.in(trainsFromOutside && !this.#states.has(recorder) ? undefined : recorder);
  }
}
