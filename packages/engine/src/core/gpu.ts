// All that only a GPU needs hangs from this module, which is loaded on first use.
import { openWebGpu, type WebGpuBackend } from "../backends/webgpu/backend.ts";
import { approximations } from "../compiler/approximations.ts";
import { bookkeeping } from "../compiler/bookkeeping.ts";
import type { Target } from "../compiler/scalar-builder.ts";

export async function openGpu(): Promise<WebGpuBackend & Target> {
  return Object.assign(await openWebGpu(), { approximations, bookkeeping });
}
