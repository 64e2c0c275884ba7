import type { Provenance } from "./provenance.ts";

/** What one detector knows about each value. An entry goes when its value does. */
export type ValueTable<Entry> = WeakMap<Provenance, Entry>;

export interface TableRules<Entry> {
  /** A result's entry, from those of its operands that have one. Without it, nothing is inherited. */
  readonly inherit?: (entries: readonly Entry[]) => Entry;
  /** Whether a weight or a variable takes its entry into the next training step. */
  readonly outlivesStep: boolean;
}

export function firstOf<Entry>(entries: readonly Entry[]): Entry {
  return entries[0];
}

/** Makes the detectors' tables, and passes their entries on from value to value. */
export class ValueTables {
  readonly #inherited: { table: ValueTable<unknown>; inherit: (entries: never[]) => unknown }[] =
    [];
  readonly #lasting: ValueTable<unknown>[] = [];

  create<Entry>({ inherit, outlivesStep }: TableRules<Entry>): ValueTable<Entry> {
    const table: ValueTable<Entry> = new WeakMap();
    if (inherit !== undefined) this.#inherited.push({ table, inherit });
    if (outlivesStep) this.#lasting.push(table);
    return table;
  }

  passToResult(result: Provenance, inputs: readonly Provenance[]): void {
    for (const { table, inherit } of this.#inherited) {
      let entries: unknown[] | undefined;
      for (const input of inputs) {
        const entry = table.get(input);
        if (entry !== undefined) (entries ??= []).push(entry);
      }
      if (entries !== undefined) table.set(result, inherit(entries as never[]));
    }
  }

  passToNextStep(before: Provenance, after: Provenance): void {
    for (const table of this.#lasting) if (table.has(before)) table.set(after, table.get(before));
  }
}
