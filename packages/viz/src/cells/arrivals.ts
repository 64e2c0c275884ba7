// A call of `viz` cannot wait, and a tensor on the GPU cannot be read at once. So a call that is given
// one keeps its arguments as they are now, and does its work when the values have arrived.
import { getBackend, Tensor } from "@halfstep/engine";
import { moveToHost, NotOnHostError, onCpu } from "@halfstep/engine/host";

/** As deep as any call looks: its arguments, all series, one, its fields, and a list of tensors. */
const DEPTH = 5;

/** A copy that later changes do not reach. It starts a read of each tensor that is on the GPU. */
function freeze(value: unknown, reads: Promise<unknown>[], depth = DEPTH): unknown {
  if (value instanceof Tensor) {
    const present = value.snapshot();
    if (!present.store().isOnHost) reads.push(present.store().read());
    return present;
  }
  if (typeof value !== "object" || value === null || depth === 0) return value;
  if (ArrayBuffer.isView(value)) return structuredClone(value);
  const copy = (item: unknown): unknown => freeze(item, reads, depth - 1);
  if (Array.isArray(value)) return value.map(copy);
  if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [key, copy(item)]));
  if (Object.prototype.toString.call(value) !== "[object Object]") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)]));
}

/** The work of one view, done in the order in which it was asked for. */
export class Arrivals {
  #last: Promise<unknown> | undefined;

  /** Calls `accept` at once if it can. If not, it returns the promise that it will. */
  add<Args extends unknown[]>(accept: (...args: Args) => void, args: Args): Promise<void> | void {
    if (this.#last === undefined && getBackend() === "cpu") return accept(...args);
    const reads: Promise<unknown>[] = [];
    const frozen = freeze(args, reads) as Args;
    const work = (): void => onCpu(() => accept(...frozen));
    if (this.#last === undefined && reads.length === 0) return work();

    const done = Promise.all([this.#last, ...reads]).then(work);
    const last = Promise.allSettled([this.#last, done]).then(() => {
      if (this.#last === last) this.#last = undefined;
    });
    this.#last = last;
    return done;
  }
}

/** Computes on the CPU: at once, unless the work turns out to need tensors that are on the GPU. */
export function computeOnCpu<Result>(work: () => Result): Result | Promise<Result> {
  try {
    return onCpu(work);
  } catch (error) {
    if (!(error instanceof NotOnHostError)) throw error;
    return moveToHost().then(() => onCpu(work));
  }
}
