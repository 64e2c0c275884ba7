// Writes docs/api.md. With --check it writes nothing, and fails if the page is out of date.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { readExports } from "./api-exports.js";
import { renderPage } from "./api-page.js";

const { values } = parseArgs({ options: { check: { type: "boolean" } } });
const root = path.join(import.meta.dirname, "..");
const file = path.join(root, "docs/api.md");
const page = renderPage(readExports(path.join(root, "packages/engine/src/index.ts"), "tf"));

if (!values.check) writeFileSync(file, page);
else if (readFileSync(file, "utf8") !== page) {
  console.error('docs/api.md is out of date. Run "npm run docs".');
  process.exitCode = 1;
}
