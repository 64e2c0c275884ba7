import { createInterface } from "node:readline";
import { isatty } from "node:tty";

/** Under `npx`, one Ctrl+C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 500;

/** What the command needs from its process. */
export interface Terminal {
  out(text: string): void;
  err(text: string): void;
  /** Aborted by Ctrl+C or a request to terminate. */
  stop: AbortSignal;
  /** From now on Ctrl+C calls `listener`, and leaves `stop` alone. */
  onInterrupt(listener: () => void): void;
  /** Asks for a yes or a no. It is missing when nobody is there to answer. */
  confirm?(question: string): Promise<boolean>;
}

async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, signal });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(String(value).trim());
}

export function processTerminal(): Terminal {
  const stopping = new AbortController();
  function stop(signal: NodeJS.Signals): void {
    stopping.abort();
    // So that a second Ctrl+C ends the process outright.
    setTimeout(() => process.off(signal, stop), ECHO_MS).unref();
  }
  process.on("SIGINT", stop).on("SIGTERM", stop);
  // A reader that has left, as `head` does, must not cost the run its output file.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  return {
    out: (text) => process.stdout.write(text),
    err: (text) => process.stderr.write(text),
    stop: stopping.signal,
    onInterrupt: (listener) => process.on("SIGINT", listener).off("SIGINT", stop),
    ...(isatty(0) && isatty(2) && { confirm: (question) => confirm(question, stopping.signal) }),
  };
}
