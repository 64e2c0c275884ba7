// A notebook as a file. Its metadata carries the title, the original and the data files, so that a
// download opens as it was. The network permission is no part of it.
import { parseNotebook } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import type { Ancestry, Work } from "../storage/library.ts";
import { ownFields, withOwnFields } from "../storage/own-metadata.ts";
import { asSource, withoutExtension } from "./sources.ts";
import type { Source } from "./sources.ts";

/** The notebook with its title and its original in its metadata. */
export function describeInMetadata(work: Work): Notebook {
  const { cells, metadata, title, lesson } = work;
  // A query can hold the key to a private file.
  const originalUrl = work.originalUrl?.includes("?") ? undefined : work.originalUrl;
  return withOwnFields({ cells, metadata: { ...metadata, title } }, { lesson, originalUrl });
}

/** The file is untrusted, so it gets no `originalHash`: that would have its address fetched. */
function readAncestry(notebook: Notebook): Ancestry {
  const { lesson, originalUrl } = ownFields(notebook);
  if (typeof lesson === "string") return { lesson };
  return typeof originalUrl === "string" && /^https?:\/\//.test(originalUrl) ? { originalUrl } : {};
}

export async function readNotebookFile(file: File): Promise<Source> {
  const notebook = parseNotebook(new Uint8Array(await file.arrayBuffer()));
  const { title } = notebook.metadata;
  const hasTitle = typeof title === "string" && title.trim() !== "";
  const source = await asSource(
    notebook,
    hasTitle ? title : withoutExtension(file.name) || undefined,
  );
  return { ...source, work: { ...source.work, ...readAncestry(notebook) } };
}
