import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { reasonOf, writeAtomically } from "../disk.ts";
import { KERNELSPEC } from "@halfstep/kernel/notebook";
import { loadZeroMq } from "./channels.ts";

/** Where Jupyter looks for the user's own kernels. */
function userFolder(): string {
  const { JUPYTER_DATA_DIR, APPDATA, XDG_DATA_HOME } = process.env;
  if (JUPYTER_DATA_DIR) return JUPYTER_DATA_DIR;
  if (process.platform === "darwin") return path.join(homedir(), "Library/Jupyter");
  if (process.platform !== "win32") {
    return path.join(XDG_DATA_HOME || path.join(homedir(), ".local/share"), "jupyter");
  }
  return APPDATA ? path.join(APPDATA, "jupyter") : path.join(homedir(), ".jupyter/data");
}

/** Registers `script`, the command's own file, as a kernel. Gives the folder that it wrote. */
export async function installKernel(script: string, prefix?: string): Promise<string> {
  await loadZeroMq();
  const { name, ...names } = KERNELSPEC;
  const data = prefix === undefined ? userFolder() : path.join(prefix, "share/jupyter");
  const folder = path.resolve(data, "kernels", name);
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new Error(`Cannot write ${folder}: ${reasonOf(error)}`, { cause: error });
  });
  const spec = {
    // Full paths, since Jupyter's PATH is seldom the shell's.
    argv: [process.execPath, script, "jupyter", "kernel", "{connection_file}"],
    ...names,
    // Windows has no signal for it.
    interrupt_mode: "message",
  };
  await writeAtomically(path.join(folder, "kernel.json"), `${JSON.stringify(spec, null, 2)}\n`);
  return folder;
}
