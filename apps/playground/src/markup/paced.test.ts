import { expect, test, vi } from "vitest";
import { paced } from "./paced.ts";

test("the first jobs are done at once, and the rest in order unless called off", () => {
  vi.useFakeTimers();
  const [drawn, sketched] = [[], []];
  const all = Array.from({ length: 100 }, (_, index) => index);
  const cancels = all.map((n) =>
    paced(
      () => drawn.push(n),
      () => sketched.push(n),
    ),
  );
  expect([drawn, sketched]).toEqual([all.slice(0, 24), all.slice(24)]);
  cancels[99]();
  vi.runAllTimers();
  expect(drawn).toEqual(all.slice(0, 99));
});
