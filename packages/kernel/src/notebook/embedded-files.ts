// A downloaded notebook carries its data files in `metadata.halfstep.files`, as base64 by name.
// Jupyter keeps metadata that it does not know, so the files survive a save there.
import base64 from "base64-js";
import { NotebookError, readRecord, readText } from "./fields.ts";
import { isRecord } from "./model.ts";
import type { Notebook } from "./model.ts";

const ownMetadata = ({ metadata: { halfstep } }: Notebook): Record<string, unknown> =>
  isRecord(halfstep) ? halfstep : {};

function decode(name: string, value: unknown): Uint8Array {
  const where = `The notebook's data file "${name}"`;
  const text = readText(value, where).replace(/\s/g, "");
  // The decoder would read any other character as zeros.
  if (text.length % 4 !== 0 || /[^A-Za-z\d+/=]|=[^=]|={3}/.test(text)) {
    throw new NotebookError(`${where} is damaged: it is not base64.`);
  }
  return base64.toByteArray(text);
}

/** The data files inside a notebook, by name. Throws a `NotebookError` if one is damaged. */
export function embeddedFiles(notebook: Notebook): Map<string, Uint8Array> {
  const files = readRecord(ownMetadata(notebook).files, "The notebook's list of data files");
  return new Map(Object.entries(files).map(([name, value]) => [name, decode(name, value)]));
}

/** Adds data files to a notebook, in place of any that it has under the same names. */
export function withEmbeddedFiles(
  notebook: Notebook,
  added: ReadonlyMap<string, Uint8Array>,
): Notebook {
  if (added.size === 0) return notebook;
  const own = ownMetadata(notebook);
  const encoded = [...added].map(([name, bytes]) => [name, base64.fromByteArray(bytes)] as const);
  const files = { ...(isRecord(own.files) && own.files), ...Object.fromEntries(encoded) };
  return { ...notebook, metadata: { ...notebook.metadata, halfstep: { ...own, files } } };
}
