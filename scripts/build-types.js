// Writes the package's declarations into a folder, with what the editor and Jupyter make of them.
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "tsdown";
import { cellHelp } from "./cell-help.js";
import { cellTypes } from "./cell-types.js";
import { ROOT } from "./run-script.js";

process.chdir(ROOT);
const outDir = process.argv[2];
const at = (file) => path.join(outDir, file);

// Unless it is eager, TypeScript takes a workspace for a library, and writes no declarations for it.
const dts = { eager: true, emitDtsOnly: true };
await build({ outDir, dts, clean: false, minify: false, logLevel: "warn" });
writeFileSync(at("cell-types.json"), JSON.stringify(cellTypes(outDir)));
writeFileSync(at("cell-help.json"), JSON.stringify(cellHelp(at("cell-scope.d.ts"))));
for (const file of ["cell-scope.d.ts", "cli.d.ts"]) rmSync(at(file), { force: true });
