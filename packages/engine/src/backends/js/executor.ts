import type { Executable, Program } from "../../ir/program.ts";
import { Store } from "../../ir/store.ts";
import { allocate, bytesPerElement, type HostArray } from "../../numeric/host-array.ts";
import { pollInterrupt } from "../../numeric/host-hooks.ts";
import { compileToJs } from "./kernels.ts";

/** Temporaries up to this length are kept between runs: making them would cost the most. */
const LONGEST_KEPT = 64;

/** Runs a program on ordinary arrays, with no copy in or out. */
export function prepareJs(program: Program): Executable {
  const { buffers, inputCount, steps, outputs, updated, commitStep } = program;
  const kernels = steps.map((step) => compileToJs(step.kernel, step.buffers.length));
  const escaping = new Set(outputs);
  const kept = buffers.map(({ type, length }, i) => {
    const isKept = i >= inputCount && length <= LONGEST_KEPT && !escaping.has(i);
    return isKept && bytesPerElement(type) > 0 ? allocate(type, length) : undefined;
  });
  return (inputs) => {
    const arrays = kept.slice() as HostArray[];
    for (let i = 0; i < buffers.length; i++) {
      arrays[i] ??=
        i < inputCount ? inputs[i].readSync() : allocate(buffers[i].type, buffers[i].length);
    }
    for (const input of updated) if (inputs[input].device) inputs[input].leaveDevice();
    for (let i = 0; i < steps.length; i++) {
      if (i <= commitStep) pollInterrupt();
      kernels[i](steps[i].buffers.map((buffer) => arrays[buffer]));
    }
    return outputs.map((i) =>
      i < inputCount ? inputs[i] : new Store(buffers[i].type, buffers[i].length, arrays[i]),
    );
  };
}
