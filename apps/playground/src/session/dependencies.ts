import type { CellAnalysis } from "@halfstep/kernel/analysis";

export type Analyze = (code: string) => CellAnalysis;

/** For each code cell, in order, the cells above it whose values it uses. */
export type Dependencies = Map<string, Set<string>>;

/** If the parser cannot be loaded, each cell is taken to depend on everything before it. */
const assumeEverything: Analyze = () => ({
  reads: ["*"],
  writes: ["*"],
  changes: [],
  files: "any",
});

/** Makes the function that loads the parser, and remembers what it says of each text. */
export function createAnalyzer(): () => Promise<Analyze> {
  let analyze: Analyze | undefined;
  return async () => {
    analyze ??= await import("@halfstep/kernel/analysis").then(
      ({ analyzeCell }): Analyze => {
        const known = new Map<string, CellAnalysis>();
        return (code) => known.get(code) ?? known.set(code, analyzeCell(code)).get(code)!;
      },
      () => undefined,
    );
    return analyze ?? assumeEverything;
  };
}

export function findDependencies(
  cells: readonly { id: string; source: string }[],
  analyze: Analyze,
): Dependencies {
  const dependencies: Dependencies = new Map();
  const writers = new Map<string, { id: string; reads: readonly string[] }>();
  for (const { id, source } of cells) {
    const { reads, writes, changes } = analyze(source);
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
    for (const name of [...writes, ...changes]) writers.set(name, { id, reads });
  }
  return dependencies;
}

/** The cell itself, and every cell that depends on it. */
export function findDependents(id: string, dependencies: Dependencies): Set<string> {
  const dependents = new Set([id]);
  for (const [other, inputs] of dependencies) {
    if ([...inputs].some((input) => dependents.has(input))) dependents.add(other);
  }
  return dependents;
}

/** The cells themselves, and every cell that they depend on, as far as `follows` lets it go. */
export function findInputs(
  ids: Iterable<string>,
  dependencies: Dependencies,
  follows: (id: string) => boolean = () => true,
): Set<string> {
  const found = new Set(ids);
  for (const id of found) {
    for (const input of dependencies.get(id) ?? []) if (follows(input)) found.add(input);
  }
  return found;
}

/**
 * The cells that may change an object before one of `ids` uses it, as a training loop changes a
 * model. They declare nothing that it reads, so names alone do not lead to them.
 */
export function findMutators(ids: ReadonlySet<string>, dependencies: Dependencies): Set<string> {
  const mutators = new Set<string>();
  const usedBelow = new Set<string>();
  for (const [id, inputs] of [...dependencies].toReversed()) {
    if ([...inputs].some((input) => usedBelow.has(input))) mutators.add(id);
    const matters = ids.has(id) || mutators.has(id) || usedBelow.has(id);
    if (matters) for (const input of inputs) usedBelow.add(input);
  }
  return mutators;
}
