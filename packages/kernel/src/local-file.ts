// The page's side of `halfstep notebook.ipynb`. The command opens the page at `?file=TOKEN`.

export const FILE_PARAMETER = "file";
export const FILE_ROUTE = "api/notebook";
export const NAME_HEADER = "halfstep-file-name";

/** Another program has changed the file since this page last read or saved it. */
export class FileChangedError extends Error {
  override readonly name: string = "FileChangedError";
}

export interface LocalFile {
  /** The file's name without its folder, and its contents for `parseNotebook`. */
  read(): Promise<{ name: string; contents: Uint8Array }>;
  /** Saves run in order. Throws `FileChangedError` rather than undo others' edits, unless told. */
  save(text: string, options?: { overwrite?: boolean }): Promise<void>;
}

/** The file that the command opened this page on, or `undefined` if there is none. */
export function localFile(pageUrl: string = location.href): LocalFile | undefined {
  const token = new URL(pageUrl).searchParams.get(FILE_PARAMETER);
  if (token === null) return undefined;
  let version = "";
  let previous: Promise<unknown> = Promise.resolve();

  async function send(method: string, body?: string, overwrite = false): Promise<Response> {
    const headers = { authorization: `Bearer ${token}`, "if-match": overwrite ? "*" : version };
    const response = await fetch(new URL(FILE_ROUTE, pageUrl), { method, body, headers }).catch(
      () => Promise.reject(new Error("The halfstep command is no longer running.")),
    );
    if (response.status === 412) throw new FileChangedError(await response.text());
    if (!response.ok) throw new Error(await response.text());
    version = response.headers.get("etag") ?? "";
    return response;
  }

  function inTurn(...request: Parameters<typeof send>): Promise<Response> {
    const response = previous.then(() => send(...request));
    previous = response.catch(() => undefined);
    return response;
  }

  return {
    async read() {
      const response = await inTurn("GET");
      const name = decodeURIComponent(response.headers.get(NAME_HEADER) ?? "");
      return { name, contents: new Uint8Array(await response.arrayBuffer()) };
    },
    async save(text, { overwrite } = {}) {
      await inTurn("PUT", text, overwrite);
    },
  };
}
