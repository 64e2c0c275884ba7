import { placeOf } from "../../place.ts";
import type { Finding } from "../../types.ts";
import { type Diagnosis, isOrdinaryRounding, kindOf } from "../faults.ts";
import { adviceFor } from "./fixes/index.ts";
import { messageFor } from "./messages.ts";
import { describeOperands } from "./operands.ts";
import { variableLabel } from "./variables.ts";

function matteredOf({ fault, consequence }: Diagnosis): Finding["mattered"] {
  const later =
    isOrdinaryRounding(fault) && fault.mattered !== fault.call ? fault.mattered : undefined;
  const call = later ?? (consequence?.type === "skippedSteps" ? undefined : consequence?.call);
  return (
    call && { op: call.partOf ?? call.label, phase: call.origin.phase, ...placeOf(call.origin) }
  );
}

/** The fields that only some findings have. */
function detailsOf(diagnosis: Diagnosis): Partial<Finding> {
  const { fault, variables } = diagnosis;
  const details: Partial<Finding> = {
    scope: fault.call.origin.scope || undefined,
    format: "formatName" in fault ? fault.formatName : undefined,
    mattered: matteredOf(diagnosis),
    variables: variables.length > 0 ? variables.map(variableLabel) : undefined,
    variable: variables.at(0)?.name,
    slot: fault.type === "faultySlot" ? fault.slot : undefined,
    share: fault.type === "lostUpdate" ? fault.share : undefined,
    lossScale: fault.type === "gradientUnderflow" ? fault.lossScale : undefined,
  };
  return Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined));
}

/** A diagnosis as users get it. */
export function toFinding(diagnosis: Diagnosis): Finding {
  const { fault } = diagnosis;
  const { label, partOf, origin, result } = fault.call;
  const { fix, remedy } = adviceFor(diagnosis);
  return {
    kind: kindOf(fault),
    op: partOf ?? label,
    dtype: result.dtype,
    count: fault.faulty.count,
    size: result.elements.length,
    phase: origin.phase,
    ...placeOf(origin),
    operands: describeOperands(fault),
    ...detailsOf(diagnosis),
    message: messageFor(diagnosis),
    fix,
    ...(remedy && { remedy }),
  };
}
