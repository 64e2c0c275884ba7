import { cpuBackend } from "../backends/cpu.ts";
import type { Backend } from "../ir/program.ts";
import { UnimplementedError } from "../numeric/errors.ts";
import { checkChoice } from "../numeric/options.ts";

export type BackendName = "cpu" | "webgpu";

let active: Backend = cpuBackend;

export function activeBackend(): Backend {
  return active;
}

/** Runs the callback on another back end. A back end's name keys the program caches. */
export function withBackend<T>(backend: Backend, callback: () => T): T {
  const outer = active;
  active = backend;
  try {
    return callback();
  } finally {
    active = outer;
  }
}

/** The name of the back end that ops run on. */
export function getBackend(): BackendName {
  return active.name as BackendName;
}

/** Picks the back end. The CPU is the default, and needs no call. */
export async function setBackend(name: BackendName): Promise<void> {
  if (checkChoice("setBackend", "the back end", name, ["cpu", "webgpu"]) === "webgpu") {
    throw new UnimplementedError(
      "setBackend: this version has no WebGPU back end. The CPU carries on.",
    );
  }
  active = cpuBackend;
}
