import { expect, test } from "vitest";
import { importCycles } from "./import-cycles.js";
import { layerViolations } from "./layers.js";

test.each([
  ["packages/engine/src/ops/a.ts", "../core/tensor.ts"],
  ["packages/engine/src/index.ts", "./optim/adam.ts"],
  ["packages/kernel/src/a.ts", "@halfstep/engine/host"],
])("%s may import %s", (file, specifier) => {
  expect(layerViolations(file, `import { a } from "${specifier}";`)).toEqual([]);
});

test.each([
  ["packages/engine/src/core/a.ts", "../ops/math.ts"],
  ["packages/engine/src/core/a.ts", "../index.ts"],
  ["packages/engine/src/core/a.ts", "node:fs"],
  ["packages/engine/src/misc/a.ts", "./b.ts"],
  ["packages/viz/src/a.ts", "@halfstep/kernel"],
  ["packages/kernel/src/a.ts", "../../engine/src/index.ts"],
])("%s may not import %s", (file, specifier) => {
  expect(layerViolations(file, `import type { A } from "${specifier}";`)).toHaveLength(1);
});

const cyclesWith = (closing) =>
  importCycles(
    new Map([
      ["src/a.ts", `import { b } from "./deep/b.ts"; import "react";`],
      ["src/deep/b.ts", `export * from "../c.tsx";`],
      ["src/c.tsx", `${closing}; export const c = <p>text</p>;`],
    ]),
  );

test.each([
  `import { a } from "./a.ts"`,
  `import { type A } from "./a.ts"`,
  `import "./a.ts"`,
  `export { a } from "./a.ts"`,
])("%s closes a cycle", (closing) => {
  expect(cyclesWith(closing)).toEqual([
    "Import cycle: src/a.ts → src/deep/b.ts → src/c.tsx → src/a.ts",
  ]);
});

test.each([
  `import type { A } from "./a.ts"`,
  `export type { A } from "./a.ts"`,
  `const load = () => import("./a.ts")`,
])("%s does not", (closing) => {
  expect(cyclesWith(closing)).toEqual([]);
});
