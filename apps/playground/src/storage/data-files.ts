import { newCellId } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import { readBytes } from "../session/file-snapshots.ts";
import { ownFields, withOwnFields } from "./own-metadata.ts";

const versions = new WeakMap<File, string>();

/** Names one file's contents. It is stored with them, so every tab uses the same name. */
export function versionOf(file: File): string {
  if (!versions.has(file)) versions.set(file, newCellId());
  return versions.get(file)!;
}

export function fileWithVersion(contents: BlobPart, name: string, version: string): File {
  const file = new File([contents], name);
  versions.set(file, version);
  return file;
}

/** Takes the data files out of a downloaded notebook. */
export async function unpackDataFiles(
  notebook: Notebook,
): Promise<{ notebook: Notebook; files: File[] }> {
  if (ownFields(notebook).files === undefined) return { notebook, files: [] };
  const { embeddedFiles } = await import("@halfstep/kernel/embedded-files");
  const files = [...embeddedFiles(notebook)].map(
    ([name, bytes]) => new File([bytes as Uint8Array<ArrayBuffer>], name),
  );
  return { notebook: withOwnFields(notebook, { files: undefined }), files };
}

export async function packDataFiles(notebook: Notebook, files: readonly File[]): Promise<Notebook> {
  if (files.length === 0) return notebook;
  const { withEmbeddedFiles } = await import("@halfstep/kernel/embedded-files");
  const contents = new Map<string, Uint8Array>();
  for (const file of files) contents.set(file.name, await readBytes(file));
  return withEmbeddedFiles(notebook, contents);
}
