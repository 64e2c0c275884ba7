import { readFileSync } from "node:fs";
import path from "node:path";
import ts from "typescript";
import { importCycles } from "./import-cycles.js";
import { layerViolations } from "./layers.js";

const files = ["packages", "apps"]
  .flatMap((folder) => ts.sys.readDirectory(folder, [".ts", ".tsx"], ["**/*.test.*"], ["*/src"]))
  .map((file) => path.relative(".", file).replaceAll(path.sep, "/"));
const sources = new Map(files.map((file) => [file, readFileSync(file, "utf8")]));
const violations = [
  ...files.flatMap((file) => layerViolations(file, sources.get(file))),
  ...importCycles(sources),
];

for (const violation of violations) console.error(violation);
console.log(`Layers: ${files.length} files checked, ${violations.length} violations.`);
process.exitCode = violations.length > 0 || files.length === 0 ? 1 : 0;
