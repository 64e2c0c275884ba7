#!/usr/bin/env node
// Built to dist/cli.js, which is where the paths below start.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { halfstep } from "./command.ts";

const { version } = createRequire(import.meta.url)("../package.json") as { version: string };
const site = fileURLToPath(new URL("site", import.meta.url));

const stopping = new AbortController();
// Only once, so that a second Ctrl+C ends the process outright.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());
// A reader that has left, as `head` does, must not cost the run its output file.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

process.exitCode = await halfstep(
  process.argv.slice(2),
  { version, site },
  {
    out: (text) => process.stdout.write(text),
    err: (text) => process.stderr.write(text),
    stop: stopping.signal,
  },
);
