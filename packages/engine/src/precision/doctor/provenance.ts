import { isOp, type Op } from "../../core/op.ts";
import type { ObservedOp } from "../../core/observer.ts";
import type { VariableStorage } from "../../core/source.ts";
import type { Tensor } from "../../core/tensor.ts";
import { type DType, formatOf, isFloat } from "../../numeric/dtype.ts";
import { unitInLastPlace } from "../../numeric/float-format.ts";
import { uniqueId } from "../../numeric/unique-id.ts";
import {
  add,
  clipByValueOp,
  divide,
  multiply,
  reciprocal,
  subtract,
} from "../../ops/arithmetic.ts";
import { castOp } from "../../ops/cast.ts";
import { constOp } from "../../ops/constant.ts";
import { selectOp } from "../../ops/logic.ts";
import { floatsOf, roundingOptionsOf } from "../shadow.ts";

/**
 * Where a value came from. An op that only passes its operand on shares the operand's record. A
 * record refers to no tensor and no other record, so a long run keeps only those of live tensors.
 */
export interface Provenance {
  /** A value keeps it when it is stored in a variable and read again. */
  readonly id: number;
  /** Undefined for a variable that has not been written during the run, and for a fused rule's result. */
  readonly producer: Op | undefined;
  /** It was given, and at most moved or cast since. */
  readonly isData: boolean;
  /** It has just been divided by something, or multiplied by a quotient or by 2, 4, 8 and so on, as by a scale. */
  readonly isRescaled: boolean;
  readonly readsVariable: boolean;
  /** A backward pass or an earlier write to a variable went into it. */
  readonly isTrained: boolean;
  /** It is a gradient, or an update made from one. */
  readonly isGradient: boolean;
  /** The machine epsilon of the coarsest rounding that it has been through in this step. */
  readonly epsilon: number;
  /** The variables of which it is the value, give or take sums, factors and casts. */
  readonly variables: readonly VariableStorage[];
}

const LONGEST_UNION = 8;

/** The distinct items of the lists. Only the last few are kept, so that a loop cannot grow it. */
export function recentUnion<T>(lists: readonly (readonly T[])[]): readonly T[] {
  let union: readonly T[] = [];
  for (const list of lists) {
    if (union.length === 0) union = list;
    else if (list !== union)
      for (const item of list) if (!union.includes(item)) union = [...union, item];
  }
  return union.length > LONGEST_UNION ? union.slice(-LONGEST_UNION) : union;
}

function epsilonOf(dtype: DType): number {
  return unitInLastPlace(formatOf(dtype), 1);
}

/** For a tensor that no observed op made. `roundedTo` is its dtype, if its numbers had to be rounded. */
export function provenanceOfConstant(roundedTo?: DType): Provenance {
  return {
    id: uniqueId(),
    producer: constOp,
    isData: true,
    isRescaled: false,
    readsVariable: false,
    isTrained: false,
    isGradient: false,
    epsilon: roundedTo === undefined ? 0 : epsilonOf(roundedTo),
    variables: [],
  };
}

/** For the value that a variable had when the run began. */
export function provenanceOfVariable(variable: VariableStorage): Provenance {
  const variables = [variable];
  return { ...provenanceOfConstant(), producer: undefined, readsVariable: true, variables };
}

/** What made a value. The op is undefined for a whole rule of an optimizer. */
type Maker = Pick<ObservedOp, "attrs" | "origin" | "inputs" | "output"> & {
  readonly op: Op | undefined;
};

function keepsVariables({ op, attrs }: Maker): boolean {
  // Stochastic rounding loses no update on average, so its result is not followed as a weight.
  if (roundingOptionsOf(attrs).rounding === "stochastic") return false;
  return isOp(op, add, subtract, multiply, divide, castOp, selectOp, clipByValueOp);
}

function isPowerOfTwo(x: Tensor): boolean {
  return (
    x.size === 1 &&
    isFloat(x.dtype) &&
    floatsOf(x)[0] > 1 &&
    Number.isInteger(Math.log2(floatsOf(x)[0]))
  );
}

function rescales({ op, inputs: operands }: Maker, inputs: readonly Provenance[]): boolean {
  if (!isOp(op, multiply)) return isOp(op, divide);
  const hasQuotient = inputs.some(({ producer }) => isOp(producer, divide, reciprocal));
  return hasQuotient || operands.some(isPowerOfTwo);
}

export function provenanceOfResult(observed: Maker, inputs: readonly Provenance[]): Provenance {
  const { op, origin, output } = observed;
  const isBackward = origin.phase === "backward";
  const keepsValues = op?.exact === true || op?.traits.kind === "convert";
  const variables = recentUnion(inputs.map((input) => input.variables));
  return {
    id: uniqueId(),
    producer: op,
    isData: keepsValues && inputs.every((input) => input.isData),
    isRescaled: rescales(observed, inputs),
    readsVariable: inputs.some((input) => input.readsVariable),
    isTrained: isBackward || inputs.some((input) => input.isTrained),
    isGradient: isBackward || inputs.some((input) => input.isGradient),
    epsilon: inputs.reduce((most, { epsilon }) => Math.max(most, epsilon), epsilonOf(output.dtype)),
    variables: variables.length > 0 && keepsVariables(observed) ? variables : [],
  };
}

/** For a weight that goes on to the next training step. */
export function provenanceInNextStep(weight: Provenance): Provenance {
  return { ...weight, isGradient: false, epsilon: 0 };
}

/** For a variable, once the value has been written to it. */
export function provenanceOnceStored(
  value: Provenance,
  variable: VariableStorage,
  isInitial: boolean,
): Provenance {
  return {
    ...provenanceInNextStep(value),
    isTrained: value.isTrained || !isInitial,
    readsVariable: true,
    variables: [variable],
  };
}
