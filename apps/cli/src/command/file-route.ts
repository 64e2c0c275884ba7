import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import path from "node:path";
import { NAME_HEADER } from "@halfstep/kernel/local-routes";
import { parseNotebook } from "@halfstep/kernel/notebook";
import { stampOf, writeAtomically } from "../disk.ts";
import { bodyOf, digest, type Reply, RequestError, type Route } from "./routes.ts";

/** It depends on the contents alone, so it holds across a restart of the command. */
function versionOf(contents: Uint8Array): string {
  return `"${digest(contents).toString("base64url")}"`;
}

/** Reads and saves one file, fixed here: no request names a path. */
export class FileRoute {
  readonly route: Route = {
    GET: () => this.read(),
    HEAD: () => this.version(),
    PUT: (request) => this.receive(request),
  };
  private readonly file: string;
  private readonly name: string;
  private lastSave: Promise<unknown> = Promise.resolve();
  private hashed: { stamp: string; etag: string } | undefined;

  constructor(file: string) {
    this.file = path.resolve(file);
    this.name = path.basename(file);
  }

  private async read(): Promise<Reply> {
    const body = await readFile(this.file);
    const headers = { etag: versionOf(body), [NAME_HEADER]: encodeURIComponent(this.name) };
    return { status: 200, body, headers };
  }

  /** The page asks every second, so the file is read only when it has been touched. */
  private async version(): Promise<Reply> {
    const stamp = await stampOf(this.file);
    if (this.hashed?.stamp !== stamp) {
      this.hashed = { stamp, etag: versionOf(await readFile(this.file)) };
    }
    return { status: 200, headers: { etag: this.hashed.etag } };
  }

  private async receive(request: IncomingMessage): Promise<Reply> {
    const contents = await bodyOf(request);
    try {
      parseNotebook(contents);
    } catch (error) {
      throw new RequestError((error as Error).message);
    }
    // One at a time, or two tabs could both pass the check of the version.
    const saved = this.lastSave.then(() => this.save(contents, request.headers["if-match"]));
    this.lastSave = saved.catch(() => undefined);
    return saved;
  }

  private async save(contents: Uint8Array, expected: string | undefined): Promise<Reply> {
    const present = await readFile(this.file).catch(() => undefined);
    const isForeign = present !== undefined && expected !== "*" && expected !== versionOf(present);
    // They are equal if the command was stopped between a save and its reply.
    if (isForeign && !present.equals(contents)) {
      return { status: 412, body: `${this.name} has been changed by another program or tab.` };
    }
    await writeAtomically(this.file, contents);
    this.hashed = undefined;
    return { status: 200, headers: { etag: versionOf(contents) } };
  }
}
