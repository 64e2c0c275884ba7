import QuickLRU from "quick-lru";
import { activeBackend } from "../core/backend.ts";
import { recorderOf } from "../core/apply.ts";
import { context, withContext } from "../core/context.ts";
import type { Spec } from "../core/op.ts";
import { Tensor } from "../core/tensor.ts";
import { leavesOf, mapTree } from "../core/tree.ts";
import type { Store } from "../ir/store.ts";
import type { Compiled } from "./compiled.ts";
import { type Guard, Trace } from "./trace.ts";

export const MOST_SIGNATURES = 64;
/** Programs for one signature differ by their guards: by a size that was fed, say. */
export const MOST_VARIANTS = 8;

/** The part of a signature that comes from around the call. */
export const ambientKey = (): string => `${activeBackend().key} ${context().autocast?.key}`;

/** Stands in a cached result for the program's output at a position. */
class Output {
  readonly position: number;
  readonly spec: Spec;
  readonly name: string;

  constructor(position: number, { dtype, shape, name }: Tensor) {
    this.position = position;
    this.spec = { dtype, shape };
    this.name = name.slice(0, -":0".length);
  }
}

interface Entry {
  readonly program: Compiled;
  readonly guards: readonly Guard[];
  readonly template: unknown;
}

function run({ program, template }: Entry, args: readonly Store[]): unknown {
  const stores = program.run(args);
  return mapTree(template, (leaf) =>
    leaf instanceof Output
      ? new Tensor(leaf.spec.dtype, leaf.spec.shape, stores[leaf.position], leaf.name)
      : leaf,
  );
}

/** The compiled forms of one session's runs. */
export class TraceCache {
  readonly #entries = new QuickLRU<string, Entry[]>({ maxSize: MOST_SIGNATURES });
  #hasRun = false;

  /**
   * Runs `body` on the tensors, compiled. It is traced unless it has been for this `signature` and
   * these dtypes and shapes. It may return tensors nested in arrays and objects.
   */
  call(
    signature: string,
    tensors: readonly Tensor[],
    body: (traced: Tensor[]) => unknown,
  ): unknown {
    let key = `${ambientKey()} ${signature}`;
    for (const { dtype, shape } of tensors) key += ` ${dtype}:${shape.join()}`;
    const args = tensors.map((tensor) => tensor.store());
    const variants = this.#entries.get(key) ?? [];
    const known = variants.find(({ guards }) => guards.every((holds) => holds(args)));
    if (known !== undefined) return run(known, args);

    const trace = new Trace(args, !this.#hasRun);
    const traced = tensors.map((tensor, position) => trace.argument(position, tensor));
    const result = withContext({ recorder: trace }, () => body(traced));
    const computed = leavesOf(result).filter(
      (leaf) => leaf instanceof Tensor && recorderOf(leaf) !== undefined,
    );
    const outputs = new Map(
      [...new Set(computed as Tensor[])].map((x, i) => [x, new Output(i, x)]),
    );
    const entry = {
      program: trace.finish([...outputs.keys()]),
      guards: trace.guards,
      template: mapTree(result, (leaf) => outputs.get(leaf as Tensor) ?? leaf),
    };
    this.#hasRun = true;
    if (!trace.madeVariables) this.#entries.set(key, [entry, ...variants].slice(0, MOST_VARIANTS));
    return run(entry, args);
  }
}
