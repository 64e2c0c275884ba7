// Decides which replicas' gradients make up each synchronous step. The gradients themselves wait on
// the servers, and one decision here makes all the servers average the same ones.
import { FailedPreconditionError, UnavailableError } from "../numeric/errors.ts";
import type { BarrierTerms } from "../optim/sync-replicas.ts";
import { Roster, type Worker } from "./roster.ts";

/** How long to wait for a replica that is most likely not coming. */
const SHORT_WAIT_MS = 1000;
/** And for one that did not come the last time either. */
const SHORTEST_WAIT_MS = 50;

/** One run's place in the rounds. */
export interface Ticket {
  readonly runId: number;
  /** Orders the terms of the mean, so that its bits do not depend on who came first. */
  readonly rank: number;
  readonly terms: BarrierTerms;
  /** The round that was open when the run began. A later one has other weights. */
  readonly round: number;
  readonly session: { readonly isClosed: boolean };
}

interface Waiter {
  readonly ticket: Ticket;
  /** Whether it may return with no partner, as it must once the others have finished training. */
  readonly isBehind?: boolean;
  resolve(members: number[]): void;
  reject(error: unknown): void;
}

/** The steps of the replicas that train one set of variables. */
export class Rounds {
  dropped: number = 0;
  round: number = 0;
  readonly roster: Roster;
  readonly #isClusterBusy: () => boolean;
  /** The runs that have not yet brought their gradients, and whether each is behind. */
  readonly #computing = new Map<Ticket, boolean>();
  #waiting: Waiter[] = [];
  /** While one run applies the mean: that run, the others in it, and those that came too late. */
  #update: { chief: Ticket; members: Waiter[]; late: Waiter[] } | undefined;
  #wasAlone = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `isClusterBusy` tells of other runs, such as a replica's evaluation between two steps. */
  constructor(workers: readonly Worker[], isClusterBusy: () => boolean) {
    this.roster = new Roster(workers);
    this.#isClusterBusy = isClusterBusy;
  }

  enter(ticket: Ticket): void {
    this.#computing.set(ticket, this.roster.countStep(ticket.terms, ticket.rank));
    this.#watch();
  }

  /** Gives the run that fills a round its members' runs. The others get none, once it has finished. */
  arrive(ticket: Ticket): Promise<number[]> {
    return new Promise((resolve, reject) => {
      const waiter = { ticket, isBehind: this.#computing.get(ticket), resolve, reject };
      if (!this.#computing.delete(ticket)) return resolve([]);
      if (this.#update !== undefined || ticket.round < this.round) {
        this.dropped++;
        if (this.#update === undefined) resolve([]);
        else this.#update.late.push(waiter);
      } else if (this.#waiting.length + 1 < ticket.terms.needed) this.#waiting.push(waiter);
      else {
        this.#update = { chief: ticket, members: this.#waiting.splice(0), late: [] };
        const tickets = [...this.#update.members.map((each) => each.ticket), ticket];
        resolve(
          tickets.sort((a, b) => a.rank - b.rank || a.runId - b.runId).map(({ runId }) => runId),
        );
      }
      this.#watch();
    });
  }

  /** The run has no more to do here. If it applied the mean, or failed to, the next round opens. */
  leave(ticket: Ticket, failure?: { error: unknown }): void {
    this.#computing.delete(ticket);
    for (const waiter of this.#takeWaiting((each) => each.ticket === ticket)) waiter.resolve([]);
    if (this.#update?.chief === ticket) {
      const { members, late } = this.#update;
      this.#update = undefined;
      this.#wasAlone = false;
      this.round++;
      this.roster.countUpdate();
      if (failure) for (const member of members) member.reject(failure.error);
      for (const waiter of [...members, ...late]) waiter.resolve([]);
    }
    this.#watch();
  }

  /** The weights are being replaced, so every gradient that is under way is stale. */
  outdate(): void {
    this.round++;
    this.#drop(this.#waiting.splice(0));
    this.#wasAlone = false;
    this.roster.reset();
    this.#watch();
  }

  #takeWaiting(isChosen: (waiter: Waiter) => boolean | undefined): Waiter[] {
    const chosen = this.#waiting.filter(isChosen);
    this.#waiting = this.#waiting.filter((each) => !chosen.includes(each));
    return chosen;
  }

  #drop(waiters: readonly Waiter[]): void {
    this.dropped += waiters.length;
    for (const waiter of waiters) waiter.resolve([]);
  }

  /** Calls back once no update needs the run's gradients. */
  afterUse(ticket: Ticket, callback: () => void): void {
    const members = this.#update?.members ?? [];
    if (!members.some((each) => each.ticket === ticket)) callback();
    else members.push({ ticket, resolve: callback, reject() {} });
  }

  /** While runs wait and none is at work, only the user's program can start another. It may never. */
  #watch(waited: number = 0): void {
    clearTimeout(this.#timer);
    if (this.#waiting.length === 0 || this.#computing.size > 0) return;
    const { terms } = this.#waiting[0].ticket;
    const isCatchingUp = this.#wasAlone && this.#waiting.some(({ isBehind }) => isBehind);
    const wait = Math.min(
      isCatchingUp ? SHORTEST_WAIT_MS : SHORT_WAIT_MS,
      terms.timeoutInMs - waited,
    );
    // Summed from the waits, so that time for which the program holds the thread does not count.
    this.#timer = setTimeout(
      () => this.#review(terms, this.#isClusterBusy() ? waited : waited + wait),
      wait,
    );
  }

  /** Ends the waits that have no more point. */
  #review(terms: BarrierTerms, waited: number): void {
    for (const waiter of this.#takeWaiting(({ ticket }) => ticket.session.isClosed)) {
      const reason = "run: this session was closed while its step waited for the other replicas.";
      waiter.reject(new FailedPreconditionError(reason));
    }
    const lost = this.roster.lostReplica(terms);
    if (lost !== undefined) return this.#fail(terms, lost.error.message);
    const backups = this.#takeWaiting(({ isBehind }) => isBehind);
    this.#drop(backups);
    this.#wasAlone ||= backups.length > 0;
    if (waited < terms.timeoutInMs) return this.#watch(waited);
    const advice =
      this.roster.dead[0]?.error.message ??
      "Run them side by side, as in Promise.all(sessions.map((session) => session.run(step))), " +
        "or raise timeoutInMs.";
    this.#fail(terms, `No other replica has come in ${waited} ms. ${advice}`);
  }

  #fail({ needed }: BarrierTerms, reason: string): void {
    const waiting = this.#waiting.splice(0);
    const message = `SyncReplicasOptimizer: the step has ${waiting.length} of its ${needed} gradients. ${reason}`;
    for (const waiter of waiting) waiter.reject(new UnavailableError(message));
  }
}
