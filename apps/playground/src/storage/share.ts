import { parseNotebook, serializeNotebook } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import { formatCount } from "../format.ts";

/** A fragment never reaches the server, so a notebook stays between those who have its link. */
export const SHARE_PREFIX = "#share=";
const LINK_FORMAT = "1";
/** Firefox drops an address past 1 MiB. The rest is room for a widget's address and options. */
const MAX_LINK_LENGTH = 1_040_000;
/** A short link can unpack to a thousand times its length. */
const MAX_UNPACKED_BYTES = 64 * 2 ** 20;

/** The notebook is more than a link can hold. */
export class LinkTooLongError extends Error {
  override readonly name: string = "LinkTooLongError";
}

/** The notebook as text for a link: the format's version, a dot, and zlib data in base64url. */
export async function packNotebook(notebook: Notebook): Promise<string> {
  const text = new Blob([serializeNotebook(notebook)]);
  if (text.size > MAX_UNPACKED_BYTES) {
    throw new LinkTooLongError("This notebook is too large for a link, which holds 64 MB at most.");
  }
  const packed = new Response(text.stream().pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await packed.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `${LINK_FORMAT}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** A link to the playground at `page` that opens in every browser, or else a `LinkTooLongError`. */
export async function shareLink(notebook: Notebook, page: string): Promise<string> {
  // Joined as text, since Firefox's `URL` ignores a fragment that is too long.
  const link = page.replace(/[?#].*/s, "") + SHARE_PREFIX + (await packNotebook(notebook));
  if (link.length <= MAX_LINK_LENGTH) return link;
  throw new LinkTooLongError(
    `This notebook is too large for a link. It needs ${formatCount(link.length)} characters, ` +
      `and some browsers open no more than ${formatCount(MAX_LINK_LENGTH)}.`,
  );
}

async function inflate(base64url: string): Promise<Uint8Array | "too large"> {
  const binary = atob(base64url.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = Uint8Array.from(binary, (character) => character.charCodeAt(0));
  const reader = new Blob([bytes])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"))
    .getReader();
  const parts = [];
  let size = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    size += part.value.length;
    if (size > MAX_UNPACKED_BYTES) return reader.cancel().then(() => "too large");
    parts.push(part.value);
  }
  return new Uint8Array(await new Blob(parts).arrayBuffer());
}

export async function unpackNotebook(packed: string): Promise<Notebook> {
  const [format, data = ""] = packed.split(".");
  if (format !== LINK_FORMAT && /^\d+$/.test(format)) {
    throw new Error(`It is in link format ${format}, which needs a newer release of Halfstep.`);
  }
  const contents = await inflate(data).catch(() => {
    throw new Error("It is damaged or cut short. Ask for the whole link, or for the file.");
  });
  if (contents === "too large") throw new Error("It unpacks to more than 64 MB.");
  return parseNotebook(contents);
}
