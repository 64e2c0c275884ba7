import { placeOf } from "../../place.ts";
import type { Finding } from "../../types.ts";
import { type Diagnosis, type Fault, kindOf } from "../faults.ts";
import { fixFor } from "./fixes.ts";
import { messageFor } from "./messages.ts";
import { describeOperands } from "./operands.ts";

/** The fields that only some findings have. */
function detailsOf(fault: Fault): Pick<Finding, "variable" | "share" | "lossScale"> {
  if (fault.type === "lostUpdate") {
    const { variable, share } = fault;
    return variable === undefined ? { share } : { variable, share };
  }
  const lossScale = fault.type === "gradientUnderflow" ? fault.lossScale : undefined;
  return lossScale === undefined ? {} : { lossScale };
}

/** A diagnosis as users get it. */
export function toFinding(diagnosis: Diagnosis): Finding {
  const { fault } = diagnosis;
  const { label, origin, result } = fault.call;
  return {
    kind: kindOf(fault),
    op: label,
    dtype: result.dtype,
    count: fault.faulty.count,
    size: result.elements.length,
    phase: origin.phase,
    ...placeOf(origin),
    operands: describeOperands(fault),
    ...detailsOf(fault),
    message: messageFor(diagnosis),
    fix: fixFor(fault),
  };
}
