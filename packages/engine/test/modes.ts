import { cpuBackend } from "../src/backends/cpu.ts";
import { withBackend } from "../src/core/backend.ts";
import { prepareJs } from "../src/backends/js/executor.ts";
import { prepareWasm } from "../src/backends/wasm/executor.ts";
import * as tf from "../src/index.ts";

/** Runs every kernel that has a SIMD form as SIMD, however small. */
export const onSimd = <T>(callback: () => T) =>
  withBackend({ ...cpuBackend, key: "simd", prepare: prepareWasm }, callback);
/** Runs every kernel as plain JavaScript, however large. */
export const onPlainJs = <T>(callback: () => T) =>
  withBackend({ ...cpuBackend, key: "js", prepare: prepareJs }, callback);

type Program<T> = (...inputs: tf.Tensor[]) => T;

/** Builds the program in a graph, on placeholders of the given shapes, and runs it. */
export async function inSession<T>(
  program: Program<T>,
  inputs: tf.Tensor[],
  shapeOf = (x: tf.Tensor): any => x.shape,
): Promise<T> {
  const graph = new tf.Graph();
  const { placeholders, fetches, init } = graph.asDefault(() => {
    const placeholders = inputs.map((x) => tf.placeholder(x.dtype, { shape: shapeOf(x) }));
    return {
      placeholders,
      fetches: program(...placeholders),
      init: tf.globalVariablesInitializer(),
    };
  });
  const session = new tf.Session({ graph });
  await session.run(init);
  return (await session.run(fetches, {
    feedDict: placeholders.map((p, i) => [p, inputs[i]]),
  })) as T;
}

/** Every way to run a program. All must give the same bits. */
export const MODES: Record<string, <T>(program: Program<T>, inputs?: tf.Tensor[]) => Promise<T>> = {
  eager: async (program, inputs = []) => program(...inputs),
  "eager on SIMD": async (program, inputs = []) => onSimd(() => program(...inputs)),
  "jit on plain JS": async (program, inputs = []) => onPlainJs(() => tf.jit(program)(...inputs)),
  "jit on SIMD": async (program, inputs = []) => onSimd(() => tf.jit(program)(...inputs)),
  session: (program, inputs = []) => inSession(program, inputs),
  "session with unknown sizes": (program, inputs = []) =>
    inSession(program, inputs, (x) => x.shape.map(() => null)),
};

/** The error's class and message, for a mistake that may throw at once or when the graph runs. */
export async function failureOf(action: () => unknown): Promise<string> {
  try {
    await action();
  } catch (error) {
    return String(error);
  }
  return "no error";
}
