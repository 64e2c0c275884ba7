import { tensorFromElements } from "../core/convert.ts";
import { VariableStorage } from "../core/source.ts";
import { Tensor } from "../core/tensor.ts";
import { FailedPreconditionError } from "../numeric/errors.ts";
import { formatShape } from "../numeric/shape.ts";
import type { Handle } from "./protocol.ts";
import { operationName } from "./stage-program.ts";

const describeSpec = ({ dtype, shape }: Pick<Handle, "dtype" | "shape">): string =>
  `${dtype} ${formatShape(shape)}`;

interface Entry {
  readonly variable: Tensor;
  readonly clear: () => void;
}

/** The variables that live in a task. Every session that uses a name gets the same one. */
export class VariableTable {
  /** By name, dtype and shape, and for good, because compiled stages hold their storage. */
  readonly #entries = new Map<string, Entry>();
  /** Of those with one name, the one that has a value. */
  readonly #current = new Map<string, Entry>();

  #entryFor(handle: Handle): Entry {
    const key = `${handle.name} ${describeSpec(handle)}`;
    if (!this.#entries.has(key)) {
      const storage = new VariableStorage(operationName(handle.name));
      const variable = new Tensor(handle.dtype, handle.shape, storage, storage.name);
      this.#entries.set(key, { variable, clear: storage.save() });
    }
    return this.#entries.get(key)!;
  }

  /** Calls back with the variables. Assigning the whole of one may give its name another dtype or shape. */
  using<T>(handles: readonly Handle[], callback: (variables: Tensor[]) => T): T {
    const entries = handles.map((handle) => {
      const entry = this.#entryFor(handle);
      const held = this.#current.get(handle.name);
      const storage = entry.variable.source as VariableStorage;
      if (handle.first !== undefined && !storage.isInitialized) {
        const count = tensorFromElements("int32", [], Int32Array.of(handle.first));
        storage.replace(count.store(), { isShared: true });
      }
      if (held === undefined || held === entry || handle.isReplaced) return entry;
      throw new FailedPreconditionError(
        `The variable "${operationName(handle.name)}" is ${describeSpec(handle)} in this graph, and ` +
          `so uninitialized: the task has it as ${describeSpec(held.variable)}. Sessions share ` +
          `variables by name. Give it another name, or run its initializer to replace it.`,
      );
    });
    const result = callback(entries.map(({ variable }) => variable));
    for (const entry of entries) {
      const { name, source } = entry.variable;
      const held = this.#current.get(name);
      if (held === entry || !(source as VariableStorage).isInitialized) continue;
      held?.clear();
      this.#current.set(name, entry);
    }
    return result;
  }

  list(): Tensor[] {
    return [...this.#current.values()].map(({ variable }) => variable);
  }
}
