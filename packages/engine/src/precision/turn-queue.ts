/** A waiting call gives up when the one before it has run no op for this long. */
export const LONGEST_IDLE_SECONDS = 10;

export interface TurnTaker {
  /** Rises whenever it does something. */
  readonly activity: number;
}

interface Waiter {
  readonly taker: TurnTaker;
  readonly resolve: (hasTurn: boolean) => void;
}

/** Calls that run one at a time, in the order that they came. */
export class TurnQueue {
  #holder: TurnTaker | undefined = undefined;
  #waiters: Waiter[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined = undefined;

  get isEmpty(): boolean {
    return this.#holder === undefined;
  }

  /** Takes the turn if it is free. */
  tryToTake(taker: TurnTaker): boolean {
    this.#holder ??= taker;
    return this.#holder === taker;
  }

  /** Resolves to false if the holder stays idle: it may be waiting for this very call. */
  waitForTurn(taker: TurnTaker): Promise<boolean> {
    if (this.#timer === undefined) this.#watchHolder();
    return new Promise((resolve) => this.#waiters.push({ taker, resolve }));
  }

  /** Gives up the turn, or the place in the queue. */
  leave(taker: TurnTaker): void {
    this.#waiters = this.#waiters.filter((waiter) => waiter.taker !== taker);
    if (this.#holder === taker) {
      const next = this.#waiters.shift();
      this.#holder = next?.taker;
      // In a new task, so that the code which awaited the last call does not seem to be inside the next.
      if (next !== undefined) setTimeout(next.resolve, 0, true);
    }
    if (this.#waiters.length > 0) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #watchHolder(): void {
    const holder = this.#holder!;
    const { activity } = holder;
    this.#timer = setTimeout(() => {
      if (this.#holder !== holder || holder.activity !== activity) return this.#watchHolder();
      this.#timer = undefined;
      for (const { resolve } of this.#waiters.splice(0)) resolve(false);
    }, LONGEST_IDLE_SECONDS * 1000);
  }
}
