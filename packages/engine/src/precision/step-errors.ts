import type { Phase, StepError } from "./types.ts";

const MOST_STEPS = 512;
const PHASES = ["forward", "backward", "update"] as const;

const worse = (a: number | null, b: number | null): number | null =>
  a === null || b === null ? (a ?? b) : Math.max(a, b);

/** Splits a run's ops into training steps. In a long run, neighbouring steps share an entry. */
export class StepErrors {
  #entries: StepError[] = [];
  #stride = 1;
  #step = 0;
  #latest: Phase = "forward";
  readonly #forwardOps = new Set<object>();

  get entries(): StepError[] {
    return this.#entries;
  }

  /** Clipping between the backward pass and the update is forward too, but it is not a repeat. */
  #startsStep(op: object): boolean {
    return this.#latest === "update" || (this.#latest === "backward" && this.#forwardOps.has(op));
  }

  #halve(): void {
    const entries = this.#entries;
    this.#stride *= 2;
    this.#entries = entries.filter((_, i) => i % 2 === 0);
    this.#entries.forEach((entry, i) => {
      for (const phase of PHASES) entry[phase] = worse(entry[phase], entries[2 * i + 1][phase]);
    });
  }

  /** `op` is the same object for each call from one place. */
  add(op: object, phase: Phase, error: number): void {
    if (phase === "forward" && this.#startsStep(op)) {
      this.#step++;
      this.#latest = "forward";
      this.#forwardOps.clear();
    }
    if (phase === "forward") this.#forwardOps.add(op);
    else this.#latest = phase;
    if (this.#step >= MOST_STEPS * this.#stride) this.#halve();
    const entry = (this.#entries[Math.floor(this.#step / this.#stride)] ??= {
      step: this.#step,
      forward: null,
      backward: null,
      update: null,
    });
    entry[phase] = worse(entry[phase], error);
  }
}
