import type { Cell } from "@halfstep/kernel/notebook";

/** A stretch of the text of the cell `id`. */
export interface Match {
  id: string;
  start: number;
  end: number;
}

export interface Query {
  text: string;
  matchesCase?: boolean;
  isWholeWord?: boolean;
  isRegExp?: boolean;
}

const WORD = "[\\p{L}\\p{N}_$]";

/** Throws a SyntaxError for a regular expression that is not one. */
function patternOf({ text, matchesCase, isWholeWord, isRegExp }: Query, flag: "g" | "y"): RegExp {
  const body = isRegExp ? text : text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const flags = `${flag}mu${matchesCase ? "" : "i"}`;
  // Made alone first, so that an error speaks of what was typed.
  const pattern = new RegExp(body, flags);
  return isWholeWord ? new RegExp(`(?<!${WORD})(?:${body})(?!${WORD})`, flags) : pattern;
}

/** Every match in the cells' text, in order. */
export function findMatches(cells: readonly Cell[], query: Query): Match[] {
  if (query.text === "") return [];
  const pattern = patternOf(query, "g");
  return cells.flatMap(({ id, source }) =>
    Array.from(source.matchAll(pattern), ({ index, 0: text }) => ({
      id,
      start: index,
      end: index + text.length,
    })),
  );
}

/** `$1` and `\n` mean something only beside a regular expression. */
function templateOf({ isRegExp }: Query, replacement: string): string {
  if (!isRegExp) return replacement.replaceAll("$", "$$$$");
  return replacement.replace(/\\[nt\\]/g, (escape) => JSON.parse(`"${escape}"`) as string);
}

export function replaceMatch(source: string, match: Match, query: Query, text: string): string {
  const pattern = Object.assign(patternOf(query, "y"), { lastIndex: match.start });
  return source.replace(pattern, templateOf(query, text));
}

/** By id, the new text of each cell that changes. */
export function replaceAll(
  cells: readonly Cell[],
  query: Query,
  text: string,
): Map<string, string> {
  const pattern = patternOf(query, "g");
  const template = templateOf(query, text);
  const entries = cells.flatMap(({ id, source }): [string, string][] => {
    const replaced = source.replace(pattern, template);
    return replaced === source ? [] : [[id, replaced]];
  });
  return new Map(query.text === "" ? [] : entries);
}
