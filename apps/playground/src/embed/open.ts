import { decodeAddress } from "@halfstep/export/shared";
import { createCell, createNotebook, parseNotebook } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import type { Source } from "../element/protocol.ts";
import { messageOf } from "../session/state.ts";
import { unpackNotebook } from "../storage/share.ts";
import { readPlace } from "../workspace/places.ts";
import { downloadNotebook } from "../workspace/sources.ts";

/** The notebook that a plain frame's address names. Those saved in the browser are out of reach. */
export function sourceAt(address: string): Source {
  const place = readPlace(address);
  if (place.kind === "share") return { url: address };
  if (place.kind !== "lesson" && place.kind !== "notebook") return { url: address, cells: [] };
  const { kind, value } = place;
  const path = kind === "lesson" ? `lessons/${encodeURIComponent(value)}.ipynb` : value;
  return { url: URL.canParse(path, address) ? new URL(path, address).href : path };
}

/** An address of the playground at `site` stands for the notebook that it opens there. */
export function followLink(source: Source, site: string | undefined): Source {
  const page = source.url.replace(/(index\.html|embed\.html)?\?.*/s, "");
  if (page !== site || source.cells) return source;
  return readPlace(source.url).kind === "home" ? source : sourceAt(source.url);
}

async function readFile(
  { url, contents, refusal }: Source,
  credentials: RequestCredentials,
): Promise<Notebook> {
  if (refusal !== undefined) throw new Error(`The server answered ${refusal}.`);
  if (contents !== undefined) return parseNotebook(contents);
  if (!URL.canParse(url)) throw new Error("That is not a web address.");
  const place = readPlace(url);
  if (place.kind === "share") return unpackNotebook(place.value);
  if (url.startsWith("file:")) {
    throw new Error('A page may not read the disk. Serve its folder, or use a link from "Share".');
  }
  return downloadNotebook(new URL(url), credentials);
}

/** Throws an error whose message can stand in the notebook's place. */
export async function openSource(
  source: Source,
  credentials: RequestCredentials,
): Promise<Notebook> {
  const { url, cells } = source;
  if (cells?.length === 0) {
    throw new Error("There is no notebook to show. Give it the address of one, or inline cells.");
  }
  if (cells) return createNotebook(cells.map((cell) => createCell(cell.type, cell.source)));
  try {
    return await readFile(source, credentials);
  } catch (cause) {
    const name = url.includes("#share=") ? "the shared link" : decodeAddress(url).slice(0, 200);
    const hint = source.isOutOfReach ? " This page's policy may lack connect-src 'self'." : "";
    throw new Error(`Cannot open ${name}. ${messageOf(cause)}${hint}`, { cause });
  }
}
