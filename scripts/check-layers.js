import { readFileSync } from "node:fs";
import path from "node:path";
import ts from "typescript";
import { layerViolations } from "./layers.js";

const sources = ["packages", "apps"]
  .flatMap((folder) => ts.sys.readDirectory(folder, [".ts", ".tsx"], ["**/*.test.*"], ["*/src"]))
  .map((file) => path.relative(".", file).replaceAll(path.sep, "/"));
const violations = sources.flatMap((file) => layerViolations(file, readFileSync(file, "utf8")));

for (const violation of violations) console.error(violation);
console.log(`Layers: ${sources.length} files checked, ${violations.length} violations.`);
process.exitCode = violations.length > 0 || sources.length === 0 ? 1 : 0;
