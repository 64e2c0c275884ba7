import { apply } from "../core/apply.ts";
import { eagerly } from "../core/context.ts";
import type { Operation } from "../core/operation.ts";
import { type Recorder, type Source, VariableStorage } from "../core/source.ts";
import type { Tensor } from "../core/tensor.ts";
import { assignOp } from "./variable-ops.ts";

/** Where a new variable lives: in storage of its own, or in a graph, which gives it one per session. */
export interface VariableHost {
  /** A unique name where names must be, and the source for a variable that starts as `initial`. */
  declare(initial: Tensor, name: string): { name: string; source: Source };
  /** Gives the variable its first value, or returns the operation that will. */
  initialize(variable: Tensor, initial: Tensor): Operation | undefined;
}

export function assignNow(variable: Tensor, value: Tensor): void {
  eagerly(() => apply(assignOp, [variable, value], undefined));
}

export const eagerHost: VariableHost = {
  declare: (_initial, name) => ({ name, source: new VariableStorage(name) }),
  initialize(variable, initial) {
    assignNow(variable, initial);
    return undefined;
  },
};

/** Traces and graphs are hosts too. They lie in higher layers, so the link is made here. */
export function hostOf(recorder: Recorder | undefined): VariableHost {
  return (recorder as (Recorder & VariableHost) | undefined) ?? eagerHost;
}
