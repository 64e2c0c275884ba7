import { siteKey } from "../place.ts";
import { type Consequence, type Diagnosis, type Fault, kindOf } from "./faults.ts";

/** Each candidate holds its op's operands, so this bounds the memory of a long run. */
const MOST_CANDIDATES = 256;

/** Gives the fault, with any figures of the whole run, or undefined if it has proved harmless. */
export type Judgement = () => Fault | undefined;

/** A fault that may yet prove harmless, together with its repeats from the same place. */
export class Candidate {
  #fault: Fault;
  #judgement: Judgement | undefined = undefined;
  #isConfirmed = false;
  #unusedCarriers = 0;
  consequence: Consequence | undefined = undefined;

  constructor(fault: Fault) {
    this.#fault = fault;
  }

  get fault(): Fault {
    return this.#fault;
  }

  confirm(): void {
    this.#isConfirmed = true;
  }

  /** Counts the values that show the fault and that no op has used. While there is one, it holds. */
  countUnusedCarriers(change: 1 | -1): void {
    this.#unusedCarriers += change;
  }

  /** From now on the judgement alone decides. */
  judgeBy(judgement: Judgement, fault: Fault = this.#fault): void {
    this.#judgement = judgement;
    this.#fault = fault;
  }

  /** The fault, if it would be reported were the run to end now. */
  verdict(): Fault | undefined {
    if (this.#judgement !== undefined) return this.#judgement();
    return this.#isConfirmed || this.#unusedCarriers > 0 ? this.#fault : undefined;
  }
}

/** What tells a fault from others of its kind, op and place. */
function subjectOf(fault: Fault): string {
  if (fault.type === "roundedHyperparameter") return fault.name;
  if (fault.type === "lostUpdate") return `${fault.variable} ${fault.call.result.shape.join()}`;
  return "";
}

/** Equal for a fault and its repeats. */
function keyOf(fault: Fault): string {
  // Data with NaNs in it is one cause, however many ops meet it.
  if (fault.type === "outOfDomain" && fault.wasGivenNaN) return "given NaN";
  const { label, result, origin } = fault.call;
  return `${kindOf(fault)} ${label} ${result.dtype} ${siteKey(origin)} ${subjectOf(fault)}`;
}

export class FaultLog {
  readonly #candidates = new Map<string, Candidate>();

  /** Logs a fault that is not yet known to matter. A repeat gets the candidate of the first. */
  suspect(fault: Fault): Candidate {
    const key = keyOf(fault);
    const known = this.#candidates.get(key);
    if (known !== undefined) return known;
    const candidate = new Candidate(fault);
    if (this.#candidates.size < MOST_CANDIDATES) this.#candidates.set(key, candidate);
    return candidate;
  }

  report(fault: Fault): void {
    this.suspect(fault).confirm();
  }

  /** Logs a fault that is judged on the whole run. It holds if any of its repeats does. */
  defer(fault: Fault, judgement: Judgement): void {
    const candidate = this.suspect(fault);
    // What has looked harmless so far gives way, as this repeat may not be.
    if (candidate.fault === fault || candidate.verdict() === undefined) {
      candidate.judgeBy(judgement, fault);
    }
  }

  /** As `defer`, for a fault whose figures are known already. */
  reportIf(fault: Fault, holds: () => boolean): void {
    this.defer(fault, () => (holds() ? fault : undefined));
  }

  /** In the order that they first happened. */
  diagnoses(): Diagnosis[] {
    return [...this.#candidates.values()].flatMap((candidate) => {
      const fault = candidate.verdict();
      return fault === undefined ? [] : { fault, consequence: candidate.consequence };
    });
  }
}
