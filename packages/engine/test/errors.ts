import { expect } from "vitest";

/** Asserts on the class and the message together, as in /ValueError: reshape/. */
export function expectError(action: () => unknown, pattern: RegExp) {
  let thrown = "no error";
  try {
    action();
  } catch (error) {
    thrown = String(error);
  }
  expect(thrown).toMatch(pattern);
}
