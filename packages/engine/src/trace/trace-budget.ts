// Compiling costs as much as dozens of eager calls. So a function that could never reuse its program,
// because it reads a number that changes at every call, is better run as it is.

/** So many traces may follow each other at once. */
const BURST = 8;
/** After those, a trace waits for so many calls, and for twice as many if the last went unused. */
const LEAST_INTERVAL = 32;

export class TraceBudget {
  #tracesLeft = BURST;
  #interval = LEAST_INTERVAL;
  #callsCounted = 0;
  #isLastTraceUnused = false;

  get allowsTrace(): boolean {
    return this.#tracesLeft > 0;
  }

  countCall({ isReused }: { isReused: boolean }): void {
    if (isReused) this.#isLastTraceUnused = false;
    if (++this.#callsCounted < (this.#isLastTraceUnused ? this.#interval : LEAST_INTERVAL)) return;
    this.#interval = this.#isLastTraceUnused ? 2 * this.#interval : LEAST_INTERVAL;
    this.#tracesLeft = Math.min(this.#tracesLeft + 1, BURST);
    this.#callsCounted = 0;
  }

  countTrace(): void {
    this.#tracesLeft--;
    this.#isLastTraceUnused = true;
  }
}
