import { csvFormatRow } from "d3-dsv";
import type { Sheet } from "./kind.ts";

function field(value: string | number): string {
  if (typeof value === "number") return Object.is(value, -0) ? "-0" : String(value);
  // A spreadsheet would run such text as a formula.
  return /^[=+\-@\t\r]/.test(value) && Number.isNaN(Number(value)) ? `'${value}` : value;
}

export function toCsv(sheet: Sheet): string {
  // Readers skip a blank line, so a row of one empty field is quoted.
  return sheet.map((row) => `${csvFormatRow(row.map(field)) || '""'}\n`).join("");
}
