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

/** Shows `code` in `element`, in colour if the language is known. */
export function highlightInto(element: Element, code: string, language: string): void {
  if (code.length <= MAX_LENGTH && highlighter.getLanguage(language) !== undefined) {
    element.innerHTML = highlighter.highlight(code, { language, ignoreIllegals: true }).value;
  } else {
    element.textContent = code;
  }
}
