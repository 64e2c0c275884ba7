import type { Application } from "./op.ts";
import type { Recorder } from "./source.ts";

/** Hears of each op as it is applied, as a gradient tape does. */
export type Listener = (application: Application) => void;

/** What surrounds the running code. Each part is set for the length of a synchronous callback. */
export interface Context {
  /** Undefined when ops run at once. */
  readonly recorder: Recorder | undefined;
  readonly listeners: readonly Listener[];
  /** The enclosing name scopes, each followed by a slash. */
  readonly namePrefix: string;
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
