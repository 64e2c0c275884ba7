import { readShortOptions } from "@halfstep/engine/options";
import { type Download, DOWNLOAD_MIME } from "../widgets.ts";
import { isCalledByArray, refuseSurplus } from "./arguments.ts";
import type { CellHost } from "./host.ts";

/** The files dropped on the page. For a notebook on the disk, also those in its folder. */
export interface Files {
  list(): Promise<string[]>;
  bytes(name: string): Promise<Uint8Array>;
  /** Decodes the file in an encoding that `TextDecoder` knows, such as "latin1". */
  text(name: string, options: { encoding?: string } | string): Promise<string>;
  /** Decodes UTF-8. */
  text(name: string): Promise<string>;
  /** Shows a link that saves `contents` under `name`. */
  download(name: string, contents: string | ArrayBuffer | ArrayBufferView): void;
}

function copyOf(contents: unknown): Uint8Array<ArrayBuffer> {
  if (typeof contents === "string") return new TextEncoder().encode(contents);
  if (contents instanceof ArrayBuffer) return new Uint8Array(contents.slice(0));
  if (ArrayBuffer.isView(contents)) {
    return new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength).slice();
  }
  throw new TypeError("files.download needs text or bytes. For a tensor, use tf.io.encodeNpy.");
}

function checkName(name: unknown): string {
  if (typeof name === "string" && name !== "") return name;
  throw new TypeError("A file's name must be a string that is not empty.");
}

export function createFiles(host: CellHost): Files {
  async function bytes(name: string, ...surplus: unknown[]): Promise<Uint8Array> {
    refuseSurplus("files.bytes", surplus, "a file's name");
    const view = (await host.ask({ kind: "file", name: checkName(name) })) as Uint8Array;
    // So that `new Float32Array(bytes.buffer)` sees the file and nothing else.
    return view.length === view.buffer.byteLength ? view : view.slice();
  }
  return {
    async list(...surplus: unknown[]) {
      refuseSurplus("files.list", surplus, "no arguments");
      return (await host.ask({ kind: "files" })) as string[];
    },
    bytes,
    async text(name: string, ...rest: unknown[]) {
      const options = isCalledByArray(rest) ? [] : rest;
      const { encoding } = readShortOptions<{ encoding: string }>("files.text", options, [
        "encoding",
      ]);
      return new TextDecoder(encoding).decode(await bytes(name));
    },
    download(name, contents, ...surplus: unknown[]) {
      refuseSurplus("files.download", surplus, "a name and the contents");
      const copy = copyOf(contents);
      const download: Download = { id: host.newId(), name: checkName(name), bytes: copy.length };
      host.offer(download.id, copy);
      const text = `Download: ${name} (${copy.length.toLocaleString("en")} bytes)`;
      host.run.output.display({ [DOWNLOAD_MIME]: download, "text/plain": text });
    },
  };
}
