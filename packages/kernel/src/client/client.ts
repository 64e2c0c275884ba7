import { readBundle } from "../notebook/fields.ts";
import { readOutput } from "../notebook/read-output.ts";
import type { BackendName, BackendState, Lookup, WorkerEvent } from "../protocol.ts";
import type { ExecuteReply, KernelOptions, KernelStatus, VariableInfo } from "../types.ts";
import { Connection, settlesWithin } from "./connection.ts";
import { Execution, notify } from "./execution.ts";
import { answer } from "./host-requests.ts";
import type { CellOptions, KernelEvent, NotebookKernel, NotebookKernelOptions } from "./types.ts";

const INTERRUPT_PATIENCE_MS = 1_000;
const REST_MS = 30;
/** How many finished runs with no cell id still get their timers' output. */
const MAX_UNNAMED_RUNS = 100;

function ignore(): void {}

/** A cell can forge its worker's messages, so only text and flags are taken from one. */
function readBackend({ name, adapter, problem }: BackendState): BackendState {
  return {
    name: name === "webgpu" ? name : "cpu",
    adapter: adapter && { name: String(adapter.name), isSoftware: adapter.isSoftware === true },
    problem: problem && String(problem),
  };
}

class Client implements NotebookKernel {
  readonly ready: Promise<void>;
  status: KernelStatus = "starting";
  allowNetwork: boolean;
  private readonly options: NotebookKernelOptions;
  private readonly listeners = new Set<(event: KernelEvent) => void>();
  private readonly queue: Execution[] = [];
  /** By run id: those that may still get output. */
  private readonly runs = new Map<number, Execution>();
  private connection!: Connection;
  private running: Execution | undefined;
  private interrupting: Promise<unknown> | undefined;
  /** Why no cell can run. */
  private failure: unknown;
  private backend: BackendName = "cpu";
  private hasNews = false;
  private isResting = false;
  private disposed = false;
  private runCount = 0;
  private executionCount = 0;

  constructor(options: NotebookKernelOptions) {
    this.options = options;
    this.allowNetwork = options.allowNetwork === true;
    this.ready = this.connect();
    this.ready.catch(ignore);
  }

  async execute(code: string, options: CellOptions = {}): Promise<ExecuteReply> {
    if (typeof code !== "string") throw new TypeError("A cell's code must be a string.");
    if (this.status === "dead") throw this.failure;
    const execution = new Execution(code, options);
    this.queue.push(execution);
    this.advance();
    return execution.reply;
  }

  async interrupt(): Promise<boolean> {
    for (const execution of this.queue.splice(0)) execution.finish("interrupted");
    if (this.status === "starting" || this.status === "dead") return true;
    const { connection, running } = this;
    // Until the worker has its next token, it would interrupt the next cell too.
    this.interrupting ??= Promise.allSettled([connection.interrupt(), running?.reply]).then(() => {
      if (connection !== this.connection) return;
      this.interrupting = undefined;
      this.advance();
    });
    return settlesWithin(this.interrupting, INTERRUPT_PATIENCE_MS);
  }

  setBackend(name: BackendName): Promise<void> {
    this.backend = name;
    // If the worker goes first, the next one takes up the choice.
    return this.connection.call((api) => api.setBackend(name)).catch(ignore);
  }

  variables(): Promise<VariableInfo[]> {
    return this.connection.call((api) => api.variables());
  }

  lookUp(path: readonly string[]): Promise<Lookup | undefined> {
    return this.connection.call((api) => api.lookUp(path));
  }

  query(id: string, request: unknown): Promise<unknown> {
    return this.connection.call(async (api) => api.query(id, request));
  }

  download(id: string): Uint8Array<ArrayBuffer> | undefined {
    return [...this.runs.values()].find(({ downloads }) => downloads.has(id))?.downloads.get(id);
  }

  async restart({ allowNetwork = this.allowNetwork }: KernelOptions = {}): Promise<void> {
    if (this.disposed) throw this.failure;
    this.allowNetwork = allowNetwork;
    await Promise.all([this.disconnect("The kernel was restarted."), this.connect()]);
  }

  async dispose(): Promise<void> {
    const reason = "The kernel has been disposed.";
    [this.disposed, this.failure] = [true, new Error(reason)];
    const closing = this.disconnect(reason);
    this.runs.clear();
    this.setStatus("dead");
    await closing;
  }

