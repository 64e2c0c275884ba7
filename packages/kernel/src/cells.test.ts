import { test } from "vitest";
import { bindingCases } from "../test/cases/bindings.ts";
import type { CellCase } from "../test/cases/case.ts";
import { errorCases } from "../test/cases/errors.ts";
import { resultCases } from "../test/cases/results.ts";
import { typeCases } from "../test/cases/types.ts";
import sample from "../test/cells.json";
import { resultOf } from "../test/harness.ts";
import { startKernel } from "./index.ts";

const cases: CellCase[] = [sample, bindingCases, typeCases, resultCases, errorCases].flat();

test.concurrent.for(cases)("$name", async ({ cells, result, error, line, message }, { expect }) => {
  const kernel = startKernel();
  const replies = await Promise.all(cells.map((cell) => kernel.execute(cell)));
  await kernel.dispose();
  const last = replies.at(-1)!;
  if (error === undefined) expect(resultOf(last)).toBe(result);
  else expect(last.error).toMatchObject({ name: error, ...(line && { line }) });
  if (message) expect(last.error?.message).toContain(message);
  expect(JSON.stringify(replies)).not.toMatch(/\$halfstep|halfstep-worker/);
});
