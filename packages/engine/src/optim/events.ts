// What an optimizer tells the precision tools as it steps. A graph's steps tell it as they are built.
import type { Gradient } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { Variable } from "../state/variable.ts";
import { noteEvent } from "./notes.ts";
import type { Remedies } from "./remedies.ts";

interface OfVariable {
  /** The rule's name, such as "Adam". */
  readonly optimizer: string;
  readonly variable: Variable;
}

/** The ops between a `beginUpdate` and its `endUpdate` are that variable's update. */
export interface BeginUpdate extends OfVariable {
  readonly kind: "beginUpdate";
  readonly gradient: Gradient;
  readonly remedies: Remedies;
}

/** One for each hyper-parameter, `learningRate` too, before the rule's ops. */
export interface HyperparameterRounded extends OfVariable {
  readonly kind: "hyperparameter";
  readonly name: string;
  /** As the user gave it. */
  readonly before: number | Tensor;
  /** As the rule sees it, in the dtype of its arithmetic. */
  readonly after: Tensor;
}

/** The rule has run. The ops from here to `endUpdate` are the weight's last step and its rounding. */
export interface BeginRounding extends OfVariable {
  readonly kind: "beginRounding";
}

/** Under a sparse gradient the tensors hold a row for each index, repeats included. */
export interface EndUpdate extends OfVariable {
  readonly kind: "endUpdate";
  /** The weight, or its master copy if it has one. */
  readonly before: Tensor;
  /** What was to be subtracted. Absent for a rule that gives the new weight instead. */
  readonly update: Tensor | undefined;
  readonly after: Tensor;
  /** Computes the new weight with its last step in float64. It applies ops. */
  readonly unrounded: () => Tensor;
}

/** Comes before the updates of its step, which are thrown away unless `isFinite`. */
export interface LossScaleChanged {
  readonly kind: "lossScale";
  readonly before: Tensor;
  readonly after: Tensor;
  readonly isFinite: Tensor;
}

/** Bracket the backward pass of `minimize` or `computeGradients`. */
export type Backward =
  | { readonly kind: "beginBackward"; readonly loss: Tensor; readonly scale: Tensor | undefined }
  | {
      readonly kind: "endBackward";
      /** Still multiplied by the loss scale. */
      readonly gradients: readonly (readonly [Gradient | null, Variable])[];
    };

/** Bracket all that applying the gradients does: the updates, the counting and the writes. */
export interface Step {
  readonly kind: "beginStep" | "endStep";
  readonly optimizer: string;
}

export type OptimizerEvent =
  | Backward
  | Step
  | LossScaleChanged
  | BeginUpdate
  | HyperparameterRounded
  | BeginRounding
  | EndUpdate;

const listeners = new Set<(event: OptimizerEvent) => void>();

/** Returns the function that stops listening. Until then an eager step is not compiled. */
export function listenToOptimizers(listener: (event: OptimizerEvent) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function isHeard(): boolean {
  return listeners.size > 0;
}

export function emit(event: OptimizerEvent): void {
  noteEvent(event);
  for (const listener of listeners) listener(event);
}
