import { afterAll, expect, test } from "vitest";
import { bindingCases } from "../test/cases/bindings.ts";
import type { CellCase } from "../test/cases/case.ts";
import { errorCases } from "../test/cases/errors.ts";
import { resultCases } from "../test/cases/results.ts";
import { typeCases } from "../test/cases/types.ts";
import sample from "../test/cells.json";
import { resultOf, testKernel } from "../test/harness.ts";
import { type Kernel, startKernel } from "./index.ts";

async function expectCase(kernel: Kernel, { cells, result, error, line, message }: CellCase) {
  const replies = await Promise.all(cells.map((cell) => kernel.execute(cell)));
  const last = replies.at(-1)!;
  if (error === undefined) expect(resultOf(last)).toBe(result);
  else expect(last.error).toMatchObject({ name: error, ...(line && { line }) });
  if (message) expect(last.error?.message).toContain(message);
  expect(JSON.stringify(replies)).not.toMatch(/\$halfstep|halfstep-worker/);
}

test.for([...sample, ...bindingCases])("$name", (each) => expectCase(testKernel(), each));

// These declare every name that they use, so they need no fresh kernel.
const shared = startKernel();
afterAll(() => shared.dispose());
test.for([...typeCases, ...resultCases, ...errorCases])("$name", (each) =>
  expectCase(shared, each),
);
