import core from "highlight.js/lib/core";
import bash from "highlight.js/lib/languages/bash";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import typescript from "highlight.js/lib/languages/typescript";

const highlighter = core.newInstance();
for (const [name, grammar] of Object.entries({ bash, json, python, typescript })) {
  highlighter.registerLanguage(name, grammar);
}
highlighter.registerAliases(["js", "javascript"], { languageName: "typescript" });

/** Highlighting runs at every key press, so very long text goes without. */
const MAX_LENGTH = 20_000;
/** A grammar takes quadratic time over one long line, or one long gap. */
const LONG_RUN = /^.{1000}|\s{500}/m;

/** `code` as coloured HTML, if the language is known. */
export function highlighted(code: string, language: string): string | undefined {
  if (code.length > MAX_LENGTH || LONG_RUN.test(code)) return undefined;
  if (highlighter.getLanguage(language) === undefined) return undefined;
  return highlighter.highlight(code, { language, ignoreIllegals: true }).value;
}
