// Follows totals from one addition to the next, and recognises Kahan's summation.
import { isOp } from "../../core/op.ts";
import { add } from "../../ops/arithmetic.ts";
import { broadcastElements, l1Norm } from "./call.ts";
import type { Computation } from "./detector.ts";
import type { Provenance } from "./provenance.ts";
import type { ValueTable, ValueTables } from "./value-tables.ts";

/** A total that is added to again and again. It is the same object through all its additions. */
export interface RunningSum {
  /** Whether what its additions lose is being recovered. */
  readonly isCompensated: boolean;
}

export interface Term {
  readonly value: Provenance;
  /** Broadcast to the result's shape. */
  readonly elements: ArrayLike<number>;
}

export interface Addition {
  readonly computation: Computation;
  readonly total: Term;
  readonly addend: Term;
  readonly sign: 1 | -1;
  readonly sum: RunningSum;
  /** In Kahan's `t = s + y; c = (t - s) - y`, which of the three operations it is. */
  readonly role: "accumulates" | "recoversAddend" | "recoversError";
  /** The operand that comes from the previous one of those three, for the last two. */
  readonly previous?: Provenance;
}

interface PartialSum {
  readonly sum: { isCompensated: boolean };
  /** The ids of a sum's two operands. Once one has been taken back off, the other's alone. */
  readonly termIds: readonly number[];
}

/** The total, then the addend. Of an `add`'s operands the addend is the gradient, or else the smaller. */
function termsOf({ op, call, inputs }: Computation): Term[] {
  const [left, right] = call.operands.map((operand, i) => ({
    value: inputs[i],
    elements: broadcastElements(operand, call.result),
  }));
  if (!isOp(op, add)) return [left, right];
  const isLeftAddend =
    left.value.isGradient === right.value.isGradient
      ? l1Norm(right.elements) > l1Norm(left.elements)
      : left.value.isGradient;
  return isLeftAddend ? [right, left] : [left, right];
}

/** Whether the addition moves a weight that is a plain tensor, and no variable, by a gradient. */
export function stepsPlainWeight({ computation, total, addend, role }: Addition): boolean {
  if (role === "recoversError" || computation.op.variable !== undefined) return false;
  return addend.value.isGradient && !total.value.isGradient && total.value.variables.length === 0;
}

export class RunningSums {
  readonly #partialSums: ValueTable<PartialSum>;

  constructor(tables: ValueTables) {
    this.#partialSums = tables.create({ outlivesStep: true });
  }

  of(value: Provenance): RunningSum | undefined {
    return this.#partialSums.get(value)?.sum;
  }

  /** Undefined unless the computation is an addition or a subtraction of the forward pass. */
  follow(computation: Computation): Addition | undefined {
    const { op, call, inputs, value } = computation;
    const { addendSign: sign, isElementwise } = op.traits;
    if (sign === undefined || !isElementwise || call.origin.phase !== "forward") return undefined;
    const [total, addend] = termsOf(computation);

    for (const [previous, other] of [inputs, inputs.toReversed()]) {
      const partial = this.#partialSums.get(previous);
      if (!partial?.termIds.includes(other.id)) continue;
      const { sum } = partial;
      const termIds = partial.termIds.toSpliced(partial.termIds.indexOf(other.id), 1);
      if (termIds.length > 0) this.#partialSums.set(value, { sum, termIds });
      else sum.isCompensated = true;
      const role = termIds.length > 0 ? "recoversAddend" : "recoversError";
      return { computation, total, addend, sign, sum, role, previous };
    }
    const sum = this.#partialSums.get(total.value)?.sum ?? { isCompensated: false };
    this.#partialSums.set(value, { sum, termIds: inputs.map(({ id }) => id) });
    return { computation, total, addend, sign, sum, role: "accumulates" };
  }
}
