import type { FileSource } from "@halfstep/kernel";
import { embeddedFiles } from "@halfstep/kernel/embedded-files";
import { CommandGoneError } from "@halfstep/kernel/local-file";
import type { FileVersion, LocalFile, LocalFolder } from "@halfstep/kernel/local-file";
import type { Session } from "../session/session.ts";
import { FolderPermission } from "./disk-permission.ts";
import { DiskPictures } from "./disk-pictures.ts";
import type { EarlierResults } from "./disk-results.ts";

const MAX_NAME_LENGTH = 40;
/** Stands in for a cell's id when a picture is read. */
const PICTURES = "(pictures)";
const REFUSED =
  'This notebook may not read its folder. Choose "Allow this folder", and run it again.';

/** The name is untrusted, so it must not be able to change what the question seems to ask. */
const quoted = (name: string): string =>
  JSON.stringify(name.length > MAX_NAME_LENGTH ? `…${name.slice(-MAX_NAME_LENGTH)}` : name);

/** The files beside a notebook on the disk, for its cells and its pictures. */
export class DiskFolder {
  readonly #folder: LocalFolder;
  readonly #session: Session;
  readonly #results: EarlierResults;
  readonly #permission: FolderPermission;
  readonly #pictures: DiskPictures;
  /** Each file that has been asked for: its version then, and the ids of the cells that asked. */
  readonly #reads = new Map<string, { version: FileVersion; readers: Set<string | undefined> }>();

  constructor({ folder, id }: LocalFile, session: Session, results: EarlierResults) {
    this.#folder = folder;
    this.#session = session;
    this.#results = results;
    this.#permission = new FolderPermission(session.store, id, () => this.#pictures.retry());
    this.#pictures = new DiskPictures(session.store, async (name) =>
      (await this.#permission.request(`show ${quoted(name)}`))
        ? this.#fetch(name, PICTURES)
        : undefined,
    );
  }

  /** What cells see: the dropped files, then the folder's, then those inside the notebook. */
  behind(dropped: FileSource): FileSource {
    return {
      list: async () => {
        const beside = await this.#ifAllowed("list the files beside it", () => this.#folder.list());
        const inside = embeddedFiles(this.#session.state).keys();
        return [...new Set([...(await dropped.list()), ...beside, ...inside])];
      },
      read: async (name) => (await dropped.read(name)) ?? this.#read(name),
    };
  }

  /** Marks the cells, and redraws the pictures, whose files have changed since they were read. */
  async checkForChanges(): Promise<void> {
    if (this.#reads.size === 0) return;
    const reads = Array.from(this.#reads, ([name, { version }]) => ({ name, version }));
    const versions = await this.#folder.versions(reads.map(({ name }) => name));
    for (const [index, { name, version }] of reads.entries()) {
      const known = this.#reads.get(name)!;
      // A read that ended meanwhile knows better.
      if (versions[index] === version || known.version !== version) continue;
      known.version = versions[index];
      this.#session.noteFileChange(name.replace(/^\.\//, ""));
      this.#pictures.reload(name);
    }
  }

  /** The command is running again. */
  reconnect(): void {
    if (this.#permission.isGranted) this.#pictures.retry();
  }

  close(): void {
    this.#permission.withdraw();
  }

  async #read(name: string): Promise<Uint8Array | undefined> {
    const inside = (): Uint8Array | undefined => embeddedFiles(this.#session.state).get(name);
    const { runningId } = this.#session.state;
    const wish = `read ${quoted(name)}`;
    if (!this.#permission.isGranted && inside() !== undefined) {
      // The notebook's own copy needs no permission, unless the folder has one to go before it.
      const [version] = await this.#folder.versions([name]).catch(() => [null]);
      const unblock = this.#results.block();
      const usesFolder = version !== null && (await this.#permission.request(wish));
      unblock();
      if (!usesFolder) return inside();
    }
    return (await this.#ifAllowed(wish, () => this.#fetch(name, runningId))) ?? inside();
  }

  async #ifAllowed<Result>(wish: string, read: () => Promise<Result>): Promise<Result> {
    const unblock = this.#results.block();
    if (!(await this.#permission.request(wish))) throw new Error(REFUSED);
    try {
      const result = await read();
      unblock();
      return result;
    } catch (error) {
      if (!(error instanceof CommandGoneError)) unblock();
      this.#results.noteRefusedFile();
      throw error;
    }
  }

  async #fetch(name: string, reader: string | undefined): Promise<Uint8Array | undefined> {
    const { contents, version } = await this.#folder.read(name);
    const known = this.#reads.get(name) ?? { version, readers: new Set() };
    this.#reads.set(name, known);
    known.readers.add(reader);
    // If others have read an older version, the next check has to find that out.
    if (known.readers.size === 1) known.version = version;
    return contents;
  }
}
