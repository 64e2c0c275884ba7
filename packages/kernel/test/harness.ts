import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, afterEach, onTestFinished } from "vitest";
import {
  type ExecuteReply,
  type NotebookKernel,
  type NotebookKernelOptions,
  startKernel,
} from "../src/index.ts";

/** A kernel that ends with the test. */
export function testKernel(options?: NotebookKernelOptions) {
  const kernel = startKernel(options);
  onTestFinished(() => kernel.dispose());
  return kernel;
}

/** A kernel for a whole file, since starting one takes far longer than most tests do. */
export function sharedKernel() {
  const kernel = startKernel();
  // A failed test may have left it busy for good.
  afterEach(({ task }) => (task.result?.state === "fail" ? kernel.restart() : undefined));
  afterAll(() => kernel.dispose());
  return kernel;
}

export function resultOf({ outputs, error }: ExecuteReply) {
  if (error) throw new Error(`${error.name} at line ${error.line}: ${error.message}`);
  return outputs.find((output) => output.output_type === "execute_result")?.data["text/plain"];
}

export function printed({ outputs }: Pick<ExecuteReply, "outputs">, name = "stdout") {
  return outputs
    .map((output) => ("name" in output && output.name === name ? output.text : ""))
    .join("");
}

/** Starts a cell that prints when it is under way, and waits for that. */
export async function startCell(kernel: NotebookKernel, code: string) {
  let reply!: Promise<ExecuteReply>;
  await new Promise((onOutput) => (reply = kernel.execute(code, { onOutput })));
  return { reply };
}

/** The data of each output of that MIME type. */
export function shown({ outputs }: Pick<ExecuteReply, "outputs">, type: string): any[] {
  return outputs.flatMap((output) =>
    "data" in output && type in output.data ? [output.data[type]] : [],
  );
}

/** A folder that goes when the test ends. */
export async function scratchFolder() {
  const folder = await mkdtemp(path.join(tmpdir(), "halfstep-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}
