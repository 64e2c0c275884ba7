import type { Executable, Program } from "../../ir/program.ts";
import { Store } from "../../ir/store.ts";
import { allocate } from "../../numeric/host-array.ts";
import { pollInterrupt } from "../../numeric/interrupt.ts";
import { compileToJs } from "./kernels.ts";

/** Runs a program on ordinary arrays, with no copy in or out. */
export function prepareJs(program: Program): Executable {
  const { buffers, inputCount, steps, outputs, updated, commitStep } = program;
  const kernels = steps.map((step) => compileToJs(step.kernel, step.buffers.length));
  return (inputs) => {
    const arrays = buffers.map(({ type, length }, i) =>
      i < inputCount ? inputs[i].readSync() : allocate(type, length),
    );
    for (const input of updated) inputs[input].leaveDevice();
    for (let i = 0; i < steps.length; i++) {
      if (i <= commitStep) pollInterrupt();
      kernels[i](steps[i].buffers.map((buffer) => arrays[buffer]));
    }
    return outputs.map((i) =>
      i < inputCount ? inputs[i] : new Store(buffers[i].type, buffers[i].length, arrays[i]),
    );
  };
}
