import { newCellId } from "@halfstep/kernel/notebook";
import type { Cell } from "@halfstep/kernel/notebook";
import type { Destination } from "./autosave.ts";
import { clearJournal, writeJournal } from "./journal.ts";
import { isSameStamp, STORAGE_FORMAT } from "./library.ts";
import type { Change, Head, Library, Stamp, Work } from "./library.ts";

export interface EntryEvents {
  onSaved(id: string): void;
  /** Another tab had changed or deleted the notebook, so this tab's version is now a new one. */
  onFork(): void;
  onFileNotSaved(name: string, error: unknown): void;
}

/** Saving a file holds up the saving of text. */
const MAX_FILE_MEGABYTES = 100;

/** One tab's hold on one notebook of the library. */
export class LibraryEntry implements Destination {
  readonly delay = 0;
  id: string;
  readonly #library: Library;
  readonly #events: EntryEvents;
  readonly #writer = newCellId();
  #revision = 0;
  #base: Stamp | undefined;
  /** The cells that the library is known to hold. */
  #stored = new Set<Cell>();
  /** The files that the library holds, or has refused. */
  #filed = new Set<File>();
  #journaled = false;

  constructor(library: Library, events: EntryEvents, saved?: Head & Work) {
    this.#library = library;
    this.#events = events;
    this.id = saved?.id ?? newCellId();
    if (saved !== undefined) this.rebase(saved);
  }

  isBasedOn({ stamp }: Head): boolean {
    return isSameStamp(stamp, this.#base) || stamp.writer === this.#writer;
  }

  rebase({ stamp, cells, files }: Head & Work): void {
    this.#base = stamp;
    this.#stored = new Set(cells);
    this.#filed = new Set(files);
  }

  async save(work: Work): Promise<void> {
    const change = this.#describe(work);
    // Until the write is confirmed, the library may hold either version of these cells.
    this.#stored = new Set(work.cells.filter((cell) => this.#stored.has(cell)));
    if (await this.#library.write(change)) {
      this.#base = change.head.stamp;
      this.#stored = new Set(work.cells);
      if (this.#journaled && change.head.stamp.revision === this.#revision) {
        clearJournal(this.#writer);
      }
      await this.#saveFiles(work.files);
      return this.#events.onSaved(this.id);
    }
    this.id = newCellId();
    this.#base = undefined;
    this.#stored.clear();
    this.#filed.clear();
    this.#events.onFork();
    return this.save(work);
  }

  rescue(work: Work): boolean {
    this.#journaled = writeJournal(this.#describe(work));
    return this.#journaled && work.files.every((file) => this.#filed.has(file));
  }

  async #saveFiles(files: readonly File[]): Promise<void> {
    for (const file of this.#filed) {
      if (files.includes(file)) continue;
      await this.#library.removeFile(this.id, file.name);
      this.#filed.delete(file);
    }
    for (const file of files.filter((each) => !this.#filed.has(each))) {
      try {
        if (file.size > MAX_FILE_MEGABYTES * 1e6) {
          throw new Error(`It is larger than ${MAX_FILE_MEGABYTES} MB.`);
        }
        await this.#library.writeFile(this.id, file);
      } catch (error) {
        this.#events.onFileNotSaved(file.name, error);
      }
      this.#filed.add(file);
    }
  }

  #describe({ cells, files: _files, ...rest }: Work): Change {
    const head = {
      ...rest,
      format: STORAGE_FORMAT,
      id: this.id,
      cellIds: cells.map(({ id }) => id),
      savedAt: Date.now(),
      stamp: { writer: this.#writer, revision: ++this.#revision },
    };
    return { head, base: this.#base, cells: cells.filter((cell) => !this.#stored.has(cell)) };
  }
}
