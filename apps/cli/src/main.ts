#!/usr/bin/env node
// The `halfstep` command. It is built to dist/cli.js, which is where the paths below start.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { halfstep } from "./command/command.ts";
import { processTerminal } from "./terminal.ts";

const pathOf = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const readJson = (name: string): unknown => JSON.parse(readFileSync(pathOf(name), "utf8"));

process.exitCode = await halfstep(
  process.argv.slice(2),
  {
    version: (readJson("../package.json") as { version: string }).version,
    site: pathOf("site"),
    script: pathOf(import.meta.url),
    readHelp: () => new Map(readJson("cell-help.json") as [string, string][]),
  },
  processTerminal(),
);
