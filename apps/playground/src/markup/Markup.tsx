import { anchorOf, decodeAddress, markupToHtml, TOO_COMPLEX } from "@halfstep/export/shared";
import type { MimeBundle } from "@halfstep/kernel";
import { printFit } from "@halfstep/viz/print";
import "@halfstep/export/print.css";
import { memo, useLayoutEffect, useRef } from "react";
import type { ReactNode } from "react";
import { keepTrying } from "../loading/keep-trying.ts";
import { useSessionState } from "../session/context.ts";
import { highlightInto } from "./highlight.ts";
import { paced } from "./paced.ts";
import { sanitize } from "./sanitize.ts";

interface MarkupProps {
  source: string;
  syntax: "markdown" | "html";
  attachments?: Record<string, MimeBundle>;
}

/** Scrolls to the heading that a `#link` names. The address stays: it may hold a shared notebook. */
function followAnchor(this: HTMLAnchorElement, event: Event): void {
  event.preventDefault();
  const wanted = anchorOf(decodeAddress(this.hash));
  const targets = this.closest(".notebook")?.querySelectorAll("h1, h2, h3, h4, h5, h6, [id]") ?? [];
  [...targets]
    .find((target) => anchorOf(target.id || target.textContent) === wanted)
    ?.scrollIntoView();
}

let typesetting: Promise<typeof import("./typeset.ts")> | undefined;

const block = (className: string, textContent: string): HTMLElement =>
  Object.assign(document.createElement("div"), { className, textContent });

function finish(root: HTMLElement): void {
  for (const code of root.querySelectorAll("pre > code")) {
    const language = /language-(\S+)/.exec(code.className)?.[1] ?? "";
    highlightInto(code, code.textContent, language);
  }
  // What can scroll sideways must be within the keyboard's reach.
  for (const wide of root.querySelectorAll<HTMLElement>("pre, table, [data-math=display]")) {
    wide.tabIndex = 0;
  }
  for (const table of root.querySelectorAll("table")) {
    const rows = Array.from(table.rows, ({ cells }) =>
      Array.from(cells, (cell) => cell.textContent),
    );
    table.style.setProperty(...printFit(rows));
  }
  for (const picture of root.querySelectorAll("img:not([alt])")) picture.setAttribute("alt", "");
  for (const link of root.querySelectorAll<HTMLAnchorElement>("a[href^='#']")) {
    link.addEventListener("click", followAnchor);
  }
  const formulas = root.querySelectorAll<HTMLElement>("[data-math]");
  if (formulas.length === 0) return;
  // Until KaTeX has loaded, the formulas stay as their source.
  typesetting ??= keepTrying(() => import("./typeset.ts"));
  typesetting.then(({ typeset }) => typeset(formulas)).catch(console.warn);
}

/** Markdown or HTML from anyone, made safe, with formulas and coloured code. */
export const Markup = memo(function Markup({
  source,
  syntax,
  attachments,
}: MarkupProps): ReactNode {
  const root = useRef<HTMLDivElement>(null);
  const allowNetwork = useSessionState((state) => state.allowNetwork);
  const baseUrl = useSessionState((state) => state.baseUrl);
  const readPicture = useSessionState((state) => state.readPicture);
  useLayoutEffect(() => {
    const element = root.current!;
    const showSource = (): void => element.replaceChildren(source);
    function draw(): void {
      try {
        const html = markupToHtml(source, syntax);
        element.replaceChildren(
          sanitize(html, { allowNetwork, attachments, baseUrl, readPicture }),
        );
        finish(element);
      } catch {
        element.replaceChildren(block("quiet", TOO_COMPLEX), block("unformatted", source));
      }
    }
    return paced(draw, () => syntax === "markdown" && !element.hasChildNodes() && showSource());
  }, [source, syntax, attachments, allowNetwork, baseUrl, readPicture]);
  return <div ref={root} className={`markup ${syntax}`} />;
});
