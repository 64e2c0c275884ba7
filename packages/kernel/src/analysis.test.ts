import { expect, test } from "vitest";
import { analyzeCell } from "./analysis.ts";

test.for([
  ["const a = b + c.d; a", "b c", "a"],
  ["const x = x + 1", "x", "x"],
  ["seen = x; let x = 1", "x", "x seen"],
  ["f(); function f(p) { return p + g() + q } const g = () => 1", "q", "f g"],
  ["n++; m = 1; [k] = list; o.p = 2", "n list o", "n m k"],
  ["{ const inner = 1; var outer = inner }", "", "outer"],
  ["let t: T = v as U; type W = typeof w; enum E { A, B = A }", "v", "t E"],
  ["import { a as b } from 'halfstep'; b", "", "b"],
  ["class A extends A {}", "A", "A"],
  ["const = ;", "", ""],
])("%s reads [%s] and writes [%s]", ([code, reads, writes]) => {
  const analysis = analyzeCell(code);
  expect([analysis.reads.join(" "), analysis.writes.join(" ")]).toEqual([reads, writes]);
});

test.for([
  ["await files.text('a.csv'); f(await files.bytes('./b.npy'))", ["a.csv", "b.npy"]],
  ["files.download('out.txt', ''); import * as tf from 'halfstep'", []],
  ["const files = ['a']; files.map(f)", []],
  ["files.text(name)", "any"],
  ["files.list()", "any"],
  ["const { text } = files", "any"],
  ["import { f } from './helper.ts'", "any"],
  ["const load = () => import(name)", "any"],
  ["require('./helper')", "any"],
])("%s reads the files %j", ([code, files]) => {
  expect(analyzeCell(code).files).toEqual(files);
});

test("setting a property changes its object, and no other name in the statement", () => {
  const code = "a.p = b.p; c[d].p += 1; e.p++; f++; g = 1; h.call(); const own = {}; own.p = 1";
  expect(analyzeCell(code).changes).toEqual(["a", "c", "e"]);
});
