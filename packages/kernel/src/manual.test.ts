import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { resultOf, testKernel } from "../test/harness.ts";

test("the manual's cell runs", async () => {
  const page = readFileSync(new URL("../../../docs/kernel.md", import.meta.url), "utf8");
  const [, cell] = /```ts\n([^]*?)```/.exec(page)!;
  expect(Number(resultOf(await testKernel().execute(cell)))).toBeCloseTo(0);
});
