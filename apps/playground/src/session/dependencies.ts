import type { Cell } from "@halfstep/kernel/notebook";
import type { Run } from "./state.ts";

export type Analyze = (code: string) => { reads: readonly string[]; writes: readonly string[] };

/** For each code cell, in order, the cells above it whose values it uses. */
export type Dependencies = Map<string, Set<string>>;

export function findDependencies(
  cells: readonly Cell[],
  runs: ReadonlyMap<string, Run>,
  analyze: Analyze,
): Dependencies {
  const dependencies: Dependencies = new Map();
  const writers = new Map<string, { id: string; reads: readonly string[] }>();
  for (const { id, cell_type, source } of cells) {
    if (cell_type !== "code") continue;
    // What counts is the text that made the kernel's values, not what has been typed since.
    const { reads, writes } = analyze(runs.get(id)?.source ?? source);
    const used = new Set<string>();
    // A function sees the newest binding of each name, so its caller reads what it reads.
    const names = new Set(reads);
    for (const name of names) {
      const writer = writers.get(name);
      if (writer === undefined || used.has(writer.id)) continue;
      used.add(writer.id);
      for (const indirect of writer.reads) names.add(indirect);
    }
    dependencies.set(id, used);
    for (const name of writes) writers.set(name, { id, reads });
  }
  return dependencies;
}

/** The cells that have run, and whose text or inputs have changed since. */
export function findStale(
  cells: readonly Cell[],
  runs: ReadonlyMap<string, Run>,
  dependencies: Dependencies,
): Set<string> {
  const stale = new Set<string>();
  for (const { id, source } of cells) {
    const run = runs.get(id);
    const inputs = dependencies.get(id);
    if (run === undefined || inputs === undefined) continue;
    const hasChanged = (input: string): boolean =>
      stale.has(input) || (runs.get(input)?.order ?? 0) > run.order;
    if (run.source !== source || [...inputs].some(hasChanged)) stale.add(id);
  }
  return stale;
}

/** The cell itself, and every cell that depends on it. */
export function findDependents(id: string, dependencies: Dependencies): Set<string> {
  const dependents = new Set([id]);
  for (const [other, inputs] of dependencies) {
    if ([...inputs].some((input) => dependents.has(input))) dependents.add(other);
  }
  return dependents;
}
