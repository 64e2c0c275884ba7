import { cpuBackend, fusingCpuBackend } from "../backends/cpu.ts";
import { hasFusedMultiplyAdd } from "../backends/wasm/matmul/tiles.ts";
import type { PackageLoader } from "../backends/webgpu/adapter.ts";
import type { WebGpuBackend } from "../backends/webgpu/backend.ts";
import type { Backend } from "../ir/program.ts";
import { UnavailableError } from "../numeric/errors.ts";
import { checkBoolean, checkChoice, readOptions } from "../numeric/options.ts";
import { isObservingElements } from "./observer.ts";

export type BackendName = "cpu" | "webgpu";

let active: Backend = cpuBackend;
let gpu: WebGpuBackend | undefined;
let packageLoader: PackageLoader | undefined;
let lastChange: Promise<void> | undefined;
let watcher: ((loss?: Error) => void) | undefined;

/** What an observer reads at once must run on the CPU. */
export function activeBackend(): Backend {
  return active === gpu && isObservingElements() ? cpuBackend : active;
}

/** Runs the callback on another back end. */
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

/** For the small sums that settle a shape, whose results must be readable at once. */
export function onCpu<T>(callback: () => T): T {
  return active === gpu ? withBackend(cpuBackend, callback) : callback();
}

/** The GPU in use, or undefined on the CPU. */
export function activeAdapter():
  { readonly name: string; readonly isSoftware: boolean } | undefined {
  return active === gpu ? gpu.device.connection.adapter : undefined;
}

/** Calls back when the back end has been set, and with the error when the GPU in use is lost. */
export function watchBackend(callback: (loss?: Error) => void): void {
  watcher = callback;
}

/** Waits for the GPU's work, and rejects if any has failed unseen. On the CPU there is no wait. */
export function finishOnGpu(): Promise<void> | undefined {
  return active === gpu ? gpu.finish() : undefined;
}

/** Brings every tensor that is on the GPU to the host, so that code that cannot wait may read it. */
export async function moveToHost(): Promise<void> {
  await gpu?.moveToHost();
}

/** How to load Dawn in Node, for a host that runs the engine where `import()` does not work. */
export function setPackageLoader(loader: PackageLoader): void {
  packageLoader = loader;
}

async function startGpu(): Promise<WebGpuBackend> {
  // Loaded on first use, so that those who stay on the CPU never fetch it.
  const started = await (await import("./gpu.ts")).openGpu(packageLoader);
  const { device } = started;
  void device.connection.device.lost.then(() => active === started && watcher?.(device.lost));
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
  active = backend;
  watcher?.();
}

async function changeTo(cpu: Backend | undefined): Promise<void> {
  if (cpu !== undefined) return active === gpu ? gpu.leave(() => activate(cpu)) : activate(cpu);
  if (gpu === undefined || gpu.device.lost !== undefined) gpu = await startGpu();
  activate(gpu);
}

/**
 * Moves the work to the CPU, which is the default, or to the GPU. Tensors and variables stay usable.
 * It rejects with an `UnavailableError` that gives the reason when there is no GPU to be had.
 */
export async function setBackend(name: BackendName, options?: BackendOptions): Promise<void> {
  const { fusedMultiplyAdd } = readOptions("setBackend", options, ["fusedMultiplyAdd"]);
  const cpu =
    checkChoice("setBackend", "the back end", name, ["cpu", "webgpu"]) === "cpu"
      ? cpuFor(checkBoolean("setBackend", "fusedMultiplyAdd", fusedMultiplyAdd))
      : undefined;
  // Calls that overlap take turns, so that the last one wins and one device serves them all.
  const start = (): Promise<void> => changeTo(cpu);
  const change = (lastChange = lastChange?.then(start, start) ?? start());
  try {
    await change;
  } finally {
    if (lastChange === change) lastChange = undefined;
  }
}
