import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import ts from "typescript";

/** What a cell can use in a current browser, `Math.f16round` included. A worker has no DOM. */
const LIBRARIES = ["es2025", "esnext.array", "webworker", "esnext.disposable"];

/** TypeScript's own declarations of the language and of a worker's globals, by path. */
export function readLibraries(): Record<string, string> {
  const folder = path.dirname(createRequire(import.meta.url).resolve("typescript"));
  const files: Record<string, string> = {};
  const names = new Set(LIBRARIES);
  for (const name of names) {
    const text = readFileSync(path.join(folder, `lib.${name}.d.ts`), "utf8");
    files[`/lib.${name}.d.ts`] = text;
    for (const { fileName } of ts.preProcessFile(text).libReferenceDirectives) names.add(fileName);
  }
  return files;
}

/** Those, and the built declarations of the engine and of the cell scope. */
export function readCellDeclarations(): Record<string, string> {
  const built = readFileSync(new URL("../../../dist/cell-types.json", import.meta.url), "utf8");
  const files = Object.entries(JSON.parse(built) as Record<string, string>);
  const byPath = files.map(([url, text]) => [new URL(url).pathname, text]);
  return { ...readLibraries(), ...Object.fromEntries(byPath) };
}
