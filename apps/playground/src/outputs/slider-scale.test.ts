import { formatSliderValue } from "@halfstep/kernel/widgets";
import { expect, test } from "vitest";
import { nearestValue, neighborOf } from "./slider-scale.ts";

const linear = (min: number, max: number, step: number | null) =>
  ({ min, max, step, scale: "linear" }) as const;

function walk(range: Parameters<typeof neighborOf>[0], from: number, direction: 1 | -1) {
  const values = [from];
  for (;;) {
    const next = neighborOf(range, values.at(-1)!, direction);
    if (next === values.at(-1)) return values;
    values.push(next);
  }
}

test("the buttons pass through every step, in round numbers", () => {
  expect(walk(linear(1, 2100, 1), 1, 1)).toEqual(Array.from({ length: 2100 }, (_, at) => at + 1));
  expect(walk(linear(-0.3, 0.3, 0.1), 0.3, -1)).toEqual([0.3, 0.2, 0.1, 0, -0.1, -0.2, -0.3]);
  expect(walk(linear(1, 11, 3), 1, 1)).toEqual([1, 4, 7, 10]);
  expect(walk({ min: 1, max: 500, step: 1, scale: "log" }, 1, 1)).toHaveLength(500);
});

test("with no step, the buttons go along the track from end to end", () => {
  expect(walk(linear(0, 1, null), 0, 1)).toHaveLength(201);
  const narrow = { min: 1, max: 1.1, step: null, scale: "log" } as const;
  expect(walk(narrow, 1.045, -1)).toEqual([1.045, 1.04, 1.03, 1.02, 1.01, 1]);
});

test("a typed value goes to the nearest step, and is kept whole where there is none", () => {
  expect(nearestValue(linear(0, 0.95, 0.05), 0.91)).toBe(0.9);
  expect(nearestValue(linear(0, 2 ** 53, 1), 2 ** 52 + 1)).toBe(2 ** 52 + 1);
  const typed = nearestValue({ min: 1e-4, max: 1, step: null, scale: "log" }, 2 ** -10);
  expect(formatSliderValue(typed)).toBe("0.0009765625");
});
