// What the engine costs to load and to start, and how its time and memory grow.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

export interface ScalingRow {
  name: string;
  value: number;
  unit: "kB" | "ms" | "×";
}

const DIST = new URL("../../dist/", import.meta.url);

/** The engine's entry and the chunks that it imports, at once or also on demand. */
function gzippedSize(withLazy: boolean): number {
  const files = new Set(["index.js"]);
  const pattern = withLazy
    ? /(?:from|import)\s*\(?["`]\.\/([^"`]+)/g
    : /(?:from|import)\s*"\.\/([^"]+)/g;
  let bytes = 0;
  for (const file of files) {
    const source = readFileSync(new URL(file, DIST), "utf8");
    bytes += gzipSync(source).length;
    for (const [, name] of source.matchAll(pattern)) files.add(name);
  }
  return bytes / 1000;
}

interface Trial {
  firstCall: number;
  perStep: number;
  peakBytes: number;
}

/** Trains in a process of its own, so that nothing is compiled yet and its peak memory is its own. */
function trial(hidden: number, steps: number, mode: "jit" | "eager"): Trial {
  const script = fileURLToPath(new URL("scaling-trial.js", import.meta.url));
  return JSON.parse(
    execFileSync(process.execPath, [script, `${hidden}`, `${steps}`, mode], { encoding: "utf8" }),
  ) as Trial;
}

export async function measureScaling(): Promise<ScalingRow[]> {
  const [short, long] = [500, 5000].map((steps) => ({
    jit: trial(128, steps, "jit"),
    eager: trial(128, steps, "eager"),
  }));
  const firstCalls = [1, 2, 3, 4, 5]
    .map(() => trial(128, 1, "jit").firstCall)
    .sort((a, b) => a - b);
  return [
    { name: "The engine, gzipped", value: gzippedSize(false), unit: "kB" },
    { name: "With the WebGPU back end", value: gzippedSize(true), unit: "kB" },
    { name: "First call of the compiled MLP step", value: firstCalls[2], unit: "ms" },
    {
      name: "Peak memory of ten times the steps, compiled",
      value: long.jit.peakBytes / short.jit.peakBytes,
      unit: "×",
    },
    {
      name: "Peak memory of ten times the steps, eager",
      value: long.eager.peakBytes / short.eager.peakBytes,
      unit: "×",
    },
    {
      name: "Time for ten times the parameters",
      value: trial(1280, 200, "jit").perStep / long.jit.perStep,
      unit: "×",
    },
  ];
}
