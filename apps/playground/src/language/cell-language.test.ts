import { expect, test } from "vitest";
import { readLibraries } from "../../build/declarations.ts";
import { CellLanguage } from "./cell-language.ts";

const language = new CellLanguage({
  ...readLibraries(),
  "/scope.d.ts": "declare const files: { list(): string[] };",
});

function load(sources: string[]) {
  language.setCells(sources.map((source, index) => ({ id: String(index), source })));
  return String(sources.length - 1);
}

const problems = (...sources: string[]) => (
  load(sources),
  sources.flatMap((_, index) => language.problems(String(index)))
);

test.each([
  [["const a = 1", "const a = 'text'", "a.toUpperCase()"]],
  [["const a = await Promise.resolve(1)", "for await (const b of [a]) b.toFixed()"]],
  [["const a = 1", "{ a, b: 2, c: 3 }"]],
  [["new Float16Array([Math.f16round(0.1)])", "Object.groupBy([1], String)"]],
  [["let n = 0", "n += 1; n++", "[n] = [2]"]],
  [["const one = 1", "let n = one; n = 2"]],
  [["const x = 1", "const x = x + 1", "x * 2"]],
  [["function f() { return later * 2 }", "const later = 2"]],
  [["files.list()", "const files = 3", "files.toFixed()"]],
  [["const name = 1, close = 2", "name + close"]],
  [
    [
      "class A { v = 1 }; enum E { X }; interface I { a: A }; type T = E",
      "const i: I = { a: new A() }, t: T = E.X",
    ],
  ],
  [["interface Shape { n: number }", "const Shape = 6", "const s: Shape = { n: Shape }"]],
  [["const Shape = 6", "interface Shape { n: number }", "const s: Shape = { n: Shape }"]],
  [["for (var i = 0; i < 2; i++) { var inner = i }", "i + inner"]],
  [["const { a, b: [c, ...d] } = { a: 1, b: [2, 3] }", "a + c + d.length"]],
  [["export const a = 1 // comment", "a"]],
  [["const losses = []", "losses.push(1)", "const twice = (x) => x * 2"]],
  [["try { null } catch (error) { error.message }", ""]],
])("no false error in %j", (sources) => {
  expect(problems(...sources)).toEqual([]);
});

test.each([
  [["const a = 1", "a.toUpperCase()"], /does not exist/],
  [["let n = 0", "n = 'text'"], /not assignable/],
  [["const a = 1", "a = 2"], /Cannot assign to 'a' because it is a constant/],
  [["{ const hidden = 1 }", "hidden"], /Cannot find name/],
  [["const y = x; const x = 1"], /before its declaration/],
  [["document.title"], /Cannot find name/],
  [["if (true) {"], /expected|ends too early/],
])("%j has an error", (sources, message) => {
  const [first] = problems(...sources);
  expect(first.message).toMatch(message);
  expect(first.start).toBeLessThan(sources.at(-1)!.length);
});

test("completion offers other cells' names and their members", () => {
  const id = load(["const weights = { decay: 1 }", "wei"]);
  expect(language.completions(id, 3).map(({ name }) => name)).toContain("weights");
  load(["const weights = { decay: 1 }", "weights."]);
  expect(language.completions(id, 8, ".").map(({ name }) => name)).toEqual(["decay"]);
});

test("hover and signatures show another cell's declaration as it was written", () => {
  const id = load([
    "/** Doubles. */\nfunction twice(x: number, y = 2) { return x * y }",
    "twice(1, ",
  ]);
  expect(language.hover(id, 1)).toEqual({
    signature: "twice(x: number, y?: number): number",
    documentation: "Doubles.",
    start: 0,
    length: 5,
  });
  expect(language.signatures(id, 9)).toMatchObject({
    activeParameter: 1,
    signatures: [{ signature: "twice(x: number, y?: number): number" }],
  });
});

test("an import that the kernel will load is no problem, and one that it will not is", () => {
  expect(
    problems(
      'import main, { f, type Shape, Model } from "./helper.ts"; import "./setup"; import * as all from "../a.mjs"',
      'import data from "./data.json" with { type: "json" }; import d3 from "https://example.org/d3"',
      'const shape: Shape = f(main, all.x, data.y, d3), model: Model = new Model(); (await import("./b.js")).g()',
      'require("./old.cjs").h()',
    ),
  ).toEqual([]);
  expect(problems('import { a } from "lodash"', "process.exit()")).toHaveLength(2);
});
