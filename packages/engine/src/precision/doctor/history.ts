import type { VariableStorage } from "../../core/source.ts";
import type { FloatFormat } from "../../numeric/float-format.ts";
import type { Floats } from "../shadow.ts";
import type { Call } from "./call.ts";
import type { Case, Suspicion } from "./casebook.ts";
import type { Survey } from "./survey.ts";

/** A total that is added to again and again. */
export interface RunningSum {
  /** Whether what its additions lose is being recovered, as Kahan's summation does. */
  isCompensated: boolean;
  hasStalled: boolean;
  hasMoved: boolean;
  /** What it has lost since it last moved, counted away from zero, and in how many additions. */
  missing: number;
  vainAdditions: number;
}

/**
 * What the doctor knows of how a tensor came about. It refers to no other tensor or history, so a
 * long run keeps only those of its live tensors.
 */
export interface History {
  /** Equal for tensors that hold the same values because one was handed on as the other. */
  readonly id: number;
  /** The type of the op that made it. */
  readonly producer: string;
  /** It was given, and at most moved or cast since. */
  readonly isData: boolean;
  readsVariable: boolean;
  /** A backward pass or an earlier write to a variable went into it. */
  isTrained: boolean;
  /** It is a gradient, or an update made from one. */
  isGradient: boolean;
  /** A loss scale would multiply it. */
  isScaled: boolean;
  /** An update made from it may be lost: it is at a minimum, or has a finding of its own. */
  isExcused: boolean;
  /** A finding has made it wrong, so whatever goes wrong with it next is no first cause. */
  isRuined: boolean;
  /** The coarsest rounding that it has been through. */
  eps: number;
  /** The case whose infinities, NaNs or zeros it carries. */
  fault?: Case | undefined;
  isLooseEnd?: boolean;
  /** What made some elements 0, 1 or of the wrong sign. It is blamed if one leads to infinity or NaN. */
  lead?: Suspicion | undefined;
  /** A factor just below 1 that has rounded to 1, by which a variable was multiplied. */
  decay?: Suspicion | undefined;
  /** The first backward op behind it at which many gradients underflowed. */
  starvation?: Suspicion | undefined;
  /** The variables of which it is the value, give or take sums, factors and casts. */
  bases: readonly VariableStorage[];
  /** The last few subtractions that went into it. */
  differences: readonly string[];
  sum?: RunningSum | undefined;
  /** For a sum, its operands' ids. For a sum less one operand, the other's alone. */
  terms?: readonly number[] | undefined;
  /** For a difference that cancelled: clears it, once it turns out to be a residual. */
  acquit?: (() => void) | undefined;
}

/** One op with a float result, as the checks see it. */
export interface Examination {
  readonly call: Call;
  readonly format: FloatFormat;
  readonly shadow: Floats;
  readonly survey: Survey;
  /** One for each operand. */
  readonly inputs: readonly History[];
  /** The result's, for the checks to fill in. */
  readonly history: History;
  /** The result of float64 arithmetic on the same operands. */
  readonly exact: () => Floats;
}

const MOST_REMEMBERED = 8;
const KEEPS_BASE = new Set(["AddV2", "Sub", "Mul", "RealDiv", "Cast", "SelectV2", "ClipByValue"]);

let count = 0;

function union<T>(lists: readonly (readonly T[])[]): readonly T[] {
  const filled = lists.filter((list) => list.length > 0);
  return filled.length < 2
    ? (filled[0] ?? [])
    : [...new Set(filled.flat())].slice(-MOST_REMEMBERED);
}

/** What a result inherits. With no inputs, the history of a tensor that was given. */
export function historyFrom(
  producer: string,
  inputs: readonly History[],
  isMovement: boolean = true,
): History {
  return {
    id: count++,
    producer,
    isData: isMovement && inputs.every((x) => x.isData),
    readsVariable: inputs.some((x) => x.readsVariable),
    isTrained: inputs.some((x) => x.isTrained),
    isGradient: inputs.some((x) => x.isGradient),
    isScaled: inputs.some((x) => x.isScaled),
    isExcused: inputs.some((x) => x.isExcused),
    isRuined: inputs.some((x) => x.isRuined),
    eps: inputs.reduce((eps, x) => Math.max(eps, x.eps), 0),
    starvation: inputs.find((x) => x.starvation)?.starvation,
    bases: KEEPS_BASE.has(producer) ? union(inputs.map((x) => x.bases)) : [],
    differences: union(inputs.map((x) => x.differences)),
  };
}

/** Forgets what belongs to one training step, for a weight that goes on to the next. */
export function endStep(history: History): History {
  const cleared = { isGradient: false, isScaled: false, isExcused: false, eps: 0 };
  return Object.assign(history, cleared, { starvation: undefined });
}
