import { expect, test } from "vitest";
import cases from "../test/cells.json";
import { resultOf, testKernel } from "../test/harness.ts";

test.each(cases)("$name", async ({ cells, result, error, line }) => {
  const kernel = testKernel();
  const replies = await Promise.all(cells.map((cell) => kernel.execute(cell)));
  const last = replies.at(-1)!;
  if (error === undefined) expect(resultOf(last)).toBe(result);
  else expect(last.error).toMatchObject({ name: error, ...(line && { line }) });
});
