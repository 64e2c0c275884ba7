// The page's side of `halfstep notebook.ipynb`.
import {
  FILE_PARAMETER,
  FILE_ROUTE,
  FOLDER_ROUTE,
  NAME_HEADER,
  VERSIONS_ROUTE,
} from "./local-routes.ts";
import { type Notebook, parseNotebook } from "./notebook/index.ts";

/** Another program has changed the file since this page last read or saved it. */
export class FileChangedError extends Error {
  override readonly name: string = "FileChangedError";
}

/** The command has stopped, or now serves another notebook at this address. */
export class CommandGoneError extends Error {
  override readonly name: string = "CommandGoneError";
}

/** A file's version changes when the file does. It is `null` where there is no file to read. */
export type FileVersion = string | null;

/** The folder that holds the notebook, without its hidden files. */
export interface LocalFolder {
  list(): Promise<string[]>;
  read(name: string): Promise<{ contents: Uint8Array | undefined; version: FileVersion }>;
  versions(names: readonly string[]): Promise<FileVersion[]>;
}

export interface LocalFile {
  /** The same for every visit to this file, and for no other. */
  readonly id: string;
  readonly folder: LocalFolder;
  /** The file's name without its folder, and the notebook. Later saves build on this version. */
  read(): Promise<{ name: string; notebook: Notebook }>;
  /** Saves run in order. Throws `FileChangedError` rather than undo others' edits, unless told. */
  save(text: string | Promise<string>, options?: { overwrite?: boolean }): Promise<void>;
  /** The version that another program has left on the disk; `undefined` while it is this page's. */
  foreignVersion(): Promise<FileVersion | undefined>;
}

type Send = (
  route: string,
  request?: Omit<RequestInit, "headers"> & { headers?: Record<string, string> },
) => Promise<Response>;

/** Gives the response if it is a success, or says that there is no such file. */
function sender(pageUrl: string, token: string): Send {
  return async (route, request) => {
    const headers = { ...request?.headers, authorization: `Bearer ${token}` };
    const response = await fetch(new URL(route, pageUrl), { ...request, headers }).catch(() => {
      throw new CommandGoneError("The halfstep command is no longer running. Start it again.");
    });
    if (response.ok || response.status === 410) return response;
    if (response.status === 403 || response.status === 404) {
      throw new CommandGoneError(
        "The halfstep command at this address is not serving this notebook. " +
          "Start it with the notebook, and use the address that it prints.",
      );
    }
    throw new (response.status === 412 ? FileChangedError : Error)(await response.text());
  };
}

const bytesOf = async (response: Response): Promise<Uint8Array> =>
  new Uint8Array(await response.arrayBuffer());

function localFolder(send: Send): LocalFolder {
  return {
    async list() {
      const response = await send(FOLDER_ROUTE);
      return response.ok ? (response.json() as Promise<string[]>) : [];
    },
    async read(name) {
      const response = await send(`${FOLDER_ROUTE}?${new URLSearchParams({ name })}`);
      const contents = response.ok ? await bytesOf(response) : undefined;
      return { contents, version: response.headers.get("etag") };
    },
    async versions(names) {
      const response = await send(VERSIONS_ROUTE, { method: "POST", body: JSON.stringify(names) });
      return response.json() as Promise<FileVersion[]>;
    },
  };
}

/** The file that the command opened this page on, or `undefined` if there is none. */
export function localFile(pageUrl: string = location.href): LocalFile | undefined {
  const token = new URL(pageUrl).searchParams.get(FILE_PARAMETER);
  if (token === null) return undefined;
  const send = sender(pageUrl, token);
  let version: FileVersion = null;
  let reads = 0;
  let previous: Promise<unknown> = Promise.resolve();

  function inTurn<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = previous.then(step);
    previous = result.catch(() => undefined);
    return result;
  }

  return {
    id: token,
    folder: localFolder(send),
    read: () =>
      inTurn(async () => {
        const response = await send(FILE_ROUTE);
        if (!response.ok) throw new Error(await response.text());
        // First, so that a file with a merge conflict is not taken for one that may be replaced.
        const notebook = parseNotebook(await bytesOf(response));
        version = response.headers.get("etag");
        reads++;
        return { name: decodeURIComponent(response.headers.get(NAME_HEADER) ?? ""), notebook };
      }),
    save(text, { overwrite } = {}) {
      const readsBefore = reads;
      return inTurn(async () => {
        // This text is older than what has been read since, and would replace that unasked.
        if (reads !== readsBefore) return;
        const headers = { "if-match": overwrite ? "*" : (version ?? "") };
        const response = await send(FILE_ROUTE, { method: "PUT", body: await text, headers });
        version = response.headers.get("etag");
      });
    },
    foreignVersion: () =>
      inTurn(async () => {
        const found = (await send(FILE_ROUTE, { method: "HEAD" })).headers.get("etag");
        return found === version ? undefined : found;
      }),
  };
}