  subscribe(listener: (event: KernelEvent) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private async connect(): Promise<void> {
    const connection = new Connection({
      allowNetwork: this.allowNetwork,
      folder: this.options.folder,
      heapMegabytes: this.options.heapMegabytes,
      onMessage: (message) => this.receive(message as WorkerEvent[]),
      onDeath: (reason) => this.replaceDeadWorker(reason),
    });
    this.connection = connection;
    this.executionCount = 0;
    this.setStatus("starting");
    const isCurrent = (): boolean => connection === this.connection && !this.disposed;
    try {
      await connection.ready;
      if (this.options.keepsBackend && isCurrent()) await this.setBackend(this.backend);
    } catch (error) {
      if (!isCurrent()) return;
      this.failure = error;
      for (const execution of this.queue.splice(0)) execution.reject(error);
      this.setStatus("dead");
      this.emit({ type: "crash", message: (error as Error).message });
      throw error;
    }
    if (!isCurrent()) return;
    this.setStatus(this.queue.length > 0 ? "busy" : "idle");
    this.advance();
  }

  private disconnect(reason: string): Promise<void> {
    for (const execution of [this.running, ...this.queue.splice(0)]) {
      execution?.finish("interrupted");
    }
    this.running = this.interrupting = undefined;
    return this.connection.close(reason);
  }

  private replaceDeadWorker(reason: string): void {
    const message = `${reason} It has been restarted, and its variables are lost.`;
    this.running?.crash(message);
    this.restart().catch(ignore);
    this.emit({ type: "crash", message });
  }

  private advance(): void {
    if (this.status === "starting" || this.status === "dead") return;
    const next = this.running || this.interrupting ? undefined : this.queue.shift();
    if (next) this.begin(next);
    else this.setStatus(this.running || this.queue.length > 0 ? "busy" : "idle");
  }

  private begin(execution: Execution): void {
    const { code, options } = execution;
    const { cellId, controls = {}, executionCount = ++this.executionCount } = options;
    const sameCell = [...this.runs].filter(([, run]) => run.options.cellId === cellId);
    const forgotten = cellId === undefined ? sameCell.slice(0, -MAX_UNNAMED_RUNS) : sameCell;
    for (const [id] of forgotten) this.runs.delete(id);

    const runId = ++this.runCount;
    execution.executionCount = executionCount;
    this.runs.set(runId, (this.running = execution));
    // If the worker goes first, `disconnect` ends the execution.
    this.connection
      .call((api) => api.execute({ runId, executionCount, code, cellId, controls }))
      .catch(ignore);
    this.setStatus("busy");
    notify(options.onStart, executionCount);
  }

  private receive(events: WorkerEvent[]): void {
    for (const event of events) this.handle(event);
    this.hasNews = true;
    if (!this.isResting) this.announce();
  }

  /** Then it rests, as a page that drew each line of a steady stream would never catch up. */
  private announce(): void {
    this.isResting = this.hasNews;
    if (!this.hasNews) return;
    this.hasNews = false;
    for (const execution of this.runs.values()) execution.announceChanges();
    setTimeout(() => this.announce(), REST_MS);
  }

  private handle(event: WorkerEvent): void {
    if (event.type === "request") {
      const { connection } = this;
      answer(event.request, this.options.files)
        .then((result) => connection.call((api) => api.answer(event.requestId, result)))
        .catch(ignore);
    } else if (event.type === "backend") {
      const backend = readBackend(event.backend);
      this.backend = backend.name;
      this.emit({ type: "backend", backend });
    } else if (event.type === "update") {
      const data = readBundle(event.data, "An update");
      for (const execution of this.runs.values()) execution.update(event.displayId, data);
    } else {
      const execution = this.runs.get(event.runId);
      if (event.type === "output") {
        execution?.add(readOutput(event.output, "An output"), event.displayId);
      } else if (event.type === "download") {
        execution?.downloads.set(event.id, event.bytes);
      } else if (execution !== undefined && execution === this.running) {
        // It may have changed an earlier cell's display.
        for (const each of this.runs.values()) each.announceChanges();
        execution.finish(event.status, event.error);
        this.running = undefined;
        this.advance();
      }
    }
  }

  private setStatus(status: KernelStatus): void {
    if (status === this.status) return;
    this.status = status;
    this.emit({ type: "status", status });
  }

  private emit(event: KernelEvent): void {
    for (const listener of this.listeners) notify(listener, event);
  }
}

/** Returns at once. Cells given to the kernel while it starts wait in its queue. */
export function startKernel(options: NotebookKernelOptions = {}): NotebookKernel {
  return new Client(options);
}
