import { formulaHtml } from "@halfstep/export/formula";
import "katex/dist/katex.min.css";

/** Draws the formulas that the Markdown renderer marked. */
export function typeset(formulas: Iterable<HTMLElement>): void {
  for (const formula of formulas) {
    formula.innerHTML = formulaHtml(formula.textContent, formula.dataset.math === "display");
  }
}
