import { type CompiledModule, compileModule } from "../compile/module.ts";
import { CellSyntaxError, type Place } from "../compile/parse.ts";
import type { Disk, Platform } from "../worker/platform.ts";
import { TIMER_NAMES } from "../worker/timers.ts";
import type { Traces } from "../worker/traces.ts";
import { type FilePlace, missingFileAdvice } from "./advice.ts";
import { candidatesFor, isDataFile, isEsModule, isTypeScript, resolvePath } from "./paths.ts";

/** One version of one of the user's files, ready to be run. */
export interface Source {
  path: string;
  text: string;
  compiled: CompiledModule;
  /** The value of `compiled.code`. */
  create: (...parameters: unknown[]) => Generator | AsyncGenerator;
}

/**
 * Asks the client for a file. It has the dropped files, and those inside the notebook. Gives
 * `undefined` for a missing file, and `null` if this client has no way to be given files.
 */
export type ReadFile = (name: string) => Promise<Uint8Array | undefined | null>;

/** The same error, with the place in a helper at the start of its message. */
export function errorAt(path: string, { line, column }: Place, error: unknown): Error {
  const { name, message } = error as Error;
  return Object.assign(new Error(`${path}:${line}:${column}: ${message}`), { name });
}

/** A specifier is a URL, so it may hold escapes, and a query or fragment meant to get past a cache. */
function fileNameOf(specifier: string, disk: Disk | undefined): string {
  if (disk && specifier.startsWith("file:")) return disk.pathOf(specifier);
  const [name] = specifier.replace(/^file:\/*/, "").split(/\?|(?<=\.[cm]?[jt]s)#/);
  return name.replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
}

function jsonAsCode(path: string, text: string): string {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${path} is not valid JSON. ${(error as Error).message}`, {
      cause: error,
    });
  }
  return `module.exports = JSON.parse(${JSON.stringify(text)});`;
}

/** Finds and compiles the user's files. Each is read afresh, and compiled again if it has changed. */
export class Sources {
  private readonly platform: Platform;
  private readonly traces: Traces;
  private readonly readFile: ReadFile;
  private readonly latest = new Map<string, Source>();
  private count = 0;

  constructor(platform: Platform, traces: Traces, readFile: ReadFile) {
    this.platform = platform;
    this.traces = traces;
    this.readFile = readFile;
  }

  /** `from` is the path of the importing file, or "" for a cell. */
  async find(specifier: string, from: string): Promise<Source> {
    const { disk } = this.platform;
    const name = fileNameOf(specifier, disk);
    const starts = from === "" && disk ? [from, `${disk.workingFolder}/`] : [from];
    const candidates = starts.flatMap((start) => candidatesFor(resolvePath(name, start)));
    // Node also knows a folder's package.json, and a file whose name has no extension.
    const foundByNode = disk?.find(name, from);
    if (foundByNode !== undefined && !isDataFile(foundByNode)) candidates.push(foundByNode);
    let place: FilePlace = disk ? "disk" : "dropped";
    for (const candidate of candidates) {
      const onDisk = disk?.read(candidate);
      const bytes = onDisk?.bytes ?? (await this.readFile(candidate));
      if (bytes) return this.sourceOf(onDisk?.path ?? candidate, new TextDecoder().decode(bytes));
      if (bytes === null && !disk) place = "nowhere";
    }
    throw new Error(missingFileAdvice(specifier, resolvePath(name, from), place));
  }

  private sourceOf(path: string, text: string): Source {
    if (this.latest.get(path)?.text !== text) this.latest.set(path, this.compile(path, text));
    return this.latest.get(path)!;
  }

  private compile(path: string, text: string): Source {
    let compiled: CompiledModule;
    try {
      const code = path.endsWith(".json") ? jsonAsCode(path, text) : text;
      compiled = compileModule(
        code,
        { isTypeScript: isTypeScript(path), isEsModule: isEsModule(path) },
        TIMER_NAMES,
      );
    } catch (error) {
      if (text.includes("\0")) {
        throw new SyntaxError(`${path} is not UTF-8 text. Save it as UTF-8.`, { cause: error });
      }
      throw error instanceof CellSyntaxError ? errorAt(path, error.place, error) : error;
    }
    // Functions of an earlier version may still be called, so each version has a name of its own.
    const scriptName = `module-${++this.count}.ts`;
    const register = (alias: string, indent = 0): void =>
      this.traces.register(alias, { fileName: path, source: compiled, indent });
    register(scriptName);
    const create = this.platform.evaluate(compiled.code, scriptName, register) as Source["create"];
    return { path, text, compiled, create };
  }
}
