// Hands each device its share of a run, and gathers the results. The devices then talk directly.
import type { Tensor } from "../core/tensor.ts";
import { LOCAL_DEVICE } from "../graph/device-name.ts";
import type { BarrierTerms } from "../optim/sync-replicas.ts";
import { bytesIn, Executor, type Host, packAll, unpackAll } from "./executor.ts";
import type { Plan } from "./plan.ts";
import type { Outcome, RunRequest, Values } from "./protocol.ts";
import { Rounds, type Ticket } from "./rounds.ts";
import { isServer } from "./steps.ts";
import type { TaskLink } from "./task-link.ts";

/** Tasks keep this many compiled plans. A session that is dropped unclosed cannot say so. */
const MOST_PLANS = 128;

/** The session that asks for a run. */
export interface Caller {
  readonly target: TaskLink;
  readonly session: Ticket["session"];
  readonly withVariables: Host["withVariables"];
}

export class Master {
  /** For what runs in the program itself: ops on variables from outside the graph. */
  readonly executor: Executor = new Executor();
  /** By device. */
  readonly tasks = new Map<string, TaskLink>();
  /** By sender, then by receiver. */
  readonly bytes = new Map<string, Map<string, number>>();
  readonly rounds = new Map<string, Rounds>();
  /** The plans that the devices have, the one used last at the end. */
  readonly #loaded = new Set<Plan>();
  #runCount = 0;
  /** How many runs are under way that wait for no replica. */
  #plainRuns = 0;

  #count(from: string, to: string, bytes: number): void {
    const sent = this.bytes.get(from) ?? new Map<string, number>();
    if (from !== to) this.bytes.set(from, sent.set(to, (sent.get(to) ?? 0) + bytes));
  }

  #roundsOf({ key }: BarrierTerms): Rounds {
    if (!this.rounds.has(key)) {
      const workers = [...this.tasks.values()].filter(({ device }) => !isServer(device));
      this.rounds.set(key, new Rounds(workers, () => this.#plainRuns > 0));
    }
    return this.rounds.get(key)!;
  }

  /** The living devices that have a part in the plan. */
  #executorsOf(plan: Plan): { abort(runId: number): unknown; forget(planId: number): unknown }[] {
    const tasks = [...plan.partitions.keys()].flatMap((device) => this.tasks.get(device) ?? []);
    return [this.executor, ...tasks.filter(({ death }) => !death).map(({ api }) => api)];
  }

  forget(plan: Plan): void {
    if (this.#loaded.delete(plan)) for (const each of this.#executorsOf(plan)) each.forget(plan.id);
  }

  async close(): Promise<void> {
    const ends = [...this.tasks.values()].map((task) => task.end("its cluster was closed"));
    for (const plan of this.#loaded) this.forget(plan);
    await Promise.all(ends);
  }

  /** Sends every request in one turn, so that each device gets the runs in the order of their numbers. */
  #dispatch(plan: Plan, runId: number, feeds: Values[], host: Host): Promise<Values>[] {
    const isKnown = this.#loaded.delete(plan);
    if (this.#loaded.add(plan).size > MOST_PLANS) this.forget(this.#loaded.values().next().value!);
    return [...plan.partitions].map(async ([device, partition], i) => {
      const request: RunRequest = {
        runId,
        planId: plan.id,
        partition: isKnown ? undefined : partition,
        feeds: feeds[i],
      };
      const task = this.tasks.get(device);
      const outcome: Outcome = await (task?.call((api) => api.run(request)) ??
        this.executor.run(request, host));
      this.#count(
        LOCAL_DEVICE,
        device,
        bytesIn(request.feeds) + bytesIn(request.partition?.constants ?? {}),
      );
      this.#count(device, LOCAL_DEVICE, bytesIn(outcome.fetched));
      for (const [to, bytes] of Object.entries(outcome.bytesSent)) this.#count(device, to, bytes);
      return outcome.fetched;
    });
  }

  /** The fetched values, by name. */
  async run(
    plan: Plan,
    feeds: ReadonlyMap<string, Tensor>,
    caller: Caller,
  ): Promise<Map<string, Tensor>> {
    const { target, session, withVariables } = caller;
    for (const [key, rounds] of this.rounds) {
      const isReset = plan.replaces.some((name) => key.split(" ").includes(name));
      if (isReset && plan.barriers.length === 0) rounds.outdate();
    }
    const openRounds = plan.barriers.map((terms) => this.#roundsOf(terms).round);
    const packing = [...plan.partitions.values()].map((partition) =>
      packAll(partition.feeds, feeds),
    );
    const [packed] = await Promise.all([Promise.all(packing), plan.ready]);
    const involved = [
      target,
      ...[...plan.partitions.keys()].flatMap((name) => this.tasks.get(name) ?? []),
    ];
    for (const terms of plan.barriers) this.#roundsOf(terms).roster.expect(involved);
    const dead = involved.find(({ death }) => death !== undefined);
    if (dead !== undefined) throw dead.error;

    const runId = ++this.#runCount;
    const rank = [...this.tasks.values()].indexOf(target);
    const tickets = new Map(
      plan.barriers.map((terms, i): [string, Ticket] => [
        terms.key,
        { runId, rank, terms, round: openRounds[i], session },
      ]),
    );
    for (const ticket of tickets.values()) this.#roundsOf(ticket.terms).enter(ticket);
    const passBarrier: Host["passBarrier"] = async ({ terms, isExit }) => {
      const rounds = this.#roundsOf(terms);
      const ticket = tickets.get(terms.key)!;
      if (!isExit) return rounds.arrive(ticket);
      rounds.leave(ticket);
      return [];
    };
    let watches: (() => void)[] = [];
    if (tickets.size === 0) this.#plainRuns++;
    try {
      const death = new Promise<never>((_, reject) => {
        watches = involved.map((task) => task.watch(reject));
      });
      const partitions = this.#dispatch(plan, runId, packed, { withVariables, passBarrier });
      return unpackAll(
        Object.assign({}, ...(await Promise.race([Promise.all(partitions), death]))),
      );
    } catch (error) {
      this.#abandon(plan, runId, [...tickets.values()], error);
      throw error;
    } finally {
      if (tickets.size === 0) this.#plainRuns--;
      for (const unwatch of watches) unwatch();
    }
  }

  #abandon(plan: Plan, runId: number, tickets: Ticket[], error: unknown): void {
    const uses = tickets.map((ticket) => {
      const rounds = this.#roundsOf(ticket.terms);
      rounds.leave(ticket, { error });
      return new Promise<void>((resolve) => rounds.afterUse(ticket, resolve));
    });
    void Promise.all(uses).then(() => {
      for (const each of this.#executorsOf(plan)) each.abort(runId);
    });
  }
}
