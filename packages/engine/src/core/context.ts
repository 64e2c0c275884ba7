import type { Application, Op } from "./op.ts";
import type { Recorder } from "./source.ts";
import type { Tensor } from "./tensor.ts";

/** Sees each op as it is applied, whether it runs or is recorded in a trace or a graph. */
export interface ActiveTape {
  /** False for one that only checks the ops, as a custom gradient's does. */
  readonly takesGradient: boolean;
  record(application: Application): void;
}

/** Chooses the dtypes in which ops run. */
export interface Autocast {
  /** Equal for two that choose alike. It is part of a compiled function's signature. */
  readonly key: string;
  /** Applies the op to operands of the chosen dtypes. It is called with autocast off. */
  apply<Attrs>(op: Op<Attrs>, operands: readonly Tensor[], attrs: Attrs, name?: string): Tensor;
}

/** What surrounds the running code. Each part is set for the length of a synchronous callback. */
export interface Context {
  /** Undefined when ops run at once. */
  readonly recorder: Recorder | undefined;
  readonly tapes: readonly ActiveTape[];
  /** The enclosing name scopes, each followed by a slash. */
  readonly namePrefix: string;
  readonly autocast?: Autocast | undefined;
}

let current: Context = { recorder: undefined, tapes: [], namePrefix: "" };

export function context(): Context {
  return current;
}

export function withContext<T>(changes: Partial<Context>, callback: () => T): T {
  const outer = current;
  current = { ...outer, ...changes };
  try {
    return callback();
  } finally {
    current = outer;
  }
}

/** Runs ops at once and off the tapes, whatever is being recorded: for state that is made only once. */
export function eagerly<T>(callback: () => T): T {
  return withContext({ recorder: undefined, tapes: [] }, callback);
}

/** Whether ops run at once, as they do outside graphs and `jit`. */
export function executingEagerly(): boolean {
  return current.recorder === undefined;
}
