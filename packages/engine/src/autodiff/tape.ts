import { context, withContext } from "../core/context.ts";
import type { Application } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import { callSynchronously } from "../numeric/options.ts";
import { carriesGradient } from "./backward.ts";

export interface Tape<Result> {
  readonly result: Result;
  /** The ops through which a gradient may pass, in the order that they ran. */
  readonly applications: readonly Application[];
}

/** Whether a gradient is being taken of the running code. */
export function isTaping(): boolean {
  return context().tapes.some(({ takesGradient }) => takesGradient);
}

/** Runs the callback with no gradient being taken of it. */
export function withoutTapes<T>(callback: () => T): T {
  return withContext(
    { tapes: context().tapes.filter(({ takesGradient }) => !takesGradient) },
    callback,
  );
}

/** Runs the callback, and keeps each op that depends on a tensor that `isSource`. */
export function recordTape<Result>(
  caller: string,
  isSource: (tensor: Tensor) => boolean,
  callback: () => Result,
): Tape<Result> {
  const applications: Application[] = [];
  const derived = new Set<Tensor>();
  const record = (application: Application): void => {
    if (!carriesGradient(application, (x) => derived.has(x) || isSource(x))) return;
    applications.push(application);
    derived.add(application.output);
  };
  const tapes = [...context().tapes, { takesGradient: true, record }];
  return {
    result: withContext({ tapes }, () => callSynchronously(caller, callback)),
    applications,
  };
}
