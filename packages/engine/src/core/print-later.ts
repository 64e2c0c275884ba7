// Printing is synchronous and the GPU's answers are not. So text is laid out at once, with a mark
// for the values of each tensor on the GPU, and the marks are filled in when the values arrive.
import { ContextVariable } from "./context.ts";

/** Between private-use characters, which nothing else prints. */
const MARK = /\uF8F0(\d+)\uF8F1/g;

const awaitedReads = new ContextVariable<Promise<string>[]>();

/** A mark for the text that `read` will give, or undefined if whoever is printing cannot wait. */
export function markFor(read: () => Promise<string>): string | undefined {
  const awaited = awaitedReads.get();
  return awaited && `\uF8F0${awaited.push(read()) - 1}\uF8F1`;
}

/** Values of several lines start on a line of their own, indented as their mark's line is. */
function fill(line: string, texts: readonly string[]): string {
  const lineBreak = `\n${/^ */.exec(line)![0]}`;
  return line.replace(MARK, (mark, index: number) => {
    const text = texts[index] ?? mark;
    return text.includes("\n") ? `\n${text}`.replaceAll("\n", lineBreak) : text;
  });
}

/** What `print` gives now, with the present values of the tensors in it that are on the GPU. */
export function printWithValues(print: () => string): string | Promise<string> {
  const reads: Promise<string>[] = [];
  const draft = awaitedReads.run(reads, print);
  if (reads.length === 0) return draft;
  return Promise.all(reads).then((texts) => draft.replace(/.+/g, (line) => fill(line, texts)));
}
