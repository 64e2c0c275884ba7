import type { MimeBundle } from "../outputs.ts";
import { isRecord } from "./model.ts";

/** A file is not a notebook that we can read. The message names the cause, for the user. */
export class NotebookError extends Error {
  override readonly name: string = "NotebookError";
}

/** Saving, copying and comparing all recurse, and overflow the stack a few thousand levels down. */
const MAX_NESTING = 500;
/** How deep an output's bundle lies in a file: the root, cells, a cell, outputs and an output. */
export const BUNDLE_DEPTH = 5;

function isTooDeep(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth >= MAX_NESTING) return true;
  const children: unknown[] = Array.isArray(value) ? value : Object.values(value);
  return children.some((child) => isTooDeep(child, depth + 1));
}

/** `depth` counts the objects and lists that hold `value` in the file. */
export function checkNesting(value: unknown, where: string, depth: number): void {
  if (!isTooDeep(value, depth)) return;
  throw new NotebookError(`${where} is nested too deeply. A notebook holds ${MAX_NESTING} levels.`);
}

export function isJsonMime(type: string): boolean {
  return /^application\/(.*\+)?json$/.test(type);
}

function isLines(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((line) => typeof line === "string");
}

/** nbformat stores text as one string or as a list of lines. */
export function readText(value: unknown, where: string): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "string") return value;
  if (isLines(value)) return value.join("");
  throw new NotebookError(`${where} must be text or a list of lines.`);
}

export function readRecord(value: unknown, where: string): Record<string, unknown> {
  if (value === undefined || value === null) return {};
  if (isRecord(value)) return value;
  throw new NotebookError(`${where} must be a JSON object.`);
}

export function readList(value: unknown, where: string): unknown[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value;
  throw new NotebookError(`${where} must be a list.`);
}

export function readCount(value: unknown): number | null {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 ? value : null;
}

export function mapValues<From, To>(
  record: Record<string, From>,
  map: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

export function readBundle(bundle: unknown, where: string): MimeBundle {
  return mapValues(readRecord(bundle, where), (value, type) => {
    if (isJsonMime(type) || typeof value === "string") return value;
    // The schema wants text here, but some kernels write JSON under a type of their own.
    return isLines(value) ? value.join("") : JSON.stringify(value);
  });
}
