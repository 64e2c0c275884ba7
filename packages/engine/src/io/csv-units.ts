// Rows of units between a table's header and its data.
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { hasNumbers, type Row, SAMPLE_ROWS, textAboveNumbers } from "./csv-rows.ts";

const MOST_UNIT_ROWS = 3;

const SYMBOL = /^[pnuµμmcdhkMGT]?(?:[mgslLAKNJWVCFHSTBΩ]|Hz|Pa|Wh|Ah|eV|mol|bar|cal|rad|ohm)$/;
const WORD = new RegExp(
  "^(?:[%‰°]|°[CF]|deg(?:ree)?[CF]?|sec(?:ond)?|min(?:ute)?|h|hr|hour|day|week|month|yr|year|" +
    "in|inch|inches|ft|feet|mi|mile|lb|oz|mph|kph|rpm|bpm|ppm|ppb|psi|atm|mmHg|dB|px|count|percent|" +
    "(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re))|volt|amp|watt|celsius|kelvin|" +
    "\\p{Sc}|USD|EUR|GBP|JPY|a\\.u\\.)s?$",
  "iu",
);

/** Anything in brackets, or known units with their powers and quotients, such as m/s^2. */
export function isUnit(cell: string): boolean {
  if (/^(?:\[.*\]|\(.*\))$/.test(cell)) return true;
  const factors = cell.split(/[\s/*·^\d²³¹⁻-]+/).filter((factor) => factor !== "");
  return factors.length > 0 && factors.every((factor) => SYMBOL.test(factor) || WORD.test(factor));
}

function mayNotBeData(rows: readonly Row[]): ValueError {
  const lines = rows.map(({ line }) => line).join(", ");
  return new ValueError(
    `line ${rows[0].line} has ${describe(rows[0].cells)} above columns of numbers, so it may not be data. ` +
      `Leave it out with { skipRows: [${lines}] }, or keep it with { skipRows: [] }.`,
  );
}

/**
 * The rows under a header, without those that give the columns' units. Other words above several
 * columns of numbers could be units or data, so they are refused unless `mayBeData`.
 */
export function withoutUnits(rows: readonly Row[], mayBeData: boolean): readonly Row[] {
  const start = rows.slice(0, MOST_UNIT_ROWS + 1).findIndex(hasNumbers);
  if (start <= 0) return rows;
  const below = rows.slice(start, start + SAMPLE_ROWS);
  const words = rows.slice(0, start).map((row) => textAboveNumbers(row, below));
  const last = words.findLastIndex((each) => each.length > 0);
  if (words.flat().some(isUnit)) {
    // pandas names its index in one more row, with nothing in the other cells.
    const namesIndex = rows[last + 1].cells.slice(1).join("") === "" && last + 1 < start;
    return rows.slice(namesIndex ? start : last + 1);
  }
  if (mayBeData) return rows;
  if (words.some((each) => each.length > 1)) throw mayNotBeData(rows.slice(0, last + 1));
  // A dash is "no unit", unless the data uses it for a missing value.
  const areDashes = /^-{2,}$/.test(rows[0].cells.join(""));
  if (areDashes && !below.some(({ cells }) => cells.includes("-"))) throw mayNotBeData([rows[0]]);
  return rows;
}
