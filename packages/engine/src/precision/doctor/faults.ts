// What a detector reports: facts and numbers. The words for them are in `wording/`.
import type { Origin } from "../../core/origin.ts";
import { type Declaration, VariableStorage } from "../../core/source.ts";
import type { DType } from "../../numeric/dtype.ts";
import type { FindingKind } from "../types.ts";
import type { Call, FaultyElements } from "./call.ts";

/** A variable's storage, or only the name of one. */
export interface NamedVariable {
  readonly name: string;
  readonly declaration?: Declaration | undefined;
}

interface FaultAt<Type extends string> {
  readonly type: Type;
  readonly call: Call;
  readonly faulty: FaultyElements;
}

interface WithReference<Type extends string> extends FaultAt<Type> {
  /** What the example element is in float64. */
  readonly reference: number;
}

/** A result, or a running total inside the op, passed the largest value. */
export interface Overflow extends WithReference<"overflow"> {
  readonly accumulator?: DType | undefined;
  /** How many other elements the same op made 0. */
  readonly underflowed?: number;
}

/** A float lay outside the range of the integer dtype that it was cast to. */
export interface IntegerOverflow extends WithReference<"integerOverflow"> {
  /** The ops that rounded it, if it would have fitted but for them. */
  readonly origins: readonly Origin[] | undefined;
}

export type Underflow = WithReference<"underflow">;

/** An infinity or a NaN that no wider dtype would cure. */
export interface OutOfDomain extends FaultAt<"outOfDomain"> {
  /** Whether an operand held a NaN that no observed op had made. */
  readonly wasGivenNaN: boolean;
}

/** A constant just below 1, such as a decay or a limit. */
export type RoundedToOne = WithReference<"roundedToOne">;

/** Most of a sigmoid's results are 1, though its operands differ. */
export type SaturatedScores = WithReference<"saturatedScores">;

/** A tanh or a sigmoid has rounded to its limit or next to it, and so has lost its slope. */
export interface SaturatedGradient extends WithReference<"saturatedGradient"> {
  /** False where results stop just short of the limit, so that the slope is wrong and not 0. */
  readonly isZero: boolean;
}

/** Values differ by little more than the dtype's spacing at their level. */
export interface FlatValues extends WithReference<"flatValues"> {
  /** The mean and the standard deviation that they should have. */
  readonly level: number;
  readonly spread: number;
  /** For a regression's targets. */
  readonly regression?: {
    /** The ops that rounded them and the predictions, if they can be listed. */
    readonly origins: readonly Origin[] | undefined;
    /** The flat one, if they have several. */
    readonly column: number | undefined;
  };
}

export interface Cancellation extends WithReference<"cancellation"> {
  /** The dtype whose rounding made most of the error. */
  readonly roundedTo: DType;
  /** The op that made most of it. */
  readonly lostIn: Call;
  /** Counts the differences that are not 0 and should be, as a point's distance from itself should. */
  readonly countMissedZeros: () => number;
  /** How many times further differences raise its relative error, as the second does in exp(d) - 1 - d. */
  readonly laterGrowth?: () => number;
  /** The ops that rounded its operands. Undefined if they are too many to list. */
  readonly origins: readonly Origin[] | undefined;
}

/** A total whose additions' roundings have added up. */
export interface DriftingSum extends WithReference<"driftingSum"> {
  readonly error: number;
  readonly additions: number;
}

/** An ordinary rounding, in the call, that did harm later. Errors are relative, in the L2 norm. */
export interface LostDigits extends Omit<WithReference<never>, "type"> {
  readonly firstError: number;
  readonly isUnderflow: boolean;
  /** All the ops that rounded the value. Undefined if they are too many to list. */
  readonly origins: readonly Origin[] | undefined;
  /** The variables that held it on its way. */
  readonly storedIn: readonly NamedVariable[];
}

