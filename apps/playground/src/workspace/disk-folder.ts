import type { FileSource } from "@halfstep/kernel";
import { embeddedFiles } from "@halfstep/kernel/embedded-files";
import { CommandGoneError } from "@halfstep/kernel/local-file";
import type { FileVersion, LocalFile, LocalFolder } from "@halfstep/kernel/local-file";
import type { Session } from "../session/session.ts";
import { FolderPermission } from "./disk-permission.ts";
import { DiskPictures } from "./disk-pictures.ts";
import type { EarlierResults } from "./disk-results.ts";

const REFUSED =
  'This notebook may not read its folder. Choose "Allow this folder", and run it again.';

/** The files beside a notebook on the disk, for its cells and its pictures. */
export class DiskFolder {
  readonly #folder: LocalFolder;
  readonly #session: Session;
  readonly #results: EarlierResults;
  readonly #permission: FolderPermission;
  readonly #pictures: DiskPictures;
  /** Each file that has been asked for, as it then was. */
  readonly #versions = new Map<string, FileVersion>();

  constructor({ folder, id }: LocalFile, session: Session, results: EarlierResults) {
    this.#folder = folder;
    this.#session = session;
    this.#results = results;
    this.#permission = new FolderPermission(session.store, id, () => this.#pictures.retry());
    this.#pictures = new DiskPictures(session.store, async (name) =>
      (await this.#permission.request(`show "${name}"`)) ? this.#fetch(name) : undefined,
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
    const names = [...this.#versions.keys()];
    if (names.length === 0) return;
    const known = [...this.#versions.values()];
    const versions = await this.#folder.versions(names);
    for (const [index, name] of names.entries()) {
      // A read that ended meanwhile knows better.
      if (versions[index] === known[index] || this.#versions.get(name) !== known[index]) continue;
      this.#versions.set(name, versions[index]);
      this.#noteChange(name);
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
    const wish = `read "${name}"`;
    if (!this.#permission.isGranted && inside() !== undefined) {
      // The notebook's own copy needs no permission, unless the folder has one to go before it.
      const [version] = await this.#folder.versions([name]).catch(() => [null]);
      const unblock = this.#results.block();
      const usesFolder = version !== null && (await this.#permission.request(wish));
      unblock();
      if (!usesFolder) return inside();
    }
    return (await this.#ifAllowed(wish, () => this.#fetch(name))) ?? inside();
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
      throw error;
    }
  }

  async #fetch(name: string): Promise<Uint8Array | undefined> {
    const { contents, version } = await this.#folder.read(name);
    const hasChanged = this.#versions.has(name) && this.#versions.get(name) !== version;
    this.#versions.set(name, version);
    if (hasChanged) this.#noteChange(name);
    return contents;
  }

  #noteChange(name: string): void {
    this.#pictures.reload(name);
  }
}
