import type { ErrorOutput } from "@halfstep/kernel";

/** Longer text is shown by its two ends: laying out megabytes would stall the page. */
const MAX_SHOWN = 40_000;

/** A command to the terminal itself, which sets its title or makes a link of the words that follow. */
// oxlint-disable-next-line no-control-regex
const TERMINAL_COMMAND = /\u001b\][^\u0007\u001b\n]*(?:\u0007|\u001b\\)/g;

function applyBackspaces(part: string): string {
  if (!part.includes("\b")) return part;
  const kept: string[] = [];
  for (const character of part) {
    if (character === "\b") kept.pop();
    else kept.push(character);
  }
  return kept.join("");
}

/** Applies carriage returns and backspaces, so that a progress line overwrites itself. */
export function applyReturns(raw: string): string {
  const text = raw.replace(TERMINAL_COMMAND, "");
  if (!text.includes("\r") && !text.includes("\b")) return text;
  const overwrite = (line: string): string =>
    line
      .split("\r")
      .map(applyBackspaces)
      .reduceRight((shown, earlier) => shown + earlier.slice(shown.length), "");
  return text.split("\n").map(overwrite).join("\n");
}

export function abridge(text: string): { start: string; omitted: number; end: string } {
  if (text.length <= MAX_SHOWN) return { start: text, omitted: 0, end: "" };
  const half = MAX_SHOWN / 2;
  return { start: text.slice(0, half), omitted: text.length - MAX_SHOWN, end: text.slice(-half) };
}

export function errorParts({ ename, evalue, traceback }: ErrorOutput): {
  heading: string;
  trace: string;
} {
  const heading = evalue === "" ? ename : `${ename}: ${evalue}`;
  const whole = traceback.join("\n");
  const trace = whole.startsWith(heading) ? whole.slice(heading.length).replace(/^\n/, "") : whole;
  return { heading, trace };
}
