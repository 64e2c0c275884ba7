// `npm start`: serves the site as soon as it is built, and runs the lessons meanwhile. Until a
// lesson has run, it is served with no outputs.
import { availableParallelism } from "node:os";
import { hashOfKernel } from "./hashes.js";
import { buildLessons, NOTEBOOK_FOLDERS, publishLessons } from "./lessons.js";
import { ROOT, runScript } from "./run-script.js";

process.chdir(ROOT);
await runScript("scripts/build-program.js");

const kernelHash = hashOfKernel();
for (const folders of NOTEBOOK_FOLDERS) await publishLessons({ ...folders, kernelHash });

const stopping = new AbortController();
process.on("exit", () => stopping.abort());

async function runInBackground() {
  const { signal } = stopping;
  // One core is left to the reader.
  const lanes = Math.max(availableParallelism() - 1, 1);
  for (const folders of NOTEBOOK_FOLDERS) {
    await buildLessons({ ...folders, kernelHash, lanes, signal }).catch(({ message }) => {
      if (!signal.aborted) console.error(message);
    });
  }
}

void runInBackground();
// The command reads this process's arguments, and returns when it has finished serving.
await import("../dist/cli.js");
stopping.abort();
