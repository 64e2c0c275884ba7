// An optimizer's events as notes on tensors, which reach an observer in a session's runs as well.
import { annotate, isAnnotating } from "../core/observer.ts";
import { amendOrigin } from "../core/origin.ts";
import type { OptimizerEvent } from "./events.ts";
import { bareName } from "./state.ts";

/** On a hyper-parameter, in the dtype of the rule's arithmetic. */
export interface HyperparameterNote {
  readonly type: "hyperparameter";
  readonly optimizer: string;
  readonly name: string;
}

/** On a new weight, or its master copy. Related: the old one, and what was subtracted if the rule says. */
export interface WeightNote {
  readonly type: "weight";
  readonly optimizer: string;
  readonly variable: string;
  /** Tells variables of one name apart. */
  readonly identity: object;
  /** Whether what rounding takes from an update is made up for, later or on average. */
  readonly isMadeUp: boolean;
}

/**
 * `lossScale` is on the scale of a backward pass. `fixedScaleStep` is on whether its gradients were
 * finite. `dynamicScaleStep` is on the next scale, and related to that verdict and the last scale.
 */
export interface LossScaleNote {
  readonly type: "lossScale" | "fixedScaleStep" | "dynamicScaleStep";
}

let isMadeUp = false;

export function noteEvent(event: OptimizerEvent): void {
  if (!isAnnotating()) return;
  if (event.kind === "beginUpdate") {
    amendOrigin({ variable: bareName(event.variable) });
    isMadeUp = event.remedies.kahan || event.remedies.isStochastic;
  } else if (event.kind === "hyperparameter") {
    const { optimizer, name } = event;
    annotate<HyperparameterNote>(event.after, { type: "hyperparameter", optimizer, name });
  } else if (event.kind === "endUpdate") {
    const [{ optimizer }, variable] = [event, bareName(event.variable)];
    const note: WeightNote = {
      type: "weight",
      optimizer,
      variable,
      identity: event.variable.source,
      isMadeUp,
    };
    annotate(event.after, note, event.update ? [event.before, event.update] : [event.before]);
    amendOrigin({ variable: undefined });
  } else if (event.kind === "beginBackward" && event.scale !== undefined) {
    annotate<LossScaleNote>(event.scale, { type: "lossScale" });
  } else if (event.kind === "lossScale") {
    const { before, after, isFinite } = event;
    // A session would never compute a fixed scale's own read, on which nothing depends.
    if (before === after) annotate<LossScaleNote>(isFinite, { type: "fixedScaleStep" });
    else annotate<LossScaleNote>(after, { type: "dynamicScaleStep" }, [isFinite, before]);
  }
}
