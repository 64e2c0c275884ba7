// What is known of the replicas that train one set of variables: who lags, and who is gone.
import type { BarrierTerms } from "../optim/sync-replicas.ts";
import type { TaskLink } from "./task-link.ts";

export type Worker = Pick<TaskLink, "death" | "error">;

export class Roster {
  readonly #workers: readonly Worker[];
  readonly #expected = new Set<Worker>();
  /** Those that were dead at the last update, which the others can therefore do without. */
  #spared: readonly Worker[] = [];
  #updates = 0;
  /** A replica is a step of a graph, which has terms of its own, on the task of some rank. */
  #steps = new WeakMap<BarrierTerms, number[]>();

  constructor(workers: readonly Worker[]) {
    this.#workers = workers;
  }

  /** These run a replica's step, or were asked to. */
  expect(tasks: readonly Worker[]): void {
    for (const task of tasks) this.#expected.add(task);
  }

  /**
   * Counts a replica's step, and tells whether it is a backup that has taken fewer than there were
   * updates. Such a one outlasts the others if all take the same number.
   */
  countStep(terms: BarrierTerms, rank: number): boolean {
    const steps = this.#steps.get(terms) ?? [];
    const taken = Math.min(steps[rank] ?? 0, this.#updates);
    steps[rank] = taken + 1;
    this.#steps.set(terms, steps);
    return terms.total > terms.needed && taken < this.#updates;
  }

  countUpdate(): void {
    this.#updates++;
    this.#spared = this.#workers.filter(({ death }) => death !== undefined);
  }

  /** Training starts again, perhaps with other replicas. */
  reset(): void {
    this.#updates = 0;
    this.#steps = new WeakMap();
    this.#spared = [];
    this.#expected.clear();
  }

  /** The workers that have died since the last update. */
  get dead(): Worker[] {
    return this.#workers.filter((task) => task.death !== undefined && !this.#spared.includes(task));
  }

  /** A dead worker without which too few replicas are left. */
  lostReplica({ needed, total }: BarrierTerms): Worker | undefined {
    const lost = this.#workers.filter((task) => task.death && this.#expected.has(task));
    const living = this.#workers.filter(({ death }) => death === undefined);
    if (total - lost.length < needed) return this.dead.find((task) => lost.includes(task));
    return living.length < needed ? this.dead[0] : undefined;
  }
}
