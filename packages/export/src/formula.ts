import katex from "katex";
import { unbreakableWidth } from "./formula-width.ts";
import { escapeHtml } from "./shared/markdown.ts";

const OPTIONS = { throwOnError: false, errorColor: "var(--danger)", strict: false, maxSize: 50 };

const LONGEST = 10_000;
const MOST_EXPANSIONS = 1000;
/** How long a formula may grow through macros of its own, each of which can be most of it. */
const LONGEST_EXPANDED = 100_000;
const DEFINES_MACRO = /\\([gex]?def|(re)?newcommand|providecommand)/;
/** KaTeX makes as many columns as this argument asks for. */
const MANY_COLUMNS = /\\begin\s*\{align(ed)?at\*?\}(?!\s*(\d|\{\s*\d\d?\s*\}))/;

const refusal = (tex: string): string =>
  `<span class="unformatted" title="This formula is too complex to typeset.">${escapeHtml(tex)}</span>`;

/** A formula as safe HTML. One that is wrong, or past a limit, shows as its source. */
export function formulaHtml(tex: string, displayMode: boolean): string {
  if (tex.length > LONGEST || MANY_COLUMNS.test(tex)) return refusal(tex);
  const maxExpand = DEFINES_MACRO.test(tex)
    ? Math.min(MOST_EXPANSIONS, Math.floor(LONGEST_EXPANDED / tex.length))
    : MOST_EXPANSIONS;
  try {
    const html = katex.renderToString(tex, { ...OPTIONS, displayMode, maxExpand });
    return `<span style="--formula-ems: ${unbreakableWidth(tex)}">${html}</span>`;
  } catch {
    // Groups nested thousands deep overflow the stack.
    return refusal(tex);
  }
}
