// `halfstep/kernel`. Whatever is exported here is kept for good.
import { startKernel } from "./client/client.ts";
import type { Kernel, KernelOptions } from "./types.ts";

export type * from "./outputs.ts";
export type * from "./types.ts";

/** Starts a kernel: a sandboxed worker in a page, a worker thread in Node. */
export async function createKernel({ allowNetwork }: KernelOptions = {}): Promise<Kernel> {
  const kernel = startKernel({ allowNetwork });
  await kernel.ready;
  return {
    get status() {
      return kernel.status;
    },
    execute: (code, { onOutput, onOutputsChange } = {}) =>
      kernel.execute(code, { onOutput, onOutputsChange }),
    interrupt: () => kernel.interrupt(),
    variables: () => kernel.variables(),
    restart: () => kernel.restart(),
    dispose: () => kernel.dispose(),
  };
}
