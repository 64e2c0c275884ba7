import type { Rewritten } from "../compile/edits.ts";
import type { Place } from "../compile/parse.ts";
import { withoutRuntimeNames } from "../compile/runtime-name.ts";
import { WORKER_FILE_NAME } from "../protocol.ts";

export interface Frame extends Place {
  fileName: string;
  functionName: string;
}

/** V8 writes "at f (cell-1.ts:3:9)"; Firefox and WebKit write "f@cell-1.ts:3:9". */
const FRAME = /^(\s+at |\s*\S*@)/;
const PLACE = /(cell-\d+\.ts|blob:[^\s():]+):(\d+):(\d+)/;
const FUNCTION_NAME = /^\s+at (?:async )?(.+?) \(|^\s*(?:async\*)?([^@]*)@/;

export function formatFrame({ fileName, functionName, line, column }: Frame): string {
  const place = `${fileName}:${line}:${column}`;
  return `at ${functionName === "" ? place : `${functionName} (${place})`}`;
}

/** Reads stack traces as the user wrote the code: their cells, lines and columns alone. */
export class Traces {
  private readonly cells = new Map<string, { fileName: string; source: Rewritten }>();

  /** `alias` is what stack traces call the cell. */
  register(alias: string, fileName: string, source: Rewritten): void {
    this.cells.set(alias, { fileName, source });
  }

  framesOf(stack: string): Frame[] {
    return stack.split("\n").flatMap((line) => this.frameOf(line) ?? []);
  }

  /** Cleans the stack traces inside printed text, and leaves all else as it is. */
  clean(text: string): string {
    if (!text.includes(WORKER_FILE_NAME) && !PLACE.test(text)) return text;
    const lines: string[] = [];
    let changed = false;
    for (const line of text.split("\n")) {
      const frame = this.frameOf(line);
      // An error with properties prints its opening brace after the last frame.
      const rest = /(?<=[\d)>])(,| \{)$/.exec(line)?.[0] ?? "";
      const internal = FRAME.test(line) && /halfstep-worker|blob:|node:|<anonymous>/.test(line);
      if (frame) lines.push(`${/^\s*/.exec(line)![0] || "    "}${formatFrame(frame)}${rest}`);
      else if (!internal || lines.length === 0) lines.push(line);
      else lines[lines.length - 1] += rest;
      changed ||= frame !== undefined || internal;
    }
    return changed ? withoutRuntimeNames(lines.join("\n")) : text;
  }

  private frameOf(text: string): Frame | undefined {
    const [, alias, line, column] = (FRAME.test(text) && PLACE.exec(text)) || [];
    const cell = this.cells.get(alias ?? "");
    if (cell === undefined) return undefined;
    const [, v8Name, otherName] = FUNCTION_NAME.exec(text) ?? [];
    const name = withoutRuntimeNames(v8Name ?? otherName ?? "").replace(/ \[as .*/, "");
    return {
      fileName: cell.fileName,
      functionName: /^eval$|[</]|\$halfstep/.test(name) ? "" : name,
      ...cell.source.originalPlace({ line: Number(line), column: Number(column) }),
    };
  }
}
