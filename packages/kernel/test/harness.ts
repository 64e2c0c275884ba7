import { onTestFinished } from "vitest";
import { type ExecuteReply, type NotebookKernelOptions, startKernel } from "../src/index.ts";

/** A kernel that ends with the test. */
export function testKernel(options?: NotebookKernelOptions) {
  const kernel = startKernel(options);
  onTestFinished(() => kernel.dispose());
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
