// `halfstep/kernel`. Whatever is exported here is kept for good.
import { checkBoolean, isPlainObject, readOptions } from "@halfstep/engine/options";
import { isCalledByArray, refuseSurplus } from "./cells/arguments.ts";
import { startKernel } from "./client/client.ts";
import type { ExecuteOptions, Kernel, KernelOptions } from "./types.ts";

export type * from "./outputs.ts";
export type * from "./types.ts";

function readExecuteOptions(options: ExecuteOptions | undefined): ExecuteOptions {
  const listeners = readOptions("kernel.execute", options, ["onOutput", "onOutputsChange"]);
  for (const [name, listener] of Object.entries(listeners)) {
    if (listener === undefined || listener === null || typeof listener === "function") continue;
    throw new TypeError(`kernel.execute: ${name} must be a function.`);
  }
  return { ...listeners };
}

/** Other arguments pass, since such a method may be an event's listener. */
function withoutOptions<Result>(
  name: string,
  method: () => Promise<Result>,
): () => Promise<Result> {
  return async (...surplus: unknown[]) => {
    refuseSurplus(`kernel.${name}`, surplus.filter(isPlainObject), "no options");
    return method();
  };
}

/** Starts a kernel: a sandboxed worker in a page, a worker thread in Node. */
export async function createKernel(options?: KernelOptions): Promise<Kernel> {
  const { allowNetwork } = readOptions("createKernel", options, ["allowNetwork"]);
  const kernel = startKernel({
    allowNetwork: checkBoolean("createKernel", "allowNetwork", allowNetwork),
  });
  await kernel.ready;
  return {
    get status() {
      return kernel.status;
    },
    async execute(code, ...rest: unknown[]) {
      const options = isCalledByArray(rest) ? undefined : (rest[0] as ExecuteOptions | undefined);
      return kernel.execute(code, readExecuteOptions(options));
    },
    interrupt: withoutOptions("interrupt", () => kernel.interrupt()),
    variables: withoutOptions("variables", () => kernel.variables()),
    restart: withoutOptions("restart", () => kernel.restart()),
    dispose: withoutOptions("dispose", () => kernel.dispose()),
  };
}
