import { type CellSyntaxError, parseCell } from "@halfstep/kernel/analysis";
import type { Content } from "./wire.ts";

/** Whether `code` fails to parse only because it ends. `undefined` if it parses. */
function endsEarly(code: string): boolean | undefined {
  const lines = code.split(/\r\n|[\n\r\u2028\u2029]/);
  try {
    // What the parser misses at the end, it reports on this added line.
    parseCell(`${code}\n`);
    return undefined;
  } catch (error) {
    const { message, place } = error as CellSyntaxError;
    return place.line > lines.length || /^Unterminated (template|comment)/.test(message);
  }
}

/** Tells a console whether Enter should run the code, or ask for another line. */
export function completenessOf(code: string): Content {
  const early = endsEarly(code);
  if (early === undefined) return { status: "complete" };
  // An unfinished `{ a: 1, b: 2` is a bad block, and a good start of an object.
  const isOpenObject = code.trimStart().startsWith("{") && endsEarly(`(${code}`);
  // The parser reports a `try` with no `catch`, or an unterminated string, at its start.
  const canGoOn = ["\nfinally {", "\n'+", '\n"+'].some((more) => endsEarly(code + more));
  if (!early && !isOpenObject && !canGoOn) return { status: "invalid" };
  const line = code.trimEnd().split("\n").at(-1)!;
  return {
    status: "incomplete",
    indent: /^[ \t]*/.exec(line)![0] + (/[{[(]$/.test(line) ? "  " : ""),
  };
}