export interface MagnifiedRounding extends LostDigits {
  readonly type: "magnifiedRounding";
  /** The first op whose result was wrong, with its error and its worst element. */
  readonly mattered: Call;
  readonly error: number;
  readonly worst: { readonly value: number; readonly reference: number };
}

export interface ChangedDecision extends LostDigits {
  readonly type: "changedDecision";
  readonly mattered: Call;
  readonly changed: number;
  readonly decisions: number;
  /** Whether most changed because rounding had made values equal. */
  readonly isTie: boolean;
}

/** The call is the optimizer's, and its result is the slot as it was stored. */
export interface FaultySlot extends WithReference<"faultySlot"> {
  /** Tells variables apart, whatever their names. */
  readonly subject: number;
  readonly slot: string;
  readonly storedIn: string;
  readonly failure: "underflow" | "stall" | "rounding";
  /** The relative error of the latest updates. */
  readonly updateError: number;
}

/** A scale that does not fit what it scales. */
export interface PoorScale extends WithReference<"poorScale"> {
  /** A delayed scale lags behind values that have grown, or ahead of values that have shrunk. */
  readonly failure: "clipping" | "vanishing" | "outlier" | "lagBehind" | "lagAhead";
  readonly formatName: string;
  /** The share of the tensor's L2 norm that was clipped, or made 0. */
  readonly lostShare: number;
  /** The outlier, or the maximum that a delayed scale rests on. */
  readonly cause: number | undefined;
}

/** A total that was added to again and again has stopped growing. */
export type StalledSum = FaultAt<"stalledSum">;

/** One addition of given values changed nothing. */
export type AbsorbedAddend = FaultAt<"absorbedAddend">;

/** A change to a whole matrix was rounded away as it was merged. */
export interface LostDelta extends FaultAt<"lostDelta"> {
  /** The share of its norm that changed nothing. */
  readonly share: number;
  /** The scaled format that the sum was put back into, if it was. */
  readonly formatName?: string;
}

/** The running total inside one op has stopped growing, or has drifted. */
export interface StalledAccumulator extends WithReference<"stalledAccumulator"> {
  readonly accumulator: DType;
  /** The result's relative error, if the total kept growing. */
  readonly drift?: number | undefined;
}

export interface MergedIntegers extends FaultAt<"mergedIntegers"> {
  /** Two that were given, the smaller first, and what both became. */
  readonly pair: readonly number[];
  readonly merged: number;
  /** The largest magnitude that was given, and the one up to which the dtype holds every integer. */
  readonly peak: number;
  readonly limit: number;
}

export interface GradientUnderflow extends WithReference<"gradientUnderflow"> {
  /** The loss scale that saves the gradients, if one does. */
  readonly lossScale?: number | undefined;
  /** Whether an optimizer took the gradients, and so could scale the loss. */
  readonly hasOptimizer: boolean;
}

/** The call's operands are the old weight and the intended change, and its result the new weight. */
export interface LostUpdate extends FaultAt<"lostUpdate"> {
  /** Tells weights apart, whatever their names. */
  readonly subject: number;
  /** Undefined for a weight that is a plain tensor. */
  readonly variable: NamedVariable | undefined;
  /** The share of the updates that changed nothing. */
  readonly share: number;
}

/** The call is the optimizer's, and its result is the hyper-parameter as it was rounded. */
export interface RoundedHyperparameter extends WithReference<"roundedHyperparameter"> {
  readonly name: string;
}

export type Fault =
  | Overflow
  | IntegerOverflow
  | Underflow
  | OutOfDomain
  | RoundedToOne
  | SaturatedScores
  | SaturatedGradient
  | FlatValues
  | Cancellation
  | DriftingSum
  | MagnifiedRounding
  | ChangedDecision
  | FaultySlot
  | PoorScale
  | StalledSum
  | AbsorbedAddend
  | LostDelta
  | StalledAccumulator
  | MergedIntegers
  | GradientUnderflow
  | LostUpdate
  | RoundedHyperparameter;

