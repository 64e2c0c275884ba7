import { getBackend, moveToHost } from "../core/backend.ts";
import { context } from "../core/context.ts";
import { addObserver, type Observer } from "../core/observer.ts";
import { currentRun } from "../core/run.ts";
import { describe } from "../numeric/describe.ts";

export function checkCallback(caller: string, callback: unknown, example: string): void {
  if (typeof callback !== "function") {
    throw new TypeError(
      `${caller}: expected a function, as in await tf.precision.${caller}(${example}), ` +
        `but got ${describe(callback)}.`,
    );
  }
  if (context().recorder === undefined) return;
  throw new TypeError(
    `${caller}: it runs the ops that it studies, so call it outside jit and graph.asDefault. ` +
      `Its callback may use both.`,
  );
}

/** Runs the callback with the observer on, until the callback has settled. */
export async function whileObserving<T>(
  observer: Observer,
  callback: () => T | Promise<T>,
): Promise<T> {
  const run = currentRun();
  // A cell that is interrupted while it waits never settles, so the next cell's first op ends this.
  const stop = addObserver({
    readsElements: true,
    observe: (observation) => (currentRun() === run ? observer.observe(observation) : stop()),
  });
  try {
    const result = callback();
    // Not awaited needlessly: the caller's own code may run before an await resumes.
    return typeof (result as Partial<Promise<T>> | undefined)?.then === "function"
      ? await result
      : result;
  } finally {
    stop();
  }
}

let startedThisTurn: Promise<unknown> | undefined;

/**
 * Jobs that are started side by side, as for `Promise.all`, take turns, or each would observe the
 * other's ops. One that starts later may be inside the other's callback, so it must not wait.
 */
export function inTurn<T>(job: () => Promise<T>): Promise<T> {
  const earlier = startedThisTurn;
  queueMicrotask(() => (startedThisTurn = undefined));
  const start = getBackend() === "cpu" ? job : (): Promise<T> => moveToHost().then(job);
  const result = earlier === undefined ? start() : earlier.then(start, start);
  startedThisTurn = result;
  return result;
}
