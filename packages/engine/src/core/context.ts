import type { Application, Op } from "./op.ts";
import type { Recorder } from "./source.ts";
import type { Tensor } from "./tensor.ts";

/** Hears of each op as it is applied, as a gradient tape does. */
export type Listener = (application: Application) => void;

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
  readonly listeners: readonly Listener[];
  /** The enclosing name scopes, each followed by a slash. */
  readonly namePrefix: string;
  readonly autocast?: Autocast | undefined;
}

let current: Context = { recorder: undefined, listeners: [], namePrefix: "" };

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

/** Runs ops at once and unseen, whatever is being recorded: for state that is made only once. */
export function eagerly<T>(callback: () => T): T {
  return withContext({ recorder: undefined, listeners: [] }, callback);
}

/** Whether ops run at once, as they do outside graphs and `jit`. */
export function executingEagerly(): boolean {
  return current.recorder === undefined;
}
