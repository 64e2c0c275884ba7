import { expose, type Remote, wrap } from "comlink";
import { deviceOfTask } from "../graph/device-name.ts";
import * as errors from "../numeric/errors.ts";
import type { ClientApi, TaskApi } from "./protocol.ts";
import { startThread, type Thread } from "./thread.ts";

const ERROR_CLASSES: Partial<Record<string, new (message: string) => Error>> = {
  ...errors,
  TypeError,
  RangeError,
};

/** An error crosses to this thread as its name and message. */
function revived(error: Error): Error {
  return new (ERROR_CLASSES[error.name] ?? Error)(error.message);
}

/** The program's end of a task. */
export class TaskLink {
  readonly name: string;
  readonly device: string;
  readonly api: Remote<TaskApi>;
  /** Why it is dead, once it is. */
  death: string | undefined = undefined;
  readonly #port: MessagePort;
  readonly #thread: Thread;
  readonly #watchers = new Set<(error: Error) => void>();
  #ended: Promise<unknown> | undefined;

  constructor(job: string, index: number, script: string, client: ClientApi) {
    this.name = `/job:${job}/task:${index}`;
    this.device = deviceOfTask(job, index);
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.#thread = startThread(script, port2, (reason) => void this.end(reason));
    expose(client, port1);
    this.api = wrap(port1);
    // In Node, the thread alone is to decide whether the process waits.
    (port1 as { unref?(): void }).unref?.();
  }

  get error(): Error {
    return new errors.UnavailableError(`The task ${this.name} is unavailable: ${this.death}.`);
  }

  /** Tells of its death, until the returned function is called. Till then it counts as busy. */
  watch(onDeath: (error: Error) => void): () => void {
    if (this.death !== undefined) throw this.error;
    const watcher = (error: Error): void => onDeath(error);
    if (this.#watchers.add(watcher).size === 1) this.#thread.setBusy(true);
    return () => {
      this.#watchers.delete(watcher);
      if (this.#watchers.size === 0 && this.death === undefined) this.#thread.setBusy(false);
    };
  }

  /** A call that fails if the task dies, where Comlink's would wait for ever. */
  async call<T>(request: (api: Remote<TaskApi>) => Promise<T>): Promise<T> {
    let unwatch: (() => void) | undefined;
    try {
      return await new Promise<T>((resolve, reject) => {
        unwatch = this.watch(reject);
        request(this.api).then(resolve, (error: Error) => reject(revived(error)));
      });
    } finally {
      unwatch?.();
    }
  }

  async end(reason: string): Promise<void> {
    if (this.death === undefined) {
      this.death = reason;
      this.#port.close();
      this.#thread.setBusy(true);
      this.#ended = this.#thread.terminate();
      for (const watcher of this.#watchers) watcher(this.error);
    }
    await this.#ended;
  }
}
