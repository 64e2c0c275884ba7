import { expect, test } from "vitest";
import { markdownToHtml } from "./markdown.ts";

const formulas = (source: string) =>
  Array.from(
    markdownToHtml(source).matchAll(/data-math="(\w+)">([^<]*)/g),
    ([, mode, tex]) => `${mode} ${tex}`,
  );

test.each([
  ["$a_1 * b_2 * c$", ["inline a_1 * b_2 * c"]],
  ["($x$), $y<z$.", ["inline x", "inline y&lt;z"]],
  ["$ x + 1 $", ["inline  x + 1 "]],
  ["so $$a \\\\ b$$ holds", ["display a \\\\ b"]],
  ["text\n$$\na\n- b\n$$\nmore", ["display \na\n- b\n"]],
  ["\\begin{align*}a\\\\b\\end{align*}", ["display \\begin{align*}a\\\\b\\end{align*}"]],
  ["$5 or $6", []],
  ["\\$x\\$", []],
  ["`$x$` and\n```\n$$y$$\n```", []],
])("the formulas of %j", (source, expected) => {
  expect(formulas(source)).toEqual(expected);
});
