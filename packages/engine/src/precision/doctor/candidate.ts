import type { Origin } from "../../core/origin.ts";
import type { Call } from "./call.ts";
import type { Consequence, Divergence, Fault, NamedVariable } from "./faults.ts";

const LONGEST_PATH = 64;

/** Gives the fault, with any figures of the whole run, or undefined if it has proved harmless. */
export type Judgement = () => Fault | undefined;

/** A fault that may yet prove harmless, together with its repeats from the same place. */
export class Candidate {
  #fault: Fault;
  #judgement: Judgement | undefined = undefined;
  #isConfirmed = false;
  #unusedCarriers = 0;
  consequence: Consequence | undefined = undefined;
  divergence: Divergence | undefined = undefined;
  /** Whether it is an overflow that a smaller loss scale would prevent. */
  dependsOnScale: boolean = false;
  /** Another candidate that is known to have its cause. */
  #sibling: Candidate | undefined = undefined;
  /** The candidates that lay behind its value when it was first logged. */
  upstream: readonly Candidate[] = [];
  /** The earlier candidates that come from the same op's rounding, and show it in other ways. */
  readonly blamingSameOp: Set<Candidate> = new Set();
  /** The ops whose zeros it has turned into infinities or NaNs. What else those zeros do is no other cause. */
  readonly accomplices: Set<Call> = new Set();
  /** The later ops that must be wide too, if its own is to be of any use. */
  readonly path: Origin[] = [];
  /** The largest magnitude in the shadow run, among the values that the fault has made infinite. */
  peak: number = 0;
  /** The smallest, among those that it has made 0. */
  trough: number = Infinity;
  /** The variables that it or a repeat concerns, by their storage or by their name. */
  readonly variables: Map<unknown, NamedVariable> = new Map();

  constructor(fault: Fault) {
    this.#fault = fault;
  }

  get fault(): Fault {
    return this.#fault;
  }

  /** The same for all the candidates that are known to have one cause. */
  get root(): Candidate {
    return this.#sibling?.root ?? this;
  }

  joinWith(other: Candidate): void {
    if (this.root !== other.root) this.root.#sibling = other.root;
  }

  concern(variable: NamedVariable): void {
    this.variables.set(variable, variable);
  }

  passThrough(origin: Origin): void {
    if (origin.phase === "forward" && this.path.length < LONGEST_PATH) this.path.push(origin);
  }

  confirm(): void {
    this.#isConfirmed = true;
  }

  /** Counts the values that show the fault and that no op has used. While there is one, it holds. */
  countUnusedCarriers(change: 1 | -1): void {
    this.#unusedCarriers += change;
  }

  get hasDoneHarm(): boolean {
    return this.#isConfirmed || this.#unusedCarriers > 0;
  }

  /** From now on the judgement alone decides. */
  judgeBy(judgement: Judgement, fault: Fault = this.#fault): void {
    this.#judgement = judgement;
    this.#fault = fault;
  }

  /** The fault, if it would be reported were the run to end now. */
  verdict(): Fault | undefined {
    if (this.#judgement !== undefined) return this.#judgement();
    return this.hasDoneHarm ? this.#fault : undefined;
  }
}
