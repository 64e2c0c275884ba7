import { type Endpoint, expose } from "comlink";
import { nodeDisk } from "./node-disk.ts";
import type { Platform } from "./platform.ts";
import { Session } from "./session.ts";

export interface NodeWorkerData {
  calls: Endpoint;
  events: { postMessage(message: unknown): void };
  /** Holds the token in force. */
  signal: Int32Array;
  folder: string;
}

/** The streams' own text would go to Jupyter's log, and never into the notebook. */
const onWrite: Platform["onWrite"] = (listener) => {
  for (const name of ["stdout", "stderr"] as const) {
    const decoder = new TextDecoder();
    process[name].write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      listener(name, typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true }));
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  }
};

export function startInNode(
  { calls, events, signal, folder }: NodeWorkerData,
  importModule: Platform["importModule"],
): void {
  const { inspect, format } = process.getBuiltinModule("node:util");
  const { runInThisContext } = process.getBuiltinModule("node:vm");
  const platform: Platform = {
    send: (batch) => events.postMessage(batch),
    evaluate: (code, filename) => runInThisContext(code, { filename, displayErrors: false }),
    importModule,
    disk: nodeDisk(folder, importModule),
    isWithdrawn: (token) => Atomics.load(signal, 0) !== token,
    pollPeriod: 10,
    onStrayError(listener) {
      process.on("uncaughtException", listener).on("unhandledRejection", listener);
    },
    onWrite,
    nextTask: () => new Promise((resolve) => setImmediate(resolve)),
    inspect,
    format,
  };
  expose(new Session(platform).api, calls);
}
