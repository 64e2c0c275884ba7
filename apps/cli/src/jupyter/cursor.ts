// What the text before a cursor says. It is seldom whole code, so no parser would take it.
import type { Content } from "./wire.ts";

const MAX_NAME_LENGTH = 200;
const STRING_OR_COMMENT = /(["'])(?:\\.|(?!\1)[^\\\n])*\1|\/\/.*\n|\/\*[^]*?\*\//g;

/** The protocol counts code points, and JavaScript UTF-16 units. */
export function splitAtCursor({ code, cursor_pos }: Content): [before: string, after: string] {
  if (typeof code !== "string") throw new TypeError('The request has no "code".');
  const points = Array.from(code);
  const cursor = typeof cursor_pos === "number" ? Math.max(0, cursor_pos) : points.length;
  return [points.slice(0, cursor).join(""), points.slice(cursor).join("")];
}

/** Takes out the strings and comments that have ended, whose brackets and dots mean nothing. */
export const withoutText = (code: string): string =>
  code.replace(STRING_OR_COMMENT, (_, quote?: string) => (quote ? '""' : "\n"));

/** The name that ends `text`, and if a dot comes before it, the text before that. */
export function lastName(text: string): { name: string; owner?: string } {
  const name = /[\p{ID_Continue}$]*$/u.exec(text.slice(-MAX_NAME_LENGTH))![0];
  const rest = text.slice(0, text.length - name.length);
  if (!rest.endsWith(".") || rest.endsWith("..")) return { name };
  const owner = rest.replace(/\??\.$/, "").trimEnd();
  return { name, owner: owner.replace(/!$/, "") };
}

/** The names of the `a.b?.c` that ends `text`. The first is empty when they follow `f()` or `"a"`. */
export function pathEnding(text: string): string[] {
  const { name, owner } = lastName(text);
  return owner === undefined ? [name] : [...pathEnding(owner), name];
}

/** Where the innermost call that is still open has its parenthesis, or -1. */
export function openCallIn(text: string): number {
  for (let at = text.length - 1, depth = 0; at >= 0; at--) {
    if (text[at] === ")") depth++;
    else if (text[at] === "(" && depth-- === 0) return at;
  }
  return -1;
}
