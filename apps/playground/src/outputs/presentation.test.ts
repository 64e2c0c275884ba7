import { abridge, applyReturns } from "@halfstep/export/shared";
import { expect, test } from "vitest";
import { formatBytes, formatDuration } from "../format.ts";
import { sliderScale } from "./slider-scale.ts";

test("a log slider reaches both ends exactly, through round values", () => {
  const scale = sliderScale({ min: 1.2345e-4, max: 1.2345, step: null, scale: "log" });
  expect([0, 100, 200].map((position) => scale.toValue(position))).toEqual([
    1.2345e-4, 0.0123, 1.2345,
  ]);
  expect(scale.toPosition(0.0123)).toBe(100);
});

test("a carriage return overwrites its line", () => {
  expect(applyReturns("10%\r20%\r\nabc\rX")).toBe("20%\nXbc");
});

test("long text keeps both ends, and counts the rest", () => {
  const text = `first${"x".repeat(1e6)}last`;
  const { start, omitted, end } = abridge(text);
  expect([start.slice(0, 5), end.slice(-4)]).toEqual(["first", "last"]);
  expect(start.length + omitted + end.length).toBe(text.length);
});

test("sizes and times change unit where they round up", () => {
  expect([0, 999, 999_600, 1_234_567].map(formatBytes)).toEqual([
    "0 B",
    "999 B",
    "1 MB",
    "1.23 MB",
  ]);
  expect([0.2, 999.7, 59_990].map(formatDuration)).toEqual(["1 ms", "1.0 s", "1 min 0 s"]);
});
