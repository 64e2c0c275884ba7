import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { NAME_HEADER } from "@halfstep/kernel/local-file";
import { NotebookError, parseNotebook } from "@halfstep/kernel/notebook";
import { reasonOf, writeAtomically } from "../disk.ts";

const MAX_MEGABYTES = 256;

export interface Reply {
  status: number;
  body?: string | Uint8Array;
  headers?: OutgoingHttpHeaders;
}

function digest(contents: string | Uint8Array): Buffer {
  return createHash("sha256").update(contents).digest();
}

function versionOf(contents: Uint8Array): string {
  return `"${digest(contents).toString("base64url")}"`;
}

/** Reads and saves one file, fixed here: no request names a path. */
export class FileRoute {
  /** Known only to the page that the command opens, and not to other users of this machine. */
  readonly token = randomBytes(18).toString("base64url");
  private readonly file: string;
  private readonly name: string;
  private lastSave: Promise<unknown> = Promise.resolve();

  constructor(file: string) {
    this.file = path.resolve(file);
    this.name = path.basename(file);
  }

  async answer(request: IncomingMessage): Promise<Reply> {
    const { authorization = "", origin, host } = request.headers;
    const knowsToken = timingSafeEqual(digest(authorization), digest(`Bearer ${this.token}`));
    if (!knowsToken || (origin !== undefined && origin !== `http://${host}`)) {
      return { status: 403, body: "Open the address that the halfstep command printed." };
    }
    try {
      if (request.method === "GET") return await this.read();
      if (request.method === "PUT") return await this.receive(request);
      return { status: 405, headers: { allow: "GET, PUT" } };
    } catch (error) {
      return { status: error instanceof NotebookError ? 400 : 500, body: reasonOf(error) };
    }
  }

  private async read(): Promise<Reply> {
    const body = await readFile(this.file);
    const headers = { etag: versionOf(body), [NAME_HEADER]: encodeURIComponent(this.name) };
    return { status: 200, body, headers };
  }

  private async receive(request: IncomingMessage): Promise<Reply> {
    if (!(Number(request.headers["content-length"]) <= MAX_MEGABYTES * 2 ** 20)) {
      return { status: 413, body: `A notebook may have up to ${MAX_MEGABYTES} MB.` };
    }
    const contents = await buffer(request);
    parseNotebook(contents);
    // One at a time, or two tabs could both pass the check of the version.
    const saved = this.lastSave.then(() => this.save(contents, request.headers["if-match"]));
    this.lastSave = saved.catch(() => undefined);
    return saved;
  }

  private async save(contents: Uint8Array, expected: string | undefined): Promise<Reply> {
    const present = await readFile(this.file).catch(() => undefined);
    if (present !== undefined && expected !== "*" && expected !== versionOf(present)) {
      return { status: 412, body: `${this.name} has been changed by another program or tab.` };
    }
    await writeAtomically(this.file, contents);
    return { status: 200, headers: { etag: versionOf(contents) } };
  }
}
