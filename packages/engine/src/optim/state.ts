// An optimizer's state lives where the variables do: in their graph, or else outside any.
import { recorderOf } from "../core/apply.ts";
import { context, eagerly, withContext } from "../core/context.ts";
import { assume } from "../core/setting.ts";
import type { Tensor } from "../core/tensor.ts";
import type { GraphNode } from "../graph/node.ts";
import { GraphRecorder } from "../graph/recorder.ts";
import { Variable } from "../state/variable.ts";

export type Home = GraphRecorder | undefined;

export function homeOf(variables: readonly Tensor[]): Home {
  return variables.map(recorderOf).find((recorder) => recorder instanceof GraphRecorder);
}

/**
 * A variable that is made once, whatever is being traced, and that no optimizer trains. In a graph
 * it is on the device of `owner`, or else on none until `settle` gives it one.
 */
export function makeState(
  home: Home,
  name: string,
  initial: () => Tensor,
  owner?: Variable,
): Variable {
  const make = (): Variable => new Variable(initial, { name, trainable: false });
  return withContext({ namePrefix: "", tapes: [], autocast: undefined }, () =>
    home === undefined
      ? eagerly(make)
      : home.placing({ deviceFunctions: [], anchor: owner?.op as GraphNode }, () =>
          home.recordAfter([], make),
        ),
  );
}

/** Puts the state that belongs to no one variable beside the first that is trained, a server's if any. */
export function settle(state: readonly Variable[], trained: readonly Variable[]): void {
  const own = trained.filter(recorderOf);
  const owner = own.find(({ device }) => device.startsWith("/job:ps")) ?? own[0];
  if (owner !== undefined)
    for (const { op } of state) (op as GraphNode).anchor ??= owner.op as GraphNode;
}

/** A function that makes an optimizer gets fresh state at each call, so its trace serves only once. */
export function retraceNextCall(): void {
  assume(() => false);
}

export function bareName({ name }: Tensor): string {
  return name.slice(0, -":0".length);
}

/** State that an optimizer keeps once in each graph, and once outside them. */
export class PerHome<State> {
  readonly #make: (home: Home) => State;
  readonly #states = new WeakMap<object, State>();
  #latest: { home: Home } | undefined = undefined;

  constructor(make: (home: Home) => State) {
    this.#make = make;
  }

  in(home: Home): State {
    const state = this.#states.get(home ?? this) ?? this.#make(home);
    this.#states.set(home ?? this, state);
    this.#latest = { home };
    return state;
  }

  /** The state that a user means: that of the graph being built, or else the one used last. */
  get current(): State {
    const { recorder } = context();
    if (!(recorder instanceof GraphRecorder)) return this.in(this.#latest?.home);
    const trainsFromOutside = this.#latest !== undefined && this.#latest.home === undefined;
    return this.in(trainsFromOutside && !this.#states.has(recorder) ? undefined : recorder);
  }
}
