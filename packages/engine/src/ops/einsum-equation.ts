import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { formatShape, type StaticShape } from "../numeric/shape.ts";

/** One letter for each axis of each operand, and of the result. */
export interface Equation {
  readonly terms: readonly string[];
  readonly result: string;
}

const TERM = /^[a-zA-Z]*(\.\.\.)?[a-zA-Z]*$/;
const GREEK_ALPHA = 0x3b1;

/** Letters for the last `count` axes under an ellipsis. They are Greek, so that they meet no user's. */
function ellipsisLetters(count: number): string {
  return Array.from({ length: count }, (_, i) =>
    String.fromCharCode(GREEK_ALPHA + count - 1 - i),
  ).join("");
}

function axesUnderEllipsis(term: string, shape: StaticShape): number {
  const hasEllipsis = term.includes("...");
  const spare = shape === null ? 0 : shape.length - term.replace("...", "").length;
  if (hasEllipsis ? shape !== null && spare >= 0 : spare === 0) return spare;
  throw new ValueError(
    `"${term}" does not fit an operand of shape ${formatShape(shape)}. Write one letter for each axis.`,
  );
}

/** Reads an equation such as "bij,bjk->bik". Without "->", the letters used once remain, sorted. */
export function parseEquation(text: string, shapes: readonly StaticShape[]): Equation {
  const [left, right, ...extra] =
    typeof text === "string" ? text.replace(/\s/g, "").split("->") : ["?"];
  const written = left.split(",");
  if (extra.length > 0 || ![...written, right ?? ""].every((term) => TERM.test(term))) {
    throw new ValueError(`cannot read the equation ${describe(text)}. Write it as in "ij,jk->ik".`);
  }
  if (written.length !== shapes.length) {
    throw new ValueError(
      `${describe(text)} is for ${written.length} operands, but got ${shapes.length}.`,
    );
  }
  const spare = written.map((term, i) => axesUnderEllipsis(term, shapes[i]));
  const letters: string[] = left.match(/[a-zA-Z]/g) ?? [];
  const single = letters.filter(
    (letter) => letters.indexOf(letter) === letters.lastIndexOf(letter),
  );
  const wanted = right ?? `...${single.sort().join("")}`;
  const unknownLetter = wanted.match(/[a-zA-Z]/g)?.find((letter) => !left.includes(letter));
  if (unknownLetter !== undefined) {
    throw new ValueError(
      `the result of ${describe(text)} has "${unknownLetter}", which no operand has.`,
    );
  }
  return {
    terms: written.map((term, i) => term.replace("...", ellipsisLetters(spare[i]))),
    result: wanted.replace("...", ellipsisLetters(Math.max(...spare))),
  };
}
