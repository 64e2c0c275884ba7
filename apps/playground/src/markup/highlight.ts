import { keepTrying } from "../loading/keep-trying.ts";

type Highlighter = typeof import("@halfstep/export/highlight");

let highlighter: Highlighter | undefined;
let loading: Promise<void> | undefined;
/** What is on show with no colours, until the highlighter has loaded. */
const waiting = new Map<Element, { code: string; language: string }>();

async function load(): Promise<void> {
  highlighter = await keepTrying(() => import("@halfstep/export/highlight"));
  for (const [element, { code, language }] of waiting) highlightInto(element, code, language);
  waiting.clear();
}

/** Shows `code` in `element`, in colour if the language is known. */
export function highlightInto(element: Element, code: string, language: string): void {
  const html = highlighter?.highlighted(code, language);
  if (html === undefined) element.textContent = code;
  else element.innerHTML = html;
  if (highlighter !== undefined) return;
  waiting.set(element, { code, language });
  loading ??= load();
}
