import { WORKER_FILE_NAME } from "../protocol.ts";
import type { Thread, ThreadOptions } from "./thread.ts";

/** Tensors lie outside this heap. The limit ends a runaway loop before the machine suffers. */
const HEAP_MEGABYTES = 1024;

// Here `import()` finds packages from the working directory.
const THREAD_BOOT = `(({ source, ...data }) => {
  const script = "(() => {" + source + "\\nreturn halfstepWorker;})()";
  const worker = require("node:vm").runInThisContext(script, { filename: "${WORKER_FILE_NAME}" });
  for (const name of ["require", "module", "exports", "__filename", "__dirname"]) delete globalThis[name];
  worker.startInNode(data, (specifier, options) => import(specifier, options));
})(require("node:worker_threads").workerData);`;

// The thread gets a process of its own, which relays its messages: when an array outgrows the
// heap, as in `while (true) list.push(1)`, V8 aborts the whole process and not just the thread.
const PROCESS_BOOT = `
const { MessageChannel, Worker } = require("node:worker_threads");
const calls = new MessageChannel();
const events = new MessageChannel();
const signal = new Int32Array(new SharedArrayBuffer(4));
const relay = (kind) => (data) => process.send([kind, data], () => {});
calls.port1.on("message", relay("call"));
events.port1.on("message", relay("events"));
process.on("message", ([kind, data]) => {
  if (kind === "call") return calls.port1.postMessage(data);
  if (kind === "token") return Atomics.store(signal, 0, data);
  new Worker(data.boot, {
    eval: true,
    execArgv: [],
    workerData: { source: data.source, folder: data.folder, calls: calls.port2, events: events.port2, signal },
    transferList: [calls.port2, events.port2],
    resourceLimits: { maxOldGenerationSizeMb: data.heapMegabytes },
  })
    .on("error", ({ code, message }) => relay("death")(
      code === "ERR_WORKER_OUT_OF_MEMORY" ? "ran out of memory." : "crashed: " + message))
    .on("exit", (code) => relay("death")("exited with code " + code + "."));
});
// Ctrl+C reaches every process of the terminal, and is for the parent to act on.
process.on("SIGINT", () => {});
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));`;

export function startNodeThread(options: ThreadOptions): Thread {
  // Not an import, so that a bundler for the browser has nothing to resolve.
  const { spawn } = process.getBuiltinModule("node:child_process");
  const child = spawn(process.execPath, ["--input-type=commonjs", "--eval", PROCESS_BOOT], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
    serialization: "advanced",
  });
  const ended = new Promise<string>((resolve) => {
    child.on("exit", () => resolve("The kernel crashed. It may have run out of memory."));
    child.on("error", ({ message }) => resolve(`The kernel's process failed: ${message}.`));
  });
  void ended.then((reason) => options.onDeath(reason));

  const replies = new EventTarget();
  child.on("message", ([kind, data]: [string, unknown]) => {
    if (kind === "call") replies.dispatchEvent(new MessageEvent("message", { data }));
    else if (kind === "events") options.onMessage(data);
    else options.onDeath(`The kernel ${String(data)}`);
  });
  // A message to a dead process is lost, and `ended` tells of that.
  const send = (kind: string, data: unknown): boolean => child.send([kind, data], () => {});
  const { source, folder = ".", heapMegabytes = HEAP_MEGABYTES } = options;
  send("start", { boot: THREAD_BOOT, source, folder, heapMegabytes });

  let token = 0;
  return {
    calls: {
      postMessage: (message) => send("call", message),
      addEventListener: (type, listener) => replies.addEventListener(type, listener),
      removeEventListener: (type, listener) => replies.removeEventListener(type, listener),
    },
    async renewToken() {
      send("token", ++token);
      return token;
    },
    terminate() {
      child.kill("SIGKILL");
      return ended;
    },
  };
}
