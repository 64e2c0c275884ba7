import { newCellId } from "@halfstep/kernel/notebook";
import type { Cell, Notebook } from "@halfstep/kernel/notebook";
import { openDB } from "idb";
import type { DBSchema, IDBPDatabase } from "idb";
import { snapshotOf } from "../session/file-snapshots.ts";
import { fileWithVersion, versionOf } from "./data-files.ts";

export const STORAGE_FORMAT = 1;
/** How long a deleted notebook can be restored. */
export const DAYS_IN_TRASH = 30;
/** Saving a file holds up the saving of text. */
const MAX_FILE_MEGABYTES = 100;
const MAX_EARLIER_STAMPS = 16;

/** What a notebook is a copy of, if it is one. */
export interface Ancestry {
  /** The slug of a lesson. */
  lesson?: string;
  /** The address of a `?notebook=` file. */
  originalUrl?: string;
  /** A hash of the original's text when this browser last saw it. */
  originalHash?: number;
}

/** A notebook with what this browser knows about it. */
export interface Work extends Notebook, Ancestry {
  title: string;
  /** Kept here and never in the notebook, so that no file or link can carry it. */
  allowNetwork: boolean;
  /** The data that was dropped on it. */
  files: readonly File[];
}

/** Names one write: the `revision`th by one tab's `writer`. */
export interface Stamp {
  writer: string;
  revision: number;
}

/** Cells and files are records of their own, so that a key press rewrites only one cell. */
export interface Head extends Omit<Work, "cells" | "files"> {
  format: number;
  id: string;
  cellIds: string[];
  savedAt: number;
  stamp: Stamp;
  /** The last writes of other tabs, newest first. They tell whether a journal is in already. */
  earlierStamps?: Stamp[];
  deletedAt?: number;
}

export type SavedWork = Head & Work;

export interface Change {
  head: Head;
  /** The write that this one builds on; none for a new notebook. */
  base: Stamp | undefined;
  /** The cells that differ from the base's. */
  cells: readonly Cell[];
}

interface FileRecord {
  name: string;
  contents: Blob;
  /** The first release stored none. */
  version?: string;
}

interface Schema extends DBSchema {
  heads: { key: string; value: Head };
  cells: { key: [notebookId: string, cellId: string]; value: Cell };
  files: { key: [notebookId: string, name: string]; value: FileRecord };
}

const STORES = ["heads", "cells", "files"] as const;

const partsOf = (id: string): IDBKeyRange => IDBKeyRange.bound([id], [id, []]);

const storedVersion = ({ version, contents }: FileRecord): string =>
  version ?? `${contents.size} bytes`;

const isSameStamp = (a: Stamp | undefined, b: Stamp | undefined): boolean =>
  a?.writer === b?.writer && a?.revision === b?.revision;

const stampsOf = (head: Head | undefined): Stamp[] =>
  head === undefined ? [] : [head.stamp, ...(head.earlierStamps ?? [])];

function following(old: Head | undefined, head: Head): Head {
  const others = stampsOf(old).filter(({ writer }) => writer !== head.stamp.writer);
  return { ...head, earlierStamps: others.slice(0, MAX_EARLIER_STAMPS) };
}

export const newStamp = (): Stamp => ({ writer: newCellId(), revision: 1 });

export function headOf(work: Work, id: string, stamp: Stamp): Head {
  const { title, metadata, allowNetwork, lesson, originalUrl, originalHash } = work;
  const fields = { title, metadata, allowNetwork, lesson, originalUrl, originalHash };
  const cellIds = work.cells.map((cell) => cell.id);
  return { ...fields, format: STORAGE_FORMAT, id, cellIds, savedAt: Date.now(), stamp };
}

/** The notebooks in this browser's IndexedDB. */
export class Library {
  readonly #name: string;
  #database: Promise<IDBPDatabase<Schema>> | undefined;

  constructor(name = "halfstep") {
    this.#name = name;
  }

