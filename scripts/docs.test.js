import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as tf from "../packages/engine/src/index.ts";
import { readExports } from "./api-exports.js";
import { renderPage } from "./api-page.js";

const undocumented = (entries) =>
  entries.filter(({ doc }) => doc === "").map(({ names }) => names[0]);

test("every public export of the engine is in the reference, with a doc comment", () => {
  const entries = readExports(
    path.join(import.meta.dirname, "../packages/engine/src/index.ts"),
    "tf",
  );
  const namesIn = (module, prefix) =>
    Object.entries(module).flatMap(([name, value]) =>
      value[Symbol.toStringTag] === "Module"
        ? namesIn(value, `${prefix}.${name}`)
        : `${prefix}.${name}`,
    );
  const values = entries.filter(({ kind }) => kind !== "type").flatMap(({ names }) => names);
  expect(new Set(values)).toEqual(new Set(namesIn(tf, "tf")));
  expect(undocumented(entries)).toEqual([]);
});

test("the page shows signatures, options, aliases and public members", () => {
  const folder = mkdtempSync(path.join(tmpdir(), "halfstep-docs-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = path.join(folder, "index.ts");
  writeFileSync(
    file,
    `interface Options {\n/** How far. */ by?: number }
    /** Moves x. */ export function shift(x: number, options?: Options): string { return ""; }
    export { shift as move };
    export class Box { size = 1;\n/** @internal */ secret = 2; #hidden = 3; }`,
  );
  const entries = readExports(file, "tf");
  expect(undocumented(entries)).toEqual(["tf.Box"]);
  expect(renderPage(entries).split("\n\n").at(-1)).toBe(
    "- `class tf.Box`\n  - `.size: number`\n" +
      "- `tf.shift(x: number, { by }?): string` — Moves x. Also `tf.move`.\n  - `by`: How far.\n",
  );
});
