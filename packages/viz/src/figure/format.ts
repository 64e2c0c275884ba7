import { format } from "d3-format";

/** A number in about `digits` significant digits, as JavaScript would spell it. */
export function brief(value: number, digits = 4): string {
  if (Object.is(value, -0)) return "-0";
  if (!Number.isFinite(value) || (Number.isInteger(value) && Math.abs(value) < 1e9)) {
    return String(value);
  }
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  if (size >= 1e-4 && size < 1e6) return String(rounded);
  return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
}

export const whole: (value: number) => string = format(",d");

/** Never rounds some to none, or most to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return format(".1~%")(share);
}

export function plural(amount: number, noun: string): string {
  return `${whole(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Lines up the columns of a table in plain text. */
export function alignColumns(rows: string[][], alignRight: (column: number) => boolean): string {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((text, at) => (widths[at] = Math.min(80, Math.max(widths[at] ?? 0, text.length))));
  }
  const pad = (text: string, at: number): string =>
    alignRight(at) ? text.padStart(widths[at]) : text.padEnd(widths[at]);
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}
