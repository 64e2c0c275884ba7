import type { Cell, Notebook } from "@halfstep/kernel/notebook";
import { openDB } from "idb";
import type { DBSchema, IDBPDatabase } from "idb";

export const STORAGE_FORMAT = 1;

/** A notebook with what this browser knows about it. */
export interface Work extends Notebook {
  title: string;
  /** The slug of the lesson that it is a copy of. */
  lesson?: string;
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
}

export interface Change {
  head: Head;
  /** The write that this one builds on; none for a new notebook. */
  base: Stamp | undefined;
  /** The cells that differ from the base's. */
  cells: Cell[];
}

interface Schema extends DBSchema {
  heads: { key: string; value: Head };
  cells: { key: [notebookId: string, cellId: string]; value: Cell };
  files: { key: [notebookId: string, name: string]; value: { name: string; contents: Blob } };
}

const STORES = ["heads", "cells", "files"] as const;

const partsOf = (id: string): IDBKeyRange => IDBKeyRange.bound([id], [id, []]);

export const isSameStamp = (a: Stamp | undefined, b: Stamp | undefined): boolean =>
  a?.writer === b?.writer && a?.revision === b?.revision;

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
    return heads.sort((a, b) => b.savedAt - a.savedAt);
  }

  async read(id: string): Promise<(Head & Work) | undefined> {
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
      files: files.map(({ name, contents }) => new File([contents], name)),
    };
  }

  /** Writes all of the change, or none and gives `false` if another tab has written first. */
  async write({ head, base, cells }: Change): Promise<boolean> {
    const transaction = (await this.#open()).transaction(["heads", "cells"], "readwrite");
    const [heads, records] = [transaction.objectStore("heads"), transaction.objectStore("cells")];
    const apply = async (): Promise<boolean> => {
      const old = await heads.get(head.id);
      const isOwn = old?.stamp.writer === head.stamp.writer;
      if (!isOwn && !isSameStamp(old?.stamp, base)) return false;
      if (isOwn && old.stamp.revision >= head.stamp.revision) return true;
      const kept = new Set(head.cellIds);
      const gone = old?.cellIds.filter((cellId) => !kept.has(cellId)) ?? [];
      const steps = [
        ...cells.map((cell) => () => records.put(cell, [head.id, cell.id])),
        ...gone.map((cellId) => () => records.delete([head.id, cellId])),
        () => heads.put(head),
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

  /** Apart from `write`, so that a file for which there is no room never costs the text. */
  async writeFile(id: string, file: File): Promise<void> {
    // A copy, since a dropped file can no longer be read once it has changed on the disk.
    const contents = new Blob([await file.arrayBuffer()]);
    await (await this.#open()).put("files", { name: file.name, contents }, [id, file.name]);
  }

  async removeFile(id: string, name: string): Promise<void> {
    await (await this.#open()).delete("files", [id, name]);
  }

  async remove(id: string): Promise<void> {
    const transaction = (await this.#open()).transaction(STORES, "readwrite");
    await Promise.all([
      transaction.objectStore("heads").delete(id),
      transaction.objectStore("cells").delete(partsOf(id)),
      transaction.objectStore("files").delete(partsOf(id)),
      transaction.done,
    ]);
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
