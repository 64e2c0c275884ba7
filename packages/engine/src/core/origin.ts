// Where ops come from. It is kept only while an observer is on, and for a graph's operations.
import { ContextVariable } from "./context.ts";
import type { Op } from "./op.ts";

/** The part of a training step that an op belongs to. */
export type Phase = "forward" | "backward" | "update";

export interface Origin {
  readonly phase: Phase;
  /** Holds the stack of the user's call, which costs little until it is read as text. */
  readonly site: Error;
  /** In the backward pass, the forward op. */
  readonly gradientOf?: Op;
  /** In an update, the variable's name. */
  readonly variable?: string;
}

/** Deep enough to reach from an op inside a layer, inside a gradient, back to the user's code. */
const STACK_DEPTH = 48;

const imposed = new ContextVariable<Origin>();

function captureSite(): Error {
  const limits = Error as { stackTraceLimit?: number };
  const outer = limits.stackTraceLimit;
  limits.stackTraceLimit = STACK_DEPTH;
  const site = new Error();
  limits.stackTraceLimit = outer;
  return site;
}

/** The origin of an op that is applied now. */
export function presentOrigin(): Origin {
  return imposed.get() ?? { phase: "forward", site: captureSite() };
}

const NOWHERE: Origin = { phase: "forward", site: Object.assign(new Error(), { stack: "" }) };

/** As `presentOrigin`, but it captures no call stack. */
export function presentPhase(): Origin {
  return imposed.get() ?? NOWHERE;
}

/** Gives the callback's ops this origin, if there is one, in place of their own. */
export function withOrigin<T>(origin: Origin | undefined, callback: () => T): T {
  return origin === undefined ? callback() : imposed.run(origin, callback);
}
