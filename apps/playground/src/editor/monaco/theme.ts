import { monaco } from "./monaco.ts";

const TOKENS = {
  "": "--ink",
  identifier: "--ink",
  "type.identifier": "--ink",
  delimiter: "--ink",
  keyword: "--code-keyword",
  string: "--code-string",
  regexp: "--code-string",
  number: "--code-number",
  "number.hex": "--code-number",
  comment: "--code-comment",
};

const COLORS = {
  "editor.foreground": "--ink",
  "editor.background": "--code-paper",
  "editorCursor.foreground": "--accent",
  "editor.selectionBackground": "--selection",
  "editorError.foreground": "--danger",
  "editorWidget.background": "--raised",
  "editorWidget.border": "--line",
  "editorHoverWidget.border": "--line",
  "editorSuggestWidget.selectedBackground": "--selection",
  "editorSuggestWidget.selectedForeground": "--ink",
  "editorSuggestWidget.selectedIconForeground": "--ink",
  "editorSuggestWidget.focusHighlightForeground": "--accent",
  "list.highlightForeground": "--accent",
  "scrollbarSlider.background": "--line",
  "editorBracketMatch.background": "--selection",
  "editorBracketMatch.border": "--selection",
};

/** Gives Monaco the colours that the style sheet gives `element` at present. */
export function matchTheme(element: Element): void {
  const probe = element.appendChild(document.createElement("span"));
  const resolve = (property: string): string => {
    probe.style.color = `var(${property})`;
    const channels = getComputedStyle(probe).color.match(/\d+/g)!.slice(0, 3);
    return `#${channels.map((channel) => Number(channel).toString(16).padStart(2, "0")).join("")}`;
  };
  const rules = Object.entries(TOKENS).map(([token, name]) => ({
    token,
    foreground: resolve(name),
  }));
  const colors = Object.fromEntries(
    Object.entries(COLORS).map(([key, name]) => [key, resolve(name)]),
  );
  probe.remove();
  const base = colors["editor.background"] < "#80" ? "vs-dark" : "vs";
  monaco.editor.defineTheme("halfstep", { base, inherit: true, rules, colors });
  monaco.editor.setTheme("halfstep");
}
