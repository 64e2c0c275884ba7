import { Marked } from "marked";
import type { TokenizerAndRendererExtension } from "marked";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const escapeHtml = (text: string): string => text.replace(/[&<>]/g, (mark) => ENTITIES[mark]);

const DISPLAY = /^(?:\$\$([^]+?)\$\$|(\\begin\{([a-zA-Z]+\*?)\}[^]+?\\end\{\3\}))/;
// To leave "$5 and $10" alone, both dollars or neither have a space inside, and no digit follows.
const INLINE = /^\$((?!\s)(?:\\.|[^\\$`])+?(?<!\s)| (?:\\.|[^\\$`\n])+? )\$(?!\d)/;

/** Marks formulas as `<span data-math>`, which `typeset` fills in once KaTeX has loaded. */
function mathExtension(level: "block" | "inline"): TokenizerAndRendererExtension {
  const name = `${level}Math`;
  return {
    name,
    level,
    start: (source) => (level === "inline" ? /\$|\\begin\{/ : /\n\$\$\n/).exec(source)?.index,
    tokenizer(source) {
      const display = DISPLAY.exec(source);
      const match = display ?? (level === "inline" ? INLINE.exec(source) : null);
      if (match === null) return undefined;
      const mode = display === null ? "inline" : "display";
      return { type: name, raw: match[0], tex: match[1] ?? match[2], mode };
    },
    renderer: ({ tex, mode }) => `<span data-math="${mode}">${escapeHtml(tex)}</span>`,
  };
}

const marked = new Marked({
  gfm: true,
  extensions: [mathExtension("block"), mathExtension("inline")],
});

/** Markdown as HTML. The result is as unsafe as its source: pass it through `sanitize`. */
export const markdownToHtml = (source: string): string => marked.parse(source, { async: false });
