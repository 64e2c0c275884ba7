import path from "node:path";
import ts from "typescript";

/** What a module loads before it runs: not `import type`, which is erased, nor `import()`. */
function staticImportsOf(file, source) {
  const { statements } = ts.createSourceFile(file, source, ts.ScriptTarget.Latest);
  return statements.flatMap((statement) => {
    const isErased = statement.isTypeOnly || statement.importClause?.isTypeOnly;
    return isErased ? [] : (statement.moduleSpecifier?.text ?? []);
  });
}

/**
 * Describes one cycle of run-time imports for each import that closes one. `sources` maps files,
 * relative to the root, to their text. Workspaces import one way, so a cycle has only relative imports.
 */
export function importCycles(sources) {
  const cycles = [];
  const finished = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file)) {
      cycles.push(`Import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(" → ")}`);
    } else if (!finished.has(file) && sources.has(file)) {
      const relative = staticImportsOf(file, sources.get(file)).filter((name) => name[0] === ".");
      for (const specifier of new Set(relative)) {
        visit(path.posix.join(path.posix.dirname(file), specifier), [...trail, file]);
      }
      finished.add(file);
    }
  };
  for (const file of sources.keys()) visit(file, []);
  return cycles;
}
