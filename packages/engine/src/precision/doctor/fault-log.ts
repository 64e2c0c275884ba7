import { siteKey } from "../place.ts";
import type { Call } from "./call.ts";
import { Candidate, type Judgement } from "./candidate.ts";
import { diagnosesOf } from "./causes.ts";
import { type Diagnosis, type Fault, isOrdinaryRounding, kindOf, losesDigits } from "./faults.ts";
import { type Provenance, recentUnion } from "./provenance.ts";
import type { ValueTable, ValueTables } from "./value-tables.ts";

/** What tells a fault from others of its kind, op and place. */
function subjectOf(fault: Fault): string {
  if (fault.type === "roundedHyperparameter") return fault.name;
  if (fault.type === "flatValues" || fault.type === "saturatedScores") return fault.type;
  return "subject" in fault ? String(fault.subject) : "";
}

/** Equal for a fault and its repeats. */
function keyOf(fault: Fault): string {
  // Data with NaNs in it is one cause, however many ops meet it.
  if (fault.type === "outOfDomain" && fault.wasGivenNaN) return "given NaN";
  const { label, result, origin } = fault.call;
  const kind = isOrdinaryRounding(fault) ? "rounding" : kindOf(fault);
  return `${kind} ${label} ${result.dtype} ${siteKey(origin)} ${subjectOf(fault)}`;
}

/** It needs no limit: there is at most one candidate for each op in the code and each variable. */
export class FaultLog {
  readonly #candidates = new Map<string, Candidate>();
  /** The last few candidates that were logged for each value, or for those that it came from. */
  readonly #upstream: ValueTable<readonly Candidate[]>;
  /** By the op whose rounding they blame. */
  readonly #blaming = new WeakMap<Call, Set<Candidate>>();
  #subject: Provenance | undefined = undefined;

  constructor(tables: ValueTables) {
    this.#upstream = tables.create<readonly Candidate[]>({
      inherit: recentUnion,
      outlivesStep: true,
    });
  }

  /** What is logged from now on is about this value. */
  focusOn(value: Provenance | undefined): void {
    this.#subject = value;
  }

  /** Logs a fault that is not yet known to matter. A repeat gets the candidate of the first. */
  suspect(fault: Fault): Candidate {
    const key = keyOf(fault);
    const candidate = this.#candidates.get(key) ?? new Candidate(fault);
    this.#candidates.set(key, candidate);
    const { variable } = fault.call.origin;
    if (variable !== undefined && fault.type === "overflow")
      candidate.variables.set(variable, { name: variable });
    if (losesDigits(fault)) this.#noteBlame(candidate, fault);
    if (this.#subject !== undefined && !isOrdinaryRounding(fault)) {
      const known = this.#upstream.get(this.#subject) ?? [];
      if (candidate.fault === fault) candidate.upstream = known;
      this.#upstream.set(this.#subject, recentUnion([known, [candidate]]));
    }
    return candidate;
  }

  #noteBlame(candidate: Candidate, fault: Fault): void {
    const blamed = fault.type === "cancellation" ? fault.lostIn : fault.call;
    const others = this.#blaming.get(blamed) ?? new Set();
    for (const other of others) candidate.blamingSameOp.add(other);
    this.#blaming.set(blamed, others.add(candidate));
  }

  report(fault: Fault): Candidate {
    const candidate = this.suspect(fault);
    candidate.confirm();
    return candidate;
  }

  /** Logs a fault that is judged on the whole run. It holds if any of its repeats does. */
  defer(fault: Fault, judgement: Judgement): Candidate {
    const candidate = this.suspect(fault);
    // What has looked harmless so far gives way, as this repeat may not be.
    if (candidate.fault === fault || candidate.verdict() === undefined) {
      candidate.judgeBy(judgement, fault);
    }
    return candidate;
  }

  /** As `defer`, for a fault whose figures are known already. It also holds if it has done harm. */
  reportIf(fault: Fault, holds: () => boolean): Candidate {
    const candidate: Candidate = this.defer(fault, () =>
      candidate.hasDoneHarm || holds() ? fault : undefined,
    );
    return candidate;
  }

  /** Whether a fault that passes the test, and holds, lies behind the value. */
  explains(value: Provenance, test: (fault: Fault) => boolean = () => true): boolean {
    const candidates = this.#upstream.get(value) ?? [];
    return candidates.some((each) => test(each.fault) && each.verdict() !== undefined);
  }

  /** In the order that they first happened, with one for each cause. */
  diagnoses(): Diagnosis[] {
    return diagnosesOf([...this.#candidates.values()]);
  }
}