  /** Newest first. */
  async list(): Promise<Head[]> {
    const heads = await (await this.#open()).getAll("heads");
    return heads.filter((head) => !head.deletedAt).sort((a, b) => b.savedAt - a.savedAt);
  }

  /** The notebooks that can be restored, last deleted first. */
  async listDeleted(): Promise<Head[]> {
    const heads = await (await this.#open()).getAll("heads");
    return heads.filter((head) => head.deletedAt).sort((a, b) => b.deletedAt! - a.deletedAt!);
  }

  async read(id: string): Promise<SavedWork | undefined> {
    const transaction = (await this.#open()).transaction(STORES);
    const [head, stored, files] = await Promise.all([
      transaction.objectStore("heads").get(id),
      transaction.objectStore("cells").getAll(partsOf(id)),
      transaction.objectStore("files").getAll(partsOf(id)),
    ]);
    if (head === undefined) return undefined;
    if (head.format > STORAGE_FORMAT) {
      throw new Error("A newer release of Halfstep saved it. Reload the page while online.");
    }
    const byId = new Map(stored.map((cell) => [cell.id, cell]));
    return {
      ...head,
      cells: head.cellIds.flatMap((cellId) => byId.get(cellId) ?? []),
      files: files.map((file) => fileWithVersion(file.contents, file.name, storedVersion(file))),
    };
  }

  /** Writes all of the change, or none and gives `false` if another tab has written first. */
  async write({ head, base, cells }: Change): Promise<boolean> {
    const transaction = (await this.#open()).transaction(["heads", "cells"], "readwrite");
    const heads = transaction.objectStore("heads");
    const records = transaction.objectStore("cells");
    const apply = async (): Promise<boolean> => {
      const old = await heads.get(head.id);
      const own = stampsOf(old).find(({ writer }) => writer === head.stamp.writer);
      if (own !== undefined && own.revision >= head.stamp.revision) return true;
      const isLastWriter = old?.stamp.writer === head.stamp.writer;
      if (!isLastWriter && !isSameStamp(old?.stamp, base)) return false;
      const kept = new Set(head.cellIds);
      const gone = old?.cellIds.filter((cellId) => !kept.has(cellId)) ?? [];
      const steps = [
        ...cells.map((cell) => () => records.put(cell, [head.id, cell.id])),
        ...gone.map((cellId) => () => records.delete([head.id, cellId])),
        () => heads.put(following(old, head)),
      ];
      await Promise.all(steps.map(async (step) => step()));
      return true;
    };
    const applied = apply().catch((error: unknown) => {
      // A failed request aborts the transaction by itself, but a call that throws does not.
      if (transaction.error === null) transaction.abort();
      throw error;
    });
    return (await Promise.all([applied, transaction.done]))[0];
  }

  /**
   * Stores a file in place of `replaced`, or gives `false` if another tab has changed that one.
   * It is apart from `write`, so that a file for which there is no room never costs the text.
   */
  async writeFile(id: string, file: File, replaced?: File): Promise<boolean> {
    if (file.size > MAX_FILE_MEGABYTES * 1e6) {
      throw new Error(`It is larger than ${MAX_FILE_MEGABYTES} MB.`);
    }
    const contents = (await snapshotOf(file)).slice();
    const record = { name: file.name, contents, version: versionOf(file) };
    return this.#swapFile([id, file.name], replaced, record);
  }

  /** Gives `false` if another tab has changed the file. */
  removeFile(id: string, file: File): Promise<boolean> {
    return this.#swapFile([id, file.name], file, undefined);
  }

  /** Stores a notebook that is not open. Gives the files that could not be stored. */
  async add(work: Work, id: string, stamp = newStamp()): Promise<File[]> {
    await this.write({ head: headOf(work, id, stamp), base: undefined, cells: work.cells });
    const refused: File[] = [];
    for (const file of work.files) {
      await this.writeFile(id, file).catch(() => refused.push(file));
    }
    return refused;
  }

  moveToTrash(id: string): Promise<void> {
    return this.#changeHead(id, { deletedAt: Date.now() });
  }

  restore(id: string, title: string): Promise<void> {
    return this.#changeHead(id, { deletedAt: undefined, title });
  }

  /** Deletes a notebook for good, unless it has been restored meanwhile. */
  async erase(id: string): Promise<void> {
    const transaction = (await this.#open()).transaction(STORES, "readwrite");
    const apply = async (): Promise<void> => {
      if (!(await transaction.objectStore("heads").get(id))?.deletedAt) return;
      await Promise.all([
        transaction.objectStore("heads").delete(id),
        transaction.objectStore("cells").delete(partsOf(id)),
        transaction.objectStore("files").delete(partsOf(id)),
      ]);
    };
    await Promise.all([apply(), transaction.done]);
  }

  async eraseExpired(): Promise<void> {
    const oldest = Date.now() - DAYS_IN_TRASH * 24 * 60 * 60 * 1000;
    for (const { id, deletedAt } of await this.listDeleted()) {
      if (deletedAt! < oldest) await this.erase(id);
    }
  }

  async #changeHead(id: string, fields: Partial<Head>): Promise<void> {
    const { store, done } = (await this.#open()).transaction("heads", "readwrite");
    const apply = async (): Promise<void> => {
      const old = await store.get(id);
      // The new stamp makes a tab that has the notebook open notice the change before it writes.
      if (old) await store.put(following(old, { ...old, ...fields, stamp: newStamp() }));
    };
    await Promise.all([apply(), done]);
  }

  async #swapFile(
    key: Schema["files"]["key"],
    expected: File | undefined,
    record: FileRecord | undefined,
  ): Promise<boolean> {
    const { store, done } = (await this.#open()).transaction("files", "readwrite");
    const apply = async (): Promise<boolean> => {
      const old = await store.get(key);
      if ((old && storedVersion(old)) !== (expected && versionOf(expected))) return false;
      await (record === undefined ? store.delete(key) : store.put(record, key));
      return true;
    };
    return (await Promise.all([apply(), done]))[0];
  }

  async #open(): Promise<IDBPDatabase<Schema>> {
    const forget = (): void => void (this.#database = undefined);
    const opening = (this.#database ??= openDB<Schema>(this.#name, 1, {
      upgrade(database) {
        database.createObjectStore("heads", { keyPath: "id" });
        database.createObjectStore("cells");
        database.createObjectStore("files");
      },
      blocking(_current, _next, event) {
        (event.target as IDBDatabase).close();
        forget();
      },
      terminated: forget,
    }));
    opening.catch(forget);
    return opening;
  }
}
