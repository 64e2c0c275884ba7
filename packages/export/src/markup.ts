// Markdown and HTML from anyone as safe, finished HTML. It needs no DOM, so the command can use it.
import { printFit } from "@halfstep/viz/print";
import type { Element } from "hast";
import { fromHtml } from "hast-util-from-html";
import { h } from "hastscript";
import { formulaHtml } from "./formula.ts";
import { highlighted } from "./highlight.ts";
import { sanitize } from "./sanitize.ts";
import { TOO_COMPLEX } from "./shared/limits.ts";
import { markupToHtml } from "./shared/markdown.ts";
import type { Pictures } from "./shared/policy.ts";
import { anchorOf, decodeAddress } from "./shared/rules.ts";
import { rewrite, serialize, textOf, trusted } from "./tree.ts";

export function codeBlock(code: string, language: string): Element {
  const html = highlighted(code, language);
  return h("pre", { tabIndex: 0 }, h("code", html === undefined ? code : trusted(html)));
}

function formula(tex: string, mode: unknown): Element {
  const displayMode = mode === "display";
  const html = formulaHtml(tex, displayMode);
  return h("span", { dataMath: displayMode ? "display" : "inline" }, trusted(html));
}

const elementsIn = ({ children }: Element): Element[] =>
  children.filter((child) => child.type === "element");

/** Tells the print styles how wide the table is. */
export function fitToPaper(table: Element): Element {
  const rows = elementsIn(table).flatMap(elementsIn);
  const fit = printFit(rows.map((row) => elementsIn(row).map(textOf))).join(": ");
  table.properties.style = [fit, table.properties.style].filter(Boolean).join("; ");
  return table;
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
  if (tagName === "table") fitToPaper(element);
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
    const html = markupToHtml(source, syntax);
    // As a document, like the notebook's page. A fragment takes time quadratic in its children.
    const safe = sanitize(fromHtml(`<!doctype html><body>${html}`), pictures);
    rewrite(safe, finish);
    return h("div", { className }, trusted(serialize(safe)));
  } catch {
    return h("div", { className }, [h(".quiet", TOO_COMPLEX), h(".unformatted", source)]);
  }
}
