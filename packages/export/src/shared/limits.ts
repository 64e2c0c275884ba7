// Parsers take quadratic time on some text, such as thousands of `*` that close nothing. The work is
// estimated before it is done, not timed, so that every machine formats the same text.

/** Stands above text that is past a limit. */
export const TOO_COMPLEX = "This text is too complex to format, so it is shown as it was written.";

const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Takes the work from what is left, and throws if there is not enough. */
export type Spend = (work: number) => void;

/** Counted in characters scanned, of which a few hundred million take a second. */
export function markdownBudget(source: string): Spend {
  let left = 30e6 + 500 * source.length;
  return (work) => {
    left -= work;
    if (left < 0) throw new RangeError(TOO_COMPLEX);
  };
}

/** Patterns backtrack within a run of spaces or of one mark. */
function runWork(source: string): number {
  const runs = source.match(/\s{16,}|[-#=*_`~|:]{16,}/g) ?? [];
  return runs.reduce((work, run) => work + 4 * run.length ** 2, 0);
}

/** To find the blocks of a text, or of a quotation or a list's item in it. */
export function blockWork(source: string): number {
  const lines = source.split("\n");
  // Each row of a table is filled up to its header's length.
  const columns = lines.reduce((most, line) => Math.max(most, countOf(line, /\|/g)), 0);
  // The rest is read again at each environment, and at each quoted line that a bare one follows.
  const rereadings = countOf(source, /^\\begin|^ *>.*\n[^>\n]/gm);
  return (20 + rereadings) * source.length + 200 * columns * lines.length + runWork(source);
}

/** To tell what kind of block comes next, patterns read on as far as a blank line. */
export const nextBlockWork = (source: string): number =>
  10 * (/\n[ \t]*\n/.exec(source)?.index ?? source.length);

/** Each mark may scan the rest of its paragraph, and each `*` or `_` stops at every other. */
export function inlineWork(source: string): number {
  const marks = countOf(source, /[*_[\]()`$\\~!@&]|<(?![a-z/][^<>]*>)|www\.|:\/\//g);
  // A whole tag only makes the parser copy the paragraph, which is quicker.
  const tags = countOf(source, /</g);
  return (marks + tags / 10) * source.length + 60 * countOf(source, /[*_]/g) ** 2;
}

const DEEPEST = 400;
const MOST_ATTRIBUTES = 400;
/** The sum of the tags' depths. A table of 100,000 cells is well within it. */
const MOST_TAG_WORK = 2e6;

const TAG = /<(\/?)([a-z][^\s/<>]*)([^<>]*)/gi;
/** These have no content, or end where the next one begins. */
const NEVER_NESTED = /^(area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|t[dhr]|wbr)$/;

/** Throws for HTML that is slow to parse: a parser searches the open elements at each tag. */
export function checkHtml(html: string): void {
  const open = new Map<string, number>();
  let depth = 0;
  let work = 0;
  for (const [, slash, spelling, rest] of html.matchAll(TAG)) {
    const name = spelling.toLowerCase();
    const count = open.get(name) ?? 0;
    const closesItself = rest.endsWith("/") && Boolean(open.get("svg") || open.get("math"));
    const change = slash ? -Math.min(1, count) : Number(!closesItself && !NEVER_NESTED.test(name));
    open.set(name, count + change);
    depth += change;
    work += 4 + depth;
    const attributes = countOf(rest.replace(/"[^"]*"|'[^']*'/g, ""), /[^\s/]+/g);
    if (depth > DEEPEST || work > MOST_TAG_WORK || attributes > MOST_ATTRIBUTES) {
      throw new RangeError(TOO_COMPLEX);
    }
  }
}
