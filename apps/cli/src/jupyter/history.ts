import type { Content } from "./wire.ts";

export interface Entry {
  /** The execution count. */
  line: number;
  input: string;
  output: string | null;
}

/** History is not saved, so every kernel's session is the first. */
const SESSION = 1;

function matcherOf(glob: string): RegExp {
  const escaped = glob.replace(/[\\^$.|+()[\]{}]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("?", ".").replace(/\*+/g, ".*")}$`, "su");
}

function select(entries: readonly Entry[], request: Content): readonly Entry[] {
  const { hist_access_type: access, session, start, stop, n, pattern, unique } = request;
  if (access === "range") {
    if (session && session !== SESSION) return [];
    return entries.filter(({ line }) => line >= Number(start ?? 0) && !(stop && line >= +stop));
  }
  let found = entries;
  if (access === "search") {
    const matcher = matcherOf(typeof pattern === "string" ? pattern : "*");
    const latest = new Map(entries.map((entry) => [entry.input, entry]));
    found = entries.filter(
      (entry) => matcher.test(entry.input) && (!unique || latest.get(entry.input) === entry),
    );
  }
  return typeof n === "number" ? found.slice(Math.max(0, found.length - n)) : found;
}

export function historyReply(entries: readonly Entry[], request: Content): Content {
  const history = select(entries, request).map(({ line, input, output }) => [
    SESSION,
    line,
    request.output ? [input, output] : input,
  ]);
  return { status: "ok", history };
}
