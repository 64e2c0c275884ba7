// Where ops come from. It is kept only while an observer is on, and for a graph's operations.
import type { Application } from "./op.ts";
import type { Tensor } from "./tensor.ts";

/** The part of a training step that an op belongs to. */
export type Phase = "forward" | "backward" | "update";

export interface Origin {
  readonly phase: Phase;
  /** Holds the stack of the user's call, which costs little until it is read as text. */
  readonly site: Error;
  /** In the backward pass, the label of the forward op. */
  readonly gradientOf?: string;
  /** In an update, the variable's name. */
  readonly variable?: string;
}

/** Deep enough to reach from an op inside a layer, inside a gradient, back to the user's code. */
const STACK_DEPTH = 48;

const origins = new WeakMap<Tensor, Origin>();
let imposed: Origin | undefined;

export function captureSite(): Error {
  const limits = Error as { stackTraceLimit?: number };
  const outer = limits.stackTraceLimit;
  limits.stackTraceLimit = STACK_DEPTH;
  const site = new Error();
  limits.stackTraceLimit = outer;
  return site;
}

/** The origin of an op that is applied now. */
export function presentOrigin(): Origin {
  return imposed ?? { phase: "forward", site: captureSite() };
}

export function recordOrigin(tensor: Tensor): Origin {
  const origin = presentOrigin();
  origins.set(tensor, origin);
  return origin;
}

export function originOf(tensor: Tensor): Origin | undefined {
  return origins.get(tensor);
}

/** Gives the callback's ops this origin, if there is one, in place of their own. */
export function withOrigin<T>(origin: Origin | undefined, callback: () => T): T {
  if (origin === undefined) return callback();
  const outer = imposed;
  imposed = origin;
  try {
    return callback();
  } finally {
    imposed = outer;
  }
}

/** The origin of the ops that make up an op's gradient. */
export function backwardOrigin({ op, output }: Application): Origin | undefined {
  const forward = origins.get(output);
  return forward && { phase: "backward", site: forward.site, gradientOf: op.label };
}
