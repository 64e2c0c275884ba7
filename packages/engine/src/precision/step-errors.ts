// Splits a run's ops into training steps. A step lasts until a weight that it has updated is about to
// be updated again. So clipping, accumulation, evaluation and further optimizers are all part of it.
import type { GradientAnnotation } from "../autodiff/backward.ts";
import type { Observation } from "../core/observer.ts";
import type { Origin } from "../core/origin.ts";
import type { WeightAnnotation } from "../optim/annotations.ts";
import { isWrite } from "./shadow.ts";
import type { Phase, StepError } from "./types.ts";

const MOST_STEPS = 512;
const PHASES = ["forward", "backward", "update"] as const;

type PhaseErrors = Record<Phase, number | null>;

const none = (): PhaseErrors => ({ forward: null, backward: null, update: null });
const isEmpty = (errors: PhaseErrors): boolean => PHASES.every((phase) => errors[phase] === null);

function raise(target: PhaseErrors, phase: Phase, error: number): void {
  target[phase] = Math.max(target[phase] ?? 0, error);
}

function mergeInto(target: PhaseErrors, errors: Partial<PhaseErrors>): void {
  for (const phase of PHASES) {
    const error = errors[phase] ?? null;
    if (error !== null) raise(target, phase, error);
  }
}

/** The errors of a series of steps. In a long one, neighbouring steps share an entry. */
class Series {
  #entries: StepError[] = [];
  #stride = 1;
  #count = 0;

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  addStep(errors: PhaseErrors): void {
    if (this.#count === MOST_STEPS * this.#stride) this.#halve();
    if (this.#count % this.#stride === 0) this.#entries.push({ step: this.#count, ...none() });
    this.#count++;
    this.extendStep(errors);
  }

  extendStep(errors: Partial<PhaseErrors>): void {
    mergeInto(this.#entries.at(-1)!, errors);
  }

  /** Ends the series. What is left is a step if it has a gradient, and otherwise part of the last. */
  conclude(rest: PhaseErrors): StepError[] {
    if (isEmpty(rest)) return this.#entries;
    if (this.isEmpty || rest.backward !== null) this.addStep(rest);
    else this.extendStep(rest);
    return this.#entries;
  }

  #halve(): void {
    const entries = this.#entries;
    this.#stride *= 2;
    this.#entries = entries.filter((_, i) => i % 2 === 0);
    this.#entries.forEach((entry, i) => mergeInto(entry, entries[2 * i + 1]));
  }
}

export class StepErrors {
  readonly #steps = new Series();
  /** Since the last update. Only the next one can tell which step they belong to. */
  #pending = none();
  /** The storage of the weights that the latest step has updated. */
  readonly #updated = new Set<object>();
  /** The variables whose gradient has been taken since they were last written. */
  readonly #differentiated = new WeakSet<object>();

  /** In a run that updates no variable, each backward pass is a step. */
  readonly #passes = new Series();
  #pass = none();
  readonly #sitesOfPass = new Set<string>();

  /** Ends the run. */
  conclude(): StepError[] {
    return this.#steps.isEmpty
      ? this.#passes.conclude(this.#pass)
      : this.#steps.conclude(this.#pending);
  }

  /** `site` is the same for each call from one place. */
  add(site: string, { phase, variable }: Origin, error: number): void {
    // After its weights, an optimizer updates what they share, such as Adam's powers of beta.
    const endsUpdate = phase === "update" && variable === undefined && isEmpty(this.#pending);
    if (endsUpdate && !this.#steps.isEmpty) this.#steps.extendStep({ update: error });
    else raise(this.#pending, phase, error);

    if (phase === "forward") {
      // Clipping after the backward pass is forward too, but it is not a repeat.
      if (this.#pass.backward !== null && this.#sitesOfPass.has(site)) {
        this.#passes.addStep(this.#pass);
        this.#pass = none();
        this.#sitesOfPass.clear();
      }
      this.#sitesOfPass.add(site);
    }
    raise(this.#pass, phase, error);
  }

  /** Watches for updates: an optimizer's, or a write by hand to a variable that has a gradient. */
  observe(observation: Observation): void {
    if (observation.kind === "annotation") {
      const annotation = observation.annotation as WeightAnnotation | GradientAnnotation;
      if (annotation.type === "weight") this.#noteUpdate(annotation.variable);
      else if (annotation.type === "gradient" && annotation.variable !== undefined) {
        this.#differentiated.add(annotation.variable);
      }
    } else if (observation.kind === "op" && isWrite(observation)) {
      const { variable, origin } = observation;
      const hadGradient = variable !== undefined && this.#differentiated.delete(variable);
      if (hadGradient && origin.phase !== "update") this.#noteUpdate(variable);
    }
  }

  #noteUpdate(weight: object): void {
    if (this.#steps.isEmpty || this.#updated.has(weight)) {
      this.#steps.addStep(this.#pending);
      this.#updated.clear();
    } else this.#steps.extendStep(this.#pending);
    this.#updated.add(weight);
    this.#pending = none();
  }
}
