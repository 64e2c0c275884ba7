// Completion and inspection, from the kernel's live values. Neither runs the user's code.
import type { Lookup, NotebookKernel } from "@halfstep/kernel";
import { lastName, openCallIn, pathEnding, splitAtCursor, withoutText } from "./cursor.ts";
import type { Content } from "./wire.ts";

/** Signatures and doc comments, under keys such as `tf.matmul`, and `Tensor#mul` for a method. */
export type Help = ReadonlyMap<string, string>;

const KEYWORDS = `async await break case catch class const continue default delete else enum extends
  false finally for function import instanceof interface let new null return switch this throw true
  try type typeof var while yield`.split(/\s+/);
const NAME = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;

/** The help leaves out the result's type when it is a tensor. */
function givesTensor(help: string): boolean {
  const signatures = help.split("\n\n")[0].split("\n");
  return signatures.every(
    (line) => /^[\w.]+\(.*\)$/.test(line) && openCallIn(line.slice(0, -1)) === line.indexOf("("),
  );
}

export class Introspection {
  private readonly kernel: NotebookKernel;
  private readonly help: Help;

  constructor(kernel: NotebookKernel, help: Help) {
    [this.kernel, this.help] = [kernel, help];
  }

  async complete(request: Content): Promise<Content> {
    const [before, after] = splitAtCursor(request);
    const { name: start, owner } = lastName(withoutText(before));
    const levels = await this.levelsOf(owner);
    const names = levels.flatMap(({ className, names }) =>
      // Of the engine's objects, only what is published.
      this.help.has(`${className}#`)
        ? names.filter((name) => this.memberHelp(levels, name))
        : names,
    );
    if (owner === undefined) {
      const declared = `${before} ${after}`.matchAll(
        /\b(?:const|let|var|function|class)\s+([\p{ID_Continue}$]+)(?=\s*[=:;({]|\s+of\b)/gu,
      );
      names.push(...KEYWORDS, ...Array.from(declared, ([, name]) => name));
    }
    const isNoise = (name: string): boolean => name.startsWith("_") || name in Object.prototype;
    const fits = (name: string): boolean =>
      NAME.test(name) && name.startsWith(start) && (start !== "" || !isNoise(name));
    const matches = [...new Set(names.filter(fits))].sort();
    const cursor_end = Array.from(before).length;
    const cursor_start = cursor_end - Array.from(start).length;
    return { status: "ok", matches, cursor_start, cursor_end, metadata: {} };
  }

  /** Describes the name at the cursor, or else the function whose arguments the cursor is in. */
  async inspect(request: Content): Promise<Content> {
    const [whole, after] = splitAtCursor(request);
    const before = withoutText(whole);
    const places = [before + /^[\p{ID_Continue}$]*/u.exec(after)![0]];
    if (openCallIn(before) >= 0) places.push(before.slice(0, openCallIn(before)));
    else if (before.endsWith("()")) places.push(before.slice(0, -2));
    for (const place of places) {
      const text =
        (await this.helpOn(place)) ?? (await this.describe(place, request.detail_level === 1));
      if (text) return { status: "ok", found: true, data: { "text/plain": text }, metadata: {} };
    }
    return { status: "ok", found: false, data: {}, metadata: {} };
  }

  /** The properties of what ends `text`, or with none, the names in scope. */
  private async levelsOf(text: string | undefined): Promise<Lookup["levels"]> {
    if (!text?.endsWith(")")) {
      return (await this.kernel.lookUp(text === undefined ? [] : pathEnding(text)))?.levels ?? [];
    }
    const help = await this.helpOn(text.slice(0, Math.max(0, openCallIn(text.slice(0, -1)))));
    if (help === undefined || !givesTensor(help)) return [];
    const names = [...this.help.keys()].flatMap((key) => /^Tensor#(.+)/.exec(key)?.[1] ?? []);
    return [{ className: "Tensor", names }];
  }

  private async helpOn(text: string): Promise<string | undefined> {
    const { name, owner } = lastName(text);
    const own = this.help.get(pathEnding(text).join("."));
    return own ?? (name ? this.memberHelp(await this.levelsOf(owner), name) : undefined);
  }

  private async describe(text: string, inDetail: boolean): Promise<string | undefined> {
    const path = pathEnding(text);
    const found = await this.kernel.lookUp(path);
    return found && `${path.join(".")}: ${inDetail ? found.details : found.summary}`;
  }

  private memberHelp(levels: Lookup["levels"], name: string): string | undefined {
    return levels.map(({ className }) => this.help.get(`${className}#${name}`)).find(Boolean);
  }
}
