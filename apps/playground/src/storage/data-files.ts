import { newCellId } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import { ownFields, withOwnFields } from "./own-metadata.ts";

const versions = new WeakMap<File, string>();
const snapshots = new WeakMap<File, Promise<File>>();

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

/** A lasting copy. A dropped file can no longer be read once it has changed on the disk. */
export function snapshotOf(file: File): Promise<File> {
  if (!snapshots.has(file)) {
    const copy = file.arrayBuffer().then((bytes) => new File([bytes], file.name));
    snapshots.set(file, copy);
    copy.catch(() => snapshots.delete(file));
  }
  return snapshots.get(file)!;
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
  for (const file of files) {
    contents.set(file.name, new Uint8Array(await (await snapshotOf(file)).arrayBuffer()));
  }
  return withEmbeddedFiles(notebook, contents);
}
