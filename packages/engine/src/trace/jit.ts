import { recorderOf } from "../core/apply.ts";
import { context } from "../core/context.ts";
import { isObserving } from "../core/observer.ts";
import { leavesOf, mapTree } from "../core/tree.ts";
import { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { callSynchronously } from "../numeric/options.ts";
import { isArgumentTensor, signatureOf } from "./signature.ts";
import { TraceCache } from "./trace-cache.ts";

// With `unknown`, the x of `tf.jit((x) => x.square())` could not be used without an annotation.
// oxlint-disable-next-line typescript/no-explicit-any
type Arguments = any[];

/**
 * Compiles f into fused kernels that give the bits that f gives. f is traced once for each signature:
 * the tensors' dtypes and shapes, and other arguments by value. Variables are followed, but plain
 * values that f captures are fixed at tracing: to change one, pass it or hold it in a variable.
 */
export function jit<Args extends Arguments, Result>(
  f: (...args: Args) => Result,
): (...args: Args) => Result {
  if (typeof f !== "function") {
    throw new TypeError(
      `jit: expected a function, as in tf.jit((x) => x.square()), but got ${describe(f)}.`,
    );
  }
  const cache = new TraceCache();
  return (...args) => {
    const leaves = leavesOf(args);
    const { recorder, tapes } = context();
    const isSymbolic = leaves.some(
      (leaf) => leaf instanceof Tensor && recorderOf(leaf) !== undefined,
    );
    // Whatever is recording, taping or observing must see each op, so f's body becomes part of it.
    if (recorder !== undefined || tapes.length > 0 || isSymbolic || isObserving())
      return callSynchronously("jit", f, ...args);

    return cache.call(signatureOf(args), leaves.filter(isArgumentTensor), (traced) => {
      const standIns = traced.values();
      const tracedArgs = mapTree(args, (leaf) =>
        isArgumentTensor(leaf) ? standIns.next().value : leaf,
      );
      return callSynchronously("jit", f, ...(tracedArgs as Args));
    }) as Result;
  };
}
