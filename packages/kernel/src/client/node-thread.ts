import type { Endpoint } from "comlink";
import { WORKER_FILE_NAME } from "../protocol.ts";
import type { Thread, ThreadOptions } from "./thread.ts";

// Here `import()` finds packages from the working directory.
const BOOT = `(({ source, ...data }) => {
  const script = "(() => {" + source + "\\nreturn halfstepWorker;})()";
  const worker = require("node:vm").runInThisContext(script, { filename: "${WORKER_FILE_NAME}" });
  for (const name of ["require", "module", "exports", "__filename", "__dirname"]) delete globalThis[name];
  worker.startInNode(data, (specifier, options) => import(specifier, options));
})(require("node:worker_threads").workerData);`;

export function startNodeThread(options: ThreadOptions): Thread {
  // Not an import, so that a bundler for the browser has nothing to resolve.
  const { MessageChannel, Worker } = process.getBuiltinModule("node:worker_threads");
  const [calls, events] = [new MessageChannel(), new MessageChannel()];
  const signal = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(BOOT, {
    eval: true,
    // Flags such as --input-type are for the main script, and would break this one.
    execArgv: [],
    workerData: { source: options.source, calls: calls.port2, events: events.port2, signal },
    transferList: [calls.port2, events.port2],
    resourceLimits: { maxOldGenerationSizeMb: options.heapMegabytes },
  });
  let reason: string | undefined;
  worker.on("error", (error: NodeJS.ErrnoException) => {
    const outOfMemory = error.code === "ERR_WORKER_OUT_OF_MEMORY";
    reason = outOfMemory ? "The kernel ran out of memory." : `The kernel crashed: ${error.message}`;
  });
  worker.on("exit", (code) => options.onDeath(reason ?? `The kernel exited with code ${code}.`));
  events.port1.on("message", (message) => options.onMessage(message));
  return {
    calls: calls.port1 as unknown as Endpoint,
    renewToken: async () => Atomics.add(signal, 0, 1) + 1,
    terminate: () => worker.terminate(),
  };
}
