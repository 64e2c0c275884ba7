import { cpuBackend, fusingCpuBackend } from "../backends/cpu.ts";
import { hasFusedMultiplyAdd } from "../backends/wasm/matmul/tiles.ts";
import type { WebGpuBackend } from "../backends/webgpu/backend.ts";
import type { Backend } from "../ir/program.ts";
import { UnavailableError } from "../numeric/errors.ts";
import { hostHooks } from "../numeric/host-hooks.ts";
import {
  checkArity,
  checkBoolean,
  checkChoice,
  checkUnset,
  type LastOptions,
  readLastOptions,
} from "../numeric/options.ts";
import { ContextVariable } from "./context.ts";
import { isObservingElements } from "./observer.ts";

export type BackendName = "cpu" | "webgpu";

/** What `setBackend` chose, which is meant to outlast its cell. */
const selection: { active: Backend; gpu?: WebGpuBackend; lastChange?: Promise<void> } = {
  active: cpuBackend,
};
const override = new ContextVariable<Backend>();

function chosenBackend(): Backend {
  return override.get() ?? selection.active;
}

function gpuInUse(): WebGpuBackend | undefined {
  return chosenBackend() === selection.gpu ? selection.gpu : undefined;
}

/** What an observer reads at once must run on the CPU. */
export function activeBackend(): Backend {
  const chosen = chosenBackend();
  return chosen === selection.gpu && isObservingElements() ? cpuBackend : chosen;
}

/** Runs the callback on another back end. */
export function withBackend<T>(backend: Backend, callback: () => T): T {
  return override.run(backend, callback);
}

/** The name of the back end that ops run on. */
export function getBackend(): BackendName {
  checkArity("getBackend", arguments, []);
  return chosenBackend().name as BackendName;
}

/** For the small sums that settle a shape, whose results must be readable at once. */
export function onCpu<T>(callback: () => T): T {
  return gpuInUse() ? withBackend(cpuBackend, callback) : callback();
}

/** The GPU in use, or undefined on the CPU. */
export function activeAdapter():
  { readonly name: string; readonly isSoftware: boolean } | undefined {
  return gpuInUse()?.device.connection.adapter;
}

/** Waits for the GPU's work, and rejects if any has failed unseen. On the CPU there is no wait. */
export function finishOnGpu(): Promise<void> | undefined {
  return gpuInUse()?.finish();
}

/** Brings every tensor that is on the GPU to the host, so that code that cannot wait may read it. */
export async function moveToHost(): Promise<void> {
  await selection.gpu?.moveToHost();
}

async function startGpu(): Promise<WebGpuBackend> {
  // Loaded on first use, so that those who stay on the CPU never fetch it.
  const started = await (await import("./gpu.ts")).openGpu();
  const { device } = started;
  void device.connection.device.lost.then(() => {
    if (selection.active === started) hostHooks().onBackendChange?.(device.lost);
  });
  return started;
}

export interface BackendOptions {
  /**
   * On the CPU, lets large matrix products round each multiplication and addition together. That is
   * faster, and changes the last bits, which may then differ between processors and between modes.
   */
  fusedMultiplyAdd?: boolean;
}

function cpuFor(isFused: boolean): Backend {
  if (!isFused) return cpuBackend;
  if (hasFusedMultiplyAdd()) return fusingCpuBackend;
  throw new UnavailableError(
    "setBackend: fusedMultiplyAdd needs WebAssembly's relaxed SIMD, which this runtime lacks. " +
      "Use Chromium, Firefox or Node 22, or leave the option out.",
  );
}

function activate(backend: Backend): void {
  selection.active = backend;
  hostHooks().onBackendChange?.();
}

async function changeTo(cpu: Backend | undefined): Promise<void> {
  const { active, gpu } = selection;
  if (cpu !== undefined) return active === gpu ? gpu.leave(() => activate(cpu)) : activate(cpu);
  selection.gpu = gpu === undefined || gpu.device.lost !== undefined ? await startGpu() : gpu;
  activate(selection.gpu);
}

/**
 * Moves the work to the CPU, which is the default, or to the GPU. Tensors and variables stay usable.
 * It rejects with an `UnavailableError` that gives the reason when there is no GPU to be had.
 */
export async function setBackend(
  name: BackendName,
  ...options: LastOptions<BackendOptions>
): Promise<void> {
  const { fusedMultiplyAdd } = readLastOptions("setBackend", options, ["fusedMultiplyAdd"]);
  if (name === "webgpu" && fusedMultiplyAdd !== false) {
    checkUnset("setBackend", "fusedMultiplyAdd", fusedMultiplyAdd, "it is for the CPU");
  }
  const cpu =
    checkChoice("setBackend", "the back end", name, ["cpu", "webgpu"]) === "cpu"
      ? cpuFor(checkBoolean("setBackend", "fusedMultiplyAdd", fusedMultiplyAdd))
      : undefined;
  // Calls that overlap take turns, so that the last one wins and one device serves them all.
  const start = (): Promise<void> => changeTo(cpu);
  const change = selection.lastChange?.then(start, start) ?? start();
  selection.lastChange = change;
  try {
    await change;
  } finally {
    if (selection.lastChange === change) selection.lastChange = undefined;
  }
}
