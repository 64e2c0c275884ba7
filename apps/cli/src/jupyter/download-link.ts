import type { MimeBundle, NotebookKernel } from "@halfstep/kernel";
import { type Download, DOWNLOAD_MIME } from "@halfstep/kernel/widgets";

/** The link holds the contents, and is saved with the notebook. */
const MAX_MEGABYTES = 10;

const escaped = (text: string): string =>
  text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Jupyter does not know the playground's button, so `files.download` gets a link as well. */
export function withDownloadLink(
  data: MimeBundle,
  kernel: Pick<NotebookKernel, "download">,
): MimeBundle {
  const { id, name } = Object(data[DOWNLOAD_MIME]) as Download;
  const bytes = id === undefined ? undefined : kernel.download(id);
  if (bytes === undefined) return data;
  const words = String(data["text/plain"]);
  if (bytes.length > MAX_MEGABYTES * 1e6) {
    const remedy = `A link holds ${MAX_MEGABYTES} MB at most here. Write it with node:fs.`;
    return { ...data, "text/plain": `${words}\n${remedy}` };
  }
  const href = `data:application/octet-stream;base64,${Buffer.from(bytes).toString("base64")}`;
  const link = `<a download="${escaped(name)}" href="${href}">${escaped(words)}</a>`;
  return { ...data, "text/html": link };
}
