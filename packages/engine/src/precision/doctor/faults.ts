// What a detector reports: facts and numbers. The words for them are in `wording/`.
import type { DType } from "../../numeric/dtype.ts";
import type { FindingKind } from "../types.ts";
import type { Call, FaultyElements } from "./call.ts";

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
export type Overflow = WithReference<"overflow">;

export type Underflow = WithReference<"underflow">;

/** An infinity or a NaN that no wider dtype would cure. */
export interface OutOfDomain extends FaultAt<"outOfDomain"> {
  /** Whether an operand held a NaN that no observed op had made. */
  readonly wasGivenNaN: boolean;
}

/** A constant just below 1, such as a decay or a limit. */
export type RoundedToOne = WithReference<"roundedToOne">;

export type Cancellation = WithReference<"cancellation">;

/** A total that was added to again and again has stopped growing. */
export type StalledSum = FaultAt<"stalledSum">;

/** One addition of given values changed nothing. */
export type AbsorbedAddend = FaultAt<"absorbedAddend">;

/** The running total inside one op has stopped growing. */
export interface StalledAccumulator extends WithReference<"stalledAccumulator"> {
  readonly accumulator: DType;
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
}

/** The call's operands are the old weight and the intended change, and its result the new weight. */
export interface LostUpdate extends FaultAt<"lostUpdate"> {
  /** Undefined for a weight that is a plain tensor. */
  readonly variable: string | undefined;
  /** The share of the updates that changed nothing. */
  readonly share: number;
}

/** The call is the optimizer's, and its result is the hyper-parameter as it was rounded. */
export interface RoundedHyperparameter extends WithReference<"roundedHyperparameter"> {
  readonly name: string;
}

export type Fault =
  | Overflow
  | Underflow
  | OutOfDomain
  | RoundedToOne
  | Cancellation
  | StalledSum
  | AbsorbedAddend
  | StalledAccumulator
  | MergedIntegers
  | GradientUnderflow
  | LostUpdate
  | RoundedHyperparameter;

/** What a fault went on to cause. */
export type Consequence =
  | { readonly type: "nonFinite"; readonly opLabel: string }
  | {
      readonly type: "skippedSteps";
      readonly firstScale: number;
      readonly scale: number;
      /** Whether a smaller loss scale would prevent the fault. */
      readonly dependsOnScale: boolean;
    };

/** A fault that holds at the end of the run. */
export interface Diagnosis {
  readonly fault: Fault;
  readonly consequence: Consequence | undefined;
}

const KINDS: Record<Fault["type"], FindingKind> = {
  overflow: "overflow",
  underflow: "underflow",
  outOfDomain: "nan",
  roundedToOne: "hyperparameter",
  cancellation: "cancellation",
  stalledSum: "absorption",
  absorbedAddend: "absorption",
  stalledAccumulator: "absorption",
  mergedIntegers: "absorption",
  gradientUnderflow: "underflow",
  lostUpdate: "lostUpdate",
  roundedHyperparameter: "hyperparameter",
};

/** The example element of the faulty result. */
export function exampleValue({ call, faulty }: Fault): number {
  return call.result.elements[faulty.example];
}

/** The kind under which users see the fault. An infinity at a pole counts as an overflow. */
export function kindOf(fault: Fault): FindingKind {
  const isPole = fault.type === "outOfDomain" && !Number.isNaN(exampleValue(fault));
  return isPole ? "overflow" : KINDS[fault.type];
}

/** A function for each type of fault, so that the type checker asks for a new type's. */
export type ForEachFault<Result> = {
  readonly [Type in Fault["type"]]: (fault: Extract<Fault, { type: Type }>) => Result;
};
