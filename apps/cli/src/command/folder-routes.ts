import { readdir, readFile, realpath, stat } from "node:fs/promises";
import path from "node:path";
import { isWithin, reasonOf, stampOf } from "../disk.ts";
import { bodyOf, type Reply, RequestError, type Route } from "./routes.ts";

/** A second guard, behind the token: whatever a file holds, no browser treats it as a page. */
const INERT = {
  "content-type": "application/octet-stream",
  "content-disposition": "attachment",
  "content-security-policy": "sandbox; default-src 'none'",
};

const json = (value: unknown): Reply => ({ status: 200, body: JSON.stringify(value) });

/** The real path of a file that may be served. The rules hold for its name and for its target. */
async function locate(folder: string, name: string): Promise<string> {
  const refusal = (reason: string): Error => new RequestError(`Cannot read "${name}": ${reason}`);
  const root = await realpath(folder);
  function checked(file: string): string {
    if (!isWithin(root, file)) throw refusal("it is outside the notebook's folder.");
    const steps = path.relative(root, file).split(path.sep);
    if (steps.some((step) => step.startsWith("."))) throw refusal("hidden files are not served.");
    return file;
  }
  if (name.includes("\0")) throw refusal("that is not a file's name.");
  // Before the links are followed too, since on Windows that can mean asking another machine.
  const file = checked(await realpath(checked(path.resolve(root, name))));
  // Reading a pipe or a device might never end.
  if (!(await stat(file)).isFile()) throw refusal("it is not a regular file.");
  return file;
}

async function read(folder: string, name: string): Promise<Reply> {
  const file = await locate(folder, name);
  const headers = { ...INERT, etag: await stampOf(file) };
  const body = await readFile(file).catch((error: unknown) => {
    throw new Error(`Cannot read "${name}": ${reasonOf(error)}`, { cause: error });
  });
  return { status: 200, body, headers };
}

function versionsOf(folder: string, names: readonly string[]): Promise<(string | null)[]> {
  const versions = names.map((name) => locate(folder, name).then(stampOf));
  return Promise.all(versions.map((version) => version.catch(() => null)));
}

async function list(folder: string): Promise<Reply> {
  const names = await readdir(folder);
  const versions = await versionsOf(folder, names);
  return json(names.filter((_, index) => versions[index] !== null));
}

/** Serves the files in `folder` and below, to be read. Nothing hidden, and nothing outside it. */
export function folderRoutes(folder: string): { files: Route; versions: Route } {
  return {
    files: {
      GET: (_, query) => (query.has("name") ? read(folder, query.get("name")!) : list(folder)),
    },
    versions: {
      POST: async (request) =>
        json(await versionsOf(folder, JSON.parse(String(await bodyOf(request))) as string[])),
    },
  };
}