/** What a fault went on to cause. */
export type Consequence =
  | { readonly type: "nonFinite" | "changedSign"; readonly call: Call }
  | { readonly type: "skippedSteps"; readonly firstScale: number; readonly scale: number };

/** The loss had risen, step after step, before the fault. */
export interface Divergence {
  readonly from: number;
  readonly to: number;
  readonly steps: number;
  readonly learningRate: number;
}

/** A fault that holds at the end of the run. */
export interface Diagnosis {
  readonly fault: Fault;
  readonly consequence: Consequence | undefined;
  readonly divergence: Divergence | undefined;
  /** Whether a smaller loss scale would prevent it. */
  readonly dependsOnScale: boolean;
  /** The largest magnitude that the values it made infinite should have had. */
  readonly peak: number;
  /** The smallest that those it made 0 should have had. */
  readonly trough: number;
  /** The later ops that must be wide too, if the faulty one is to be of any use. */
  readonly path: readonly Origin[];
  readonly variables: readonly NamedVariable[];
  /** The faults with the same cause, elsewhere or in other variables. */
  readonly others: readonly Fault[];
}

const KINDS: Record<Fault["type"], FindingKind> = {
  overflow: "overflow",
  integerOverflow: "overflow",
  underflow: "underflow",
  outOfDomain: "nan",
  roundedToOne: "hyperparameter",
  saturatedScores: "rounding",
  saturatedGradient: "rounding",
  flatValues: "rounding",
  cancellation: "cancellation",
  driftingSum: "absorption",
  magnifiedRounding: "rounding",
  changedDecision: "rounding",
  faultySlot: "rounding",
  poorScale: "underflow",
  stalledSum: "absorption",
  absorbedAddend: "absorption",
  lostDelta: "absorption",
  stalledAccumulator: "absorption",
  mergedIntegers: "absorption",
  gradientUnderflow: "underflow",
  lostUpdate: "lostUpdate",
  roundedHyperparameter: "hyperparameter",
};

/** The variable that an optimizer's annotation is about. In a graph, its source is no storage. */
export function annotatedVariable({
  variable,
  variableName,
}: {
  variable: object;
  variableName: string;
}): NamedVariable {
  return variable instanceof VariableStorage ? variable : { name: variableName };
}

/** The example element of the faulty result. */
export function exampleValue({ call, faulty }: Fault): number {
  return call.result.elements[faulty.example];
}

/** All that one optimizer's dtype has rounded. */
export function hyperparametersOf({ fault, others }: Diagnosis): RoundedHyperparameter[] {
  return [fault, ...others].filter((each) => each.type === "roundedHyperparameter");
}

export function isOrdinaryRounding(fault: Fault): fault is MagnifiedRounding | ChangedDecision {
  return fault.type === "magnifiedRounding" || fault.type === "changedDecision";
}

/** Whether the fault is one of too few digits in a value that goes on through the program. */
export function losesDigits(fault: Fault): boolean {
  if (fault.type === "faultySlot") return false;
  return (
    isOrdinaryRounding(fault) || ["rounding", "cancellation", "absorption"].includes(kindOf(fault))
  );
}

/** The kind under which users see the fault. An infinity at a pole counts as an overflow. */
export function kindOf(fault: Fault): FindingKind {
  if (fault.type === "outOfDomain" && !Number.isNaN(exampleValue(fault))) return "overflow";
  if (isOrdinaryRounding(fault) && fault.isUnderflow) return "underflow";
  const failure = "failure" in fault ? fault.failure : undefined;
  if (failure === "clipping" || failure === "lagBehind") return "overflow";
  if (failure === "underflow") return "underflow";
  return failure === "stall" ? "absorption" : KINDS[fault.type];
}

/** A function for each type of fault, so that the type checker asks for a new type's. */
export type ForEachFault<Result> = {
  readonly [Type in Fault["type"]]: (
    fault: Extract<Fault, { type: Type }>,
    diagnosis: Diagnosis,
  ) => Result;
};
