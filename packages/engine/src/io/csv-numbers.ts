// Numbers as spreadsheets show them.
import type { Complex } from "../numeric/host-array.ts";

export type DecimalMark = "." | ",";

const PLAIN = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;
const MISSING =
  /^(?:|[-–—?]|#?n\/?a|<na>|-?nan|null|none|#(?:div\/0!|null!|num!|value!|ref!|name\?))$/i;
const INFINITE = /^([-+−]?)(?:inf|infinity|∞)$/i;
const REAL = String.raw`(?:\d+(?:\.\d*)?(?:e[-+]?\d+)?|inf|nan)`;
const COMPLEX = new RegExp(String.raw`^\(?(-?${REAL})([-+]${REAL})[ij]\)?$`, "i");
const CURRENCY = /\s?\p{Sc}\s?/u;
const LONGEST_NUMBER = 400;

function patternFor(mark: DecimalMark): RegExp {
  const group = `[${mark === "." ? "," : "."}\\s'’]`;
  // India groups by twos above the first thousand.
  const lakhs = mark === "." ? "[1-9]\\d?(?:,\\d\\d)+,\\d{3}|" : "";
  const digits = `[1-9]\\d{0,2}(?:${group}\\d{3})+|${lakhs}\\d*`;
  return new RegExp(`^([-+]?)(${digits})(?:[${mark}](\\d*))?(?:e([-+]?\\d+))?(\\s?%)?$`, "i");
}

const PATTERNS = { ".": patternFor("."), ",": patternFor(",") };

export const isMissing = (cell: string): boolean => MISSING.test(cell);

/** The cell as JavaScript writes numbers, with every digit kept; undefined if it is not a number. */
export function plainNumber(cell: string, mark: DecimalMark): string | undefined {
  if (cell.length > LONGEST_NUMBER) return undefined;
  if (PLAIN.test(cell) && (mark === "." || !cell.includes("."))) return cell;
  const infinite = INFINITE.exec(cell);
  if (infinite) return /[-−]/.test(infinite[1]) ? "-Infinity" : "Infinity";
  if (!/\p{Nd}/u.test(cell)) return undefined;
  // Accounts write a negative number in parentheses, or with the sign last.
  const bare = cell
    .normalize("NFKC")
    .replace(CURRENCY, "")
    .replaceAll("−", "-")
    .replace(/^\((.*)\)$|^(.*)-$/, "-$1$2");
  const [, sign, whole, fraction, exponent = "0", percent] = PATTERNS[mark].exec(bare) ?? [];
  if (!whole && !fraction) return undefined;
  const power = Number(exponent) - (percent ? 2 : 0);
  return `${sign}${whole.replace(/\D/g, "")}${fraction ? `.${fraction}` : ""}${power ? `e${power}` : ""}`;
}

/** A complex number as Python writes it, `(1+2j)`, or as R does, `1+2i`. */
export function complexNumber(cell: string): Complex | undefined {
  const parts = cell.length > LONGEST_NUMBER ? null : COMPLEX.exec(cell);
  if (parts === null) return undefined;
  const [re, im] = parts.slice(1).map((part) => Number(part.replace(/inf/i, "Infinity")));
  return { re, im };
}

export function isNumber(cell: string): boolean {
  return (plainNumber(cell, ".") ?? plainNumber(cell, ",") ?? complexNumber(cell)) !== undefined;
}

/** The decimal mark that a cell proves, or "either" for one like 1,234 that both would read. */
export function markOf(cell: string): DecimalMark | "either" | undefined {
  if (!/[.,]/.test(cell)) return undefined;
  const point = plainNumber(cell, ".");
  const comma = plainNumber(cell, ",");
  if (point !== undefined) return comma === undefined ? "." : "either";
  return comma === undefined ? undefined : ",";
}
