// Numbers as spreadsheets show them.

export type DecimalMark = "." | ",";

const PLAIN = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;
const MISSING = /^(?:|[-–—?]|#?n\/?a|-?nan|null|none|#(?:div\/0!|num!|value!|ref!|name\?))$/i;
const INFINITE = /^([-+−]?)(?:inf|infinity|∞)$/i;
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

export function isNumber(cell: string): boolean {
  return (plainNumber(cell, ".") ?? plainNumber(cell, ",")) !== undefined;
}

/** The decimal mark that a cell proves, or "either" for one like 1,234 that both would read. */
export function markOf(cell: string): DecimalMark | "either" | undefined {
  if (!/[.,]/.test(cell)) return undefined;
  const [point, comma] = [plainNumber(cell, "."), plainNumber(cell, ",")];
  if (point !== undefined) return comma === undefined ? "." : "either";
  return comma === undefined ? undefined : ",";
}
