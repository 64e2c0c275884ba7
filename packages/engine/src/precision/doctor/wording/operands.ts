import type { Operand } from "../../types.ts";
import { broadcastElement, type Values } from "../call.ts";
import { exampleValue, type Fault } from "../faults.ts";

function finiteRange({ elements }: Values): Pick<Operand, "min" | "max"> {
  let min = Infinity;
  let max = -Infinity;
  for (let i = 0; i < elements.length; i++) {
    if (!Number.isFinite(elements[i])) continue;
    min = Math.min(min, elements[i]);
    max = Math.max(max, elements[i]);
  }
  return min <= max ? { min, max } : { min: null, max: null };
}

/** The one element of the operand that went into the example, if there is just one. */
function elementBehindExample(operand: Values, fault: Fault): number | undefined {
  const { op, contracts, result } = fault.call;
  if (contracts) return undefined;
  const element = broadcastElement(operand, result, fault.faulty.example);
  // After a transpose or a gather, the operand's element at that place may be another one.
  const rearranges = op?.traits.kind === "layout" || op?.traits.kind === "move";
  return rearranges && !Object.is(element, exampleValue(fault)) ? undefined : element;
}

export function describeOperands(fault: Fault): Operand[] {
  return fault.call.operands.map((operand) => ({
    dtype: operand.dtype,
    shape: [...operand.shape],
    value: elementBehindExample(operand, fault) ?? null,
    ...finiteRange(operand),
  }));
}
