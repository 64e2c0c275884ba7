import { MATH_OPTIONS } from "@halfstep/export/shared";
import katex from "katex";
import "katex/dist/katex.min.css";

/** Draws the formulas that the Markdown renderer marked. A bad one shows as its source. */
export function typeset(formulas: Iterable<HTMLElement>): void {
  for (const formula of formulas) {
    katex.render(formula.textContent, formula, {
      displayMode: formula.dataset.math === "display",
      ...MATH_OPTIONS,
    });
  }
}
