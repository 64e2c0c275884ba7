// Each of these took seconds or minutes to format. What is checked is that it is not attempted.
import { describe, expect, test } from "vitest";
import { formulaHtml } from "./formula.ts";
import { highlighted } from "./highlight.ts";
import { markup } from "./markup.ts";
import { TOO_COMPLEX } from "./shared/limits.ts";
import { applyReturns } from "./shared/text.ts";
import { serialize } from "./tree.ts";

const format = (source: string, syntax: "markdown" | "html") =>
  serialize(markup(source, syntax, () => undefined));

const MARKDOWN = [
  "*a ",
  "_a ",
  "**a ",
  "~~a ",
  "[",
  "[a](",
  "![a](",
  "`a ``",
  "<a ",
  "$a ",
  "\\begin{a}\n\n",
  "www.a(",
  "> ",
  "1. ",
  "> a\nb\n",
  "a\n# b\n",
  "a\n$$\n",
];

describe("past a limit, text is shown as it was written", () => {
  test.each(MARKDOWN)("Markdown of %j, 10,000 times", (part) => {
    const html = format(part.repeat(10_000), "markdown");
    expect(html).toContain(TOO_COMPLEX);
    expect(html).toContain(part.replace("<", "&#x3C;").repeat(10_000));
  });

  test.each([
    ["a long gap in a link", "markdown", `[a](${" ".repeat(50_000)}b`],
    [
      "a table that is all padding",
      "markdown",
      `${"|a".repeat(3000)}\n${"|-".repeat(3000)}\n${"a\n".repeat(3000)}`,
    ],
    ["deep nesting", "html", "<div></x>".repeat(5000)],
    ["formatting that is never closed", "html", "<b><p>".repeat(5000)],
    [
      "a tag with 30,000 attributes",
      "html",
      `<a ${Array.from({ length: 30_000 }, (_, at) => `a${at}`).join(" ")}>`,
    ],
  ] as const)("%s", (_, syntax, source) => {
    expect(format(source, syntax)).toContain(TOO_COMPLEX);
  });

  test.each([
    "x+".repeat(6000),
    `${"{".repeat(4900)}${"}".repeat(4900)}`,
    String.raw`\begin{alignat}{999999999}a\end{alignat}`,
    String.raw`\def\a#1{\a{#1#1}}\a x`,
  ])("formula %#", (tex) => {
    expect(formulaHtml(tex, true)).toMatch(/too complex|katex-error/);
  });

  test("code has no colours if a line is very long", () => {
    expect(highlighted("a".repeat(19_000), "ts")).toBeUndefined();
    expect(highlighted("const a = 1;\n".repeat(1000), "ts")).toContain("hljs-keyword");
  });
});

const PROSE = "Some **bold** and *slanted* text, with `code`, a [link](#a) and snake_case.";

test.each([
  ["a long chapter", `## Part\n${PROSE}\n\n- ${PROSE}\n\n> ${PROSE}\n\n`.repeat(300), "<h2"],
  ["a long paragraph", `${PROSE}\n`.repeat(60), "<strong>"],
  ["a long table", `|a|b|c|\n|-|-|-|\n${"|1|**2**|3|\n".repeat(1000)}`, "<table"],
  ["a pasted picture", `![a](data:image/png;base64,${"AB+/".repeat(250_000)})`, "<img"],
  ["a drawing", `<svg>${'<g><path d="M0 0"/></g>'.repeat(1000)}</svg>`, "<svg"],
  [
    "macros",
    String.raw`$\newcommand{\R}{\mathbb{R}} \begin{alignedat}{2} \R & \dots \end{alignedat}$`,
    "mathbb",
  ],
])("%s is within the limits", (_, source, sign) => {
  const html = format(source, "markdown");
  expect(html.includes("too complex")).toBe(false);
  expect(html.includes(sign)).toBe(true);
});

test("many returns overwrite one long line", () => {
  const line = "b".repeat(1e6);
  expect(applyReturns(line + "\ra".repeat(100_000)) === `a${line.slice(1)}`).toBe(true);
});
