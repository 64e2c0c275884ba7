import { arithmeticOf } from "../ir/kernel.ts";
import type { Backend, Executable, Program } from "../ir/program.ts";
import type { Store } from "../ir/store.ts";
import { prepareJs } from "./js/executor.ts";
import { prepareWasm } from "./wasm/executor.ts";
import { Resident } from "./wasm/heap.ts";
import { hasSimdForm } from "./wasm/kernels.ts";

/** Below this much arithmetic in every kernel, copying into WebAssembly costs more than it saves. */
const WORK_WORTH_SIMD = 1024;
/** Fetching an input this long out of the heap, to touch a few rows, would cost the most. */
const LENGTH_WORTH_VISITING = 4096;

const liesInHeapOnly = (store: Store): boolean =>
  store.device instanceof Resident &&
  store.host === undefined &&
  store.length >= LENGTH_WORTH_VISITING;

/** Picks, for each program, between plain JavaScript and SIMD, which give the same bits. */
function prepareCpu(program: Program, isFused: boolean): Executable {
  const isHeavy = program.steps.some(
    ({ kernel }) => hasSimdForm(kernel) && arithmeticOf(kernel) >= WORK_WORTH_SIMD,
  );
  if (isHeavy) return prepareWasm(program, isFused);
  const inJs = prepareJs(program);
  let inWasm: Executable | undefined;
  return (inputs) =>
    inputs.some(liesInHeapOnly) ? (inWasm ??= prepareWasm(program))(inputs) : inJs(inputs);
}

export const cpuBackend: Backend = {
  name: "cpu",
  key: "cpu",
  hasFloat64: true,
  prepare: (program) => prepareCpu(program, false),
};

/** Faster matrix products, whose bits depend on the processor. */
export const fusingCpuBackend: Backend = {
  ...cpuBackend,
  key: "fma",
  prepare: (program) => prepareCpu(program, true),
};
