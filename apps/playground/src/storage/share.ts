import { parseNotebook, serializeNotebook } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";

const LINK_FORMAT = "1";
/** A short link can unpack to a thousand times its length. */
const MAX_UNPACKED_BYTES = 64 * 2 ** 20;

/** The notebook as text for a link: the format's version, a dot, and zlib data in base64url. */
export async function packNotebook(notebook: Notebook): Promise<string> {
  const text = new Blob([serializeNotebook(notebook)]).stream();
  const packed = new Response(text.pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await packed.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `${LINK_FORMAT}.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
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
