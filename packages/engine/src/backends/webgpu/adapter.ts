import { UnavailableError } from "../../numeric/errors.ts";
import { hostHooks } from "../../numeric/host-hooks.ts";

interface Dawn {
  create(options: string[]): GPU;
}

function unavailable(reason: string, cause?: unknown): Error {
  return new UnavailableError(`WebGPU is not available: ${reason} The CPU carries on.`, { cause });
}

// The name is a variable, so that bundlers leave the optional package alone.
const importPackage = (name: string): Promise<unknown> =>
  import(/* @vite-ignore */ /* webpackIgnore: true */ name);

async function entryPoint(): Promise<GPU> {
  const host = globalThis as {
    navigator?: { gpu?: GPU };
    process?: { versions?: { node?: string } };
  };
  if (host.navigator?.gpu !== undefined) return host.navigator.gpu;
  if (host.process?.versions?.node === undefined) {
    throw unavailable("this browser does not have it, or the page is not served over HTTPS.");
  }
  const { loadPackage = importPackage } = hostHooks();
  try {
    return ((await loadPackage("webgpu")) as Dawn).create([]);
  } catch (cause) {
    throw unavailable(`in Node it needs the "webgpu" package. Run "npm install webgpu".`, cause);
  }
}

export interface Connection {
  /** Held because Dawn tears its devices down when this is collected. */
  readonly gpu: GPU;
  readonly device: GPUDevice;
  readonly adapter: { readonly name: string; readonly isSoftware: boolean };
}

/** A device with the largest buffers and the most bindings that the adapter allows. */
export async function connect(): Promise<Connection> {
  const gpu = await entryPoint();
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (adapter === null)
    throw unavailable("no adapter was found. The GPU may be unsupported or turned off.");
  const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } =
    adapter.limits;
  const requiredLimits = {
    maxBufferSize,
    maxStorageBufferBindingSize,
    maxStorageBuffersPerShaderStage,
  };
  const device = await adapter.requestDevice({ requiredLimits }).catch((cause: unknown) => {
    throw unavailable(`the adapter refused a device (${String(cause)}).`, cause);
  });
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  const name = [vendor, architecture].filter(Boolean).join(" ") || description || "unnamed adapter";
  return {
    gpu,
    device,
    adapter: {
      name,
      isSoftware: isFallbackAdapter || /swiftshader|llvmpipe/i.test(name + description),
    },
  };
}
