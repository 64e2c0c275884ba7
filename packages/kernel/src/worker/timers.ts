import type { Bindings } from "./bindings.ts";
import type { Scheduler } from "./scheduler.ts";

type Start = (callback: unknown, ...rest: unknown[]) => unknown;
type Cancel = (handle: unknown) => void;

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

const TIMERS = [
  { start: "setTimeout", cancel: "clearTimeout", repeats: false },
  { start: "setInterval", cancel: "clearInterval", repeats: true },
  { start: "setImmediate", cancel: "clearImmediate", repeats: false },
];

export const TIMER_NAMES: ReadonlySet<string> = new Set(
  TIMERS.flatMap(({ start, cancel }) => [start, cancel]),
);

/** Ties each timer to the run that set it: it prints under that cell, and an interrupt ends it. */
export function provideTimers(
  bindings: Bindings,
  scheduler: Scheduler,
  report: (error: unknown) => void,
): void {
  for (const { repeats, ...names } of TIMERS) {
    const start = Reflect.get(globalThis, names.start) as Start | undefined;
    const cancel = Reflect.get(globalThis, names.cancel) as Cancel;
    if (start === undefined) continue;
    const startForRun: Start = (callback, ...rest) => {
      if (typeof callback !== "function") throw new TypeError(`${names.start} needs a function.`);
      const run = scheduler.resume(scheduler.current, scheduler.current);
      const fire = (...values: unknown[]): void => {
        if (!repeats) run.timers.delete(handle);
        scheduler.enter(run);
        // WebKit would tell the global handler no more than "Script error."
        try {
          callback(...values);
        } catch (error) {
          report(error);
        }
      };
      const handle = start(fire, ...rest);
      run.timers.set(handle, () => cancel(handle));
      return handle;
    };
    // Node's `util.promisify` looks for this.
    Reflect.set(startForRun, PROMISIFIED, Reflect.get(start, PROMISIFIED));
    bindings.provide(names.start, startForRun);
    bindings.provide(names.cancel, (handle: unknown) => {
      scheduler.current.timers.delete(handle);
      cancel(handle);
    });
  }
}
