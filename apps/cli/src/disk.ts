import { randomUUID } from "node:crypto";
import {
  access,
  constants,
  open,
  readdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  stat,
} from "node:fs/promises";
import path from "node:path";
import { getSystemErrorMap } from "node:util";
import type { FileSource } from "@halfstep/kernel";
import { type Notebook, parseNotebook } from "@halfstep/kernel/notebook";

/** "no such file or directory" in place of "ENOENT: no such file or directory, open …". */
export function reasonOf(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  const words = getSystemErrorMap().get(errno ?? 0)?.[1];
  return words === undefined ? message : `${words}.`;
}

export async function readNotebook(file: string): Promise<Notebook> {
  try {
    return parseNotebook(await readFile(file));
  } catch (error) {
    throw new Error(`Cannot open ${file}: ${reasonOf(error)}`, { cause: error });
  }
}

const ifMissing = (error: NodeJS.ErrnoException): undefined => {
  if (error.code !== "ENOENT") throw error;
};

/** Where the links lead, even if there is no file there yet. */
async function targetOf(file: string): Promise<string> {
  const existing = await realpath(file).catch(ifMissing);
  if (existing !== undefined) return existing;
  const folder = await realpath(path.dirname(file));
  const link = await readlink(file).catch(ifMissing);
  if (link !== undefined) return targetOf(path.resolve(folder, link));
  return path.join(folder, path.basename(file));
}

/** Finds out before a long run, and not after it. Gives the real path of what would be written. */
export async function checkWritable(file: string): Promise<string> {
  try {
    const existing = await stat(file).catch(ifMissing);
    const isFile = existing?.isFile() ?? !["/", path.sep].includes(file.at(-1)!);
    if (!isFile) throw new Error("it is not a regular file.");
    const target = await targetOf(file);
    await access(path.dirname(target), constants.W_OK);
    if (existing) await access(target, constants.W_OK);
    return target;
  } catch (error) {
    throw new Error(`Cannot write ${file}: ${reasonOf(error)}`, { cause: error });
  }
}

/** Leaves the old contents or the new, whatever happens. It follows links and keeps the permissions. */
export async function writeAtomically(file: string, contents: string | Uint8Array): Promise<void> {
  const target = await checkWritable(file);
  const old = await stat(target).catch(ifMissing);
  const temporary = path.join(path.dirname(target), `.halfstep-${randomUUID()}.tmp`);
  try {
    const handle = await open(temporary, "wx", old?.mode);
    try {
      if (old) {
        // Only root may give a file away, and anyone else may still keep its group.
        await handle.chown(-1, old.gid).catch(() => {});
        await handle.chown(old.uid, -1).catch(() => {});
        await handle.chmod(old.mode);
      }
      await handle.writeFile(contents);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(temporary, target);
  } catch (error) {
    await rm(temporary, { force: true });
    throw new Error(`Cannot write ${file}: ${reasonOf(error)}`, { cause: error });
  }
}

export function isWithin(folder: string, file: string): boolean {
  const steps = path.relative(folder, file);
  return steps.split(path.sep)[0] !== ".." && !path.isAbsolute(steps);
}

/** Changes whenever the file is written or replaced, and costs no read. It has an ETag's form. */
export async function stampOf(file: string): Promise<string> {
  const { ino, size, mtimeNs } = await stat(file, { bigint: true });
  return `"${ino}-${size}-${mtimeNs}"`;
}

/** What cells see through `files`. A file in the folder goes before the notebook's own copy. */
export function filesIn(
  folder: string,
  embedded: ReadonlyMap<string, Uint8Array> = new Map(),
): FileSource {
  return {
    async list() {
      const entries = await readdir(folder, { withFileTypes: true });
      const names = entries.filter((entry) => !entry.isDirectory()).map(({ name }) => name);
      return [...new Set([...names, ...embedded.keys()])];
    },
    read: async (name) =>
      (await readFile(path.resolve(folder, name)).catch(ifMissing)) ?? embedded.get(name),
  };
}
