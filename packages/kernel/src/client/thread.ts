import type { Endpoint } from "comlink";
import type { SignalToken } from "../protocol.ts";
import type { NotebookKernelOptions } from "./types.ts";

export interface ThreadOptions extends NotebookKernelOptions {
  source: string;
  /** Gets whatever the worker sends, which a hostile cell can choose. */
  onMessage(message: unknown): void;
  onDeath(reason: string): void;
}

/** A running worker, in either host. */
export interface Thread {
  calls: Endpoint;
  /** Withdraws the token in force, which interrupts a busy worker, and gives the next. */
  renewToken(): Promise<SignalToken>;
  terminate(): Promise<unknown>;
}
