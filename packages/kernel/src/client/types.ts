import type { MimeBundle, Output } from "../outputs.ts";
import type { BackendName, BackendState, Lookup } from "../protocol.ts";
import type {
  ExecuteOptions,
  ExecuteReply,
  Kernel,
  KernelOptions,
  KernelStatus,
} from "../types.ts";
import type { ControlValue } from "../widgets.ts";

export interface CellOptions extends ExecuteOptions {
  /** A new run with the same id takes over: the earlier run's callbacks are not called again. */
  cellId?: string;
  /** Where the reader has moved this cell's controls, by `Control.id`. Others give their default. */
  controls?: Readonly<Record<string, ControlValue>>;
  /** Called when the cell leaves the queue. */
  onStart?: (executionCount: number) => void;
  /** For a host that does its own counting. */
  executionCount?: number;
  /** As `onOutput`, with the id by which `onUpdate` will name that output. */
  onDisplay?: (shown: { output: Output; displayId?: string }) => void;
  onUpdate?: (update: { data: MimeBundle; displayId: string }) => void;
}

export type KernelEvent =
  | { type: "status"; status: KernelStatus }
  | { type: "backend"; backend: BackendState }
  /** The worker died, or would not start. Variables are lost; after a death a new one starts. */
  | { type: "crash"; message: string };

/** What cells see through `files`. It is asked on every call, so it may change at any time. */
export interface FileSource {
  list(): Promise<string[]> | string[];
  read(name: string): Promise<Uint8Array | undefined> | Uint8Array | undefined;
}

export interface NotebookKernelOptions extends KernelOptions {
  files?: FileSource;
  /** Starts each new worker on the back end that the last one had. */
  keepsBackend?: boolean;
  /** In Node, where cells' imports start from. By default, the working directory. */
  folder?: string;
  /** In Node, the worker's heap limit. */
  heapMegabytes?: number;
}

/** The kernel as our own hosts use it. Only `Kernel` is published. */
export interface NotebookKernel extends Kernel {
  /** Settles when the first worker has started. Calls made before then wait for it. */
  readonly ready: Promise<void>;
  readonly allowNetwork: boolean;
  execute(code: string, options?: CellOptions): Promise<ExecuteReply>;
  /** The frame's policy is fixed when it loads, so the network switch takes a restart. */
  restart(options?: KernelOptions): Promise<void>;
  /** Takes effect when the running cell has ended. The outcome, good or bad, is an event. */
  setBackend(name: BackendName): Promise<void>;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: KernelEvent) => void): () => void;
  /** What `a.b.c` is in the cells' scope, found without running any of their code. */
  lookUp(path: readonly string[]): Promise<Lookup | undefined>;
  /** Calls a handler that `viz` registered. Rejects when it is gone, as after a restart. */
  query(id: string, request: unknown): Promise<unknown>;
  /** The contents of a `Download`; `undefined` once its cell has run again, or after a reload. */
  download(id: string): Uint8Array<ArrayBuffer> | undefined;
}
