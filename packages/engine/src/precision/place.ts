// Finds the user's own line in a stack trace.
import type { Origin } from "../core/origin.ts";
import { hostHooks } from "../numeric/host-hooks.ts";
import { lazily } from "../numeric/lazily.ts";
import type { SourcePlace } from "./types.ts";

const NOWHERE: SourcePlace = { file: null, line: null, column: null };

/** V8 writes "at f (file:3:9)" or "at file:3:9"; Firefox and WebKit write "f@file:3:9". */
const FRAME = /^(?:\s+at (?:async )?(?:.*? \()?|[^@\s]*@)(.+?):(\d+):(\d+)\)?$/;

function framesOf(stack: string): { file: string; line: number; column: number }[] {
  return stack.split("\n").flatMap((text) => {
    // In "eval at f (outer.js:1:2), <anonymous>:3:9" the last place is the evaluated code's.
    const [, file, line, column] = FRAME.exec(text.replace(/\(eval at .*\), /, "(")) ?? [];
    return file === undefined ? [] : { file, line: Number(line), column: Number(column) };
  });
}

interface Home {
  readonly ownFile: string;
  readonly sourceFolder: string | undefined;
  readonly bundleFolder: string;
}

/** Not at start-up: to read a stack there, V8 parses the whole bundle again. */
const home = lazily((): Home => {
  const ownFile = framesOf(new Error().stack ?? "")[0]?.file ?? "";
  const sourceFolder = /^(.*[/\\])precision[/\\]place\.ts/.exec(ownFile)?.[1];
  return { ownFile, sourceFolder, bundleFolder: ownFile.replace(/[^/\\]*$/, "") };
});

/** The engine runs from its sources, beside their tests, or as the package's entry and chunks. */
function isLibrary(file: string): boolean {
  const { ownFile, sourceFolder, bundleFolder } = home();
  if (file === ownFile || /^node:|[/\\]node_modules[/\\]/.test(file)) return true;
  if (sourceFolder !== undefined) return file.startsWith(sourceFolder) && !file.includes(".test.");
  if (!file.startsWith(bundleFolder) || !/[/\\]dist[/\\]$/.test(bundleFolder)) return false;
  return /^(index|[\w-]+-[\w-]{8})\.js$/.test(file.slice(bundleFolder.length));
}

function firstUserFrame(stack: string): SourcePlace | undefined {
  return framesOf(stack).find(({ file }) => !isLibrary(file));
}

/** As V8 gives it to `Error.prepareStackTrace`. */
interface CallSite {
  getFileName(): string | null | undefined;
  getLineNumber(): number | null;
}

function mayBeUsers(frame: CallSite): boolean {
  const file = frame.getFileName();
  // Evaluated code has a line but no file, and a built-in function has neither.
  if (!file) return frame.getLineNumber() !== null;
  // Node names a module by its URL, but by its path once it has been through a source map.
  return !isLibrary(file) && !isLibrary(file.replace(/^file:\/\//, ""));
}

const formatting = Error as object as {
  prepareStackTrace?: (error: Error, frames: CallSite[]) => unknown;
};

/**
 * Node takes 5 µs to put each frame through its source map. So where the host formats stacks
 * itself, it is given one frame at a time, until the user's is found.
 */
function stackOf(site: Error, hasPlace: (stack: string) => unknown): string {
  const format = formatting.prepareStackTrace;
  if (format === undefined) return site.stack ?? "";
  // No other stack can be read while one is being formatted.
  home();
  formatting.prepareStackTrace = (error, frames) => {
    for (const frame of frames) {
      if (!mayBeUsers(frame)) continue;
      const stack = String(format(error, [frame]));
      if (hasPlace(stack)) return stack;
    }
    return "";
  };
  try {
    return site.stack ?? "";
  } finally {
    formatting.prepareStackTrace = format;
  }
}

const places = new WeakMap<Error, SourcePlace>();

export function placeOf({ site }: Origin): SourcePlace {
  const { readPlace = firstUserFrame } = hostHooks();
  const place = places.get(site) ?? readPlace(stackOf(site, readPlace)) ?? NOWHERE;
  places.set(site, place);
  return place;
}

/** Text that is equal for the ops of one place and phase. */
export function siteKey(origin: Origin): string {
  const { file, line, column } = placeOf(origin);
  return `${file}:${line}:${column} ${origin.phase} ${origin.gradientOf?.label}`;
}
