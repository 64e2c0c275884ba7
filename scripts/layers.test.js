import { expect, test } from "vitest";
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
