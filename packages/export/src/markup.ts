// Markdown and HTML from anyone as safe, finished HTML. It needs no DOM, so the command can use it.
import type { Element } from "hast";
import { fromHtml } from "hast-util-from-html";
import { h } from "hastscript";
import katex from "katex";
import { sanitize } from "./sanitize.ts";
import { highlighted } from "./shared/highlight.ts";
import { markdownToHtml } from "./shared/markdown.ts";
import type { Pictures } from "./shared/policy.ts";
import { anchorOf, decodeAddress, MATH_OPTIONS } from "./shared/rules.ts";
import { rewrite, serialize, textOf, trusted } from "./tree.ts";

export function codeBlock(code: string, language: string): Element {
  const html = highlighted(code, language);
  return h("pre", { tabIndex: 0 }, h("code", html === undefined ? code : trusted(html)));
}

function formula(tex: string, mode: unknown): Element {
  const displayMode = mode === "display";
  const html = katex.renderToString(tex, { ...MATH_OPTIONS, displayMode });
  return h("span", { dataMath: displayMode ? "display" : "inline" }, trusted(html));
}

function finish(element: Element): Element | undefined {
  const { tagName, properties, children } = element;
  // A drawing's ids are for its own gradients and markers, which must still find them.
  if (tagName === "svg") return element;
  const { href, id = properties.name } = properties;
  if (properties.dataMath !== undefined) return formula(textOf(element), properties.dataMath);
  const [code] = children;
  if (tagName === "pre" && children.length === 1 && "tagName" in code && code.tagName === "code") {
    const language = /language-([^,]+)/.exec(String(code.properties.className))?.[1];
    if (language) return codeBlock(textOf(code), language);
  }
  if (tagName === "table" || tagName === "pre") properties.tabIndex = 0;
  if (id || /^h\d$/.test(tagName)) properties.id = anchorOf(String(id ?? textOf(element)));
  if (typeof href !== "string") return undefined;
  // `?lesson=` leads somewhere only on the site.
  if (href.startsWith("?")) delete properties.href;
  else if (href.startsWith("#")) properties.href = `#${anchorOf(decodeAddress(href))}`;
  else properties.rel = ["noreferrer"];
  return undefined;
}

export function markup(source: string, syntax: "markdown" | "html", pictures: Pictures): Element {
  const className = ["markup", syntax];
  try {
    const html = syntax === "markdown" ? markdownToHtml(source) : source;
    const safe = sanitize(fromHtml(html, { fragment: true }), pictures);
    rewrite(safe, finish);
    return h("div", { className }, trusted(serialize(safe)));
  } catch {
    // Markup nested thousands deep overflows the stack.
    return h("div", { className }, source);
  }
}
