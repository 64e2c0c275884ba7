import { newCellId } from "@halfstep/kernel/notebook";
import type { Cell } from "@halfstep/kernel/notebook";
import { dequal } from "dequal/lite";
import type { Destination } from "./autosave.ts";
import { versionOf } from "./data-files.ts";
import { clearJournal, writeJournal } from "./journal.ts";
import type { Journal } from "./journal.ts";
import { headOf } from "./library.ts";
import type { Change, Library, SavedWork, Work } from "./library.ts";
import { mergeVersions } from "./merge.ts";
import type { Version } from "./merge.ts";

/** What an entry needs from the open notebook that it saves. */
export interface EntryHost {
  work(): Work;
  /** Shows this tab's work merged with another's. That is no edit. */
  adopt(merged: Version): void;
  onSaved(id: string): void;
  /** Another tab changed the same text, so that version keeps `formerId` and this one moves. */
  onFork(formerId: string): void;
  /** `isDeleted` has changed. */
  onDeletedChange(): void;
  onFileNotSaved(name: string, error: unknown): void;
  onFileRenamed(from: string, to: string): void;
}

/** A change that has left this tab, with the work that it describes. */
interface Sent {
  work: Work;
  change: Change;
}

/** The cells that `others` lacks, or has with other contents. */
function differingCells(cells: readonly Cell[], ...others: (readonly Cell[])[]): Cell[] {
  const indexes = others.map((list) => new Map(list.map((cell) => [cell.id, cell])));
  return cells.filter((cell) => indexes.some((index) => !dequal(index.get(cell.id), cell)));
}

/** One tab's hold on one notebook of the library. */
export class LibraryEntry implements Destination {
  readonly delay = 0;
  id: string;
  /** It has been deleted elsewhere. An edit brings it back, but new outputs do not. */
  isDeleted: boolean;
  readonly #library: Library;
  readonly #host: EntryHost;
  readonly #writer = newCellId();
  #revision = 0;
  /** What the library held when this tab last read or wrote. */
  #base: SavedWork | undefined;
  /** This tab's choice at that time. Each tab has its own, and only a change of it is saved. */
  #allowNetwork: boolean | undefined;
  #edits = 0;
  #savedEdits = 0;
  #writing: Sent | undefined;
  #journaled: Sent | undefined;
  readonly #refusedFiles = new WeakSet<File>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(library: Library, host: EntryHost, saved?: SavedWork) {
    this.#library = library;
    this.#host = host;
    this.id = saved?.id ?? newCellId();
    this.isDeleted = saved?.deletedAt !== undefined;
    this.#base = saved;
    this.#allowNetwork = saved?.allowNetwork;
  }

  noteEdit(): void {
    this.#edits++;
  }

  save(): Promise<void> {
    return this.#inTurn(async () => {
      while (!this.#staysDeleted) {
        const work = this.#host.work();
        const isSaved = (await this.#writeCells(work)) && (await this.#writeFiles(work.files));
        if (isSaved) return this.#host.onSaved(this.id);
        await this.#mergeFromLibrary();
      }
    });
  }

  /** Takes in what other tabs have saved. */
  refresh(): Promise<void> {
    return this.#inTurn(() => this.#mergeFromLibrary());
  }

  rescue(work: Work): boolean {
    if (this.#staysDeleted) return true;
    // Under the stamp of a write that is under way, the journal is ignored if that write gets in.
    const fields = ["cells", "title", "metadata", "allowNetwork"] as const;
    const isUnderWay = fields.every((field) => this.#writing?.work[field] === work[field]);
    const change = isUnderWay ? this.#writing!.change : this.#describe(work);
    if (!writeJournal({ ...change, before: this.#baseOf(change) })) return false;
    this.#journaled = { work, change };
    return this.#unsavedFiles(work.files).length === 0;
  }

  get #staysDeleted(): boolean {
    return this.isDeleted && this.#edits === this.#savedEdits;
  }

  /** A merge must not begin between a write and its confirmation, when the base is unknown. */
  #inTurn(task: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(task);
    this.#queue = done.catch(() => undefined);
    return done;
  }

  #setDeleted(isDeleted: boolean): void {
    if (isDeleted === this.isDeleted) return;
    this.isDeleted = isDeleted;
    this.#host.onDeletedChange();
  }

  async #mergeFromLibrary(): Promise<void> {
    const theirs = await this.#library.read(this.id);
    let base = this.#base;
    this.#base = theirs;
    if (theirs === undefined) return this.#setDeleted(this.isDeleted || base !== undefined);
    // This tab's own journal, replayed by another, is no change of theirs.
    if (theirs.stamp.writer === this.#writer) base = { ...theirs, files: base?.files ?? [] };
    const ours = this.#host.work();
    const nothing = { ...ours, cells: [], files: [] };
    const { merged, hasConflict, renamedFiles } = mergeVersions(base ?? nothing, ours, theirs);
    this.#host.adopt(merged);
    for (const { from, to } of renamedFiles) this.#host.onFileRenamed(from, to);
    this.#setDeleted(!hasConflict && theirs.deletedAt !== undefined);
    if (!hasConflict) return;
    this.id = newCellId();
    this.#base = undefined;
    this.#host.onFork(theirs.id);
  }

  /** Gives `false` if another tab has written first. */
  async #writeCells(work: Work): Promise<boolean> {
    const edits = this.#edits;
    const change = this.#describe(work);
    this.#writing = { work, change };
    const isWritten = await this.#library.write(change).finally(() => (this.#writing = undefined));
    if (!isWritten) return false;
    this.#base = { ...change.head, cells: work.cells, files: this.#base?.files ?? [] };
    this.#allowNetwork = work.allowNetwork;
    this.#savedEdits = edits;
    this.#setDeleted(false);
    if (
      this.#journaled &&
      this.#journaled.change.head.stamp.revision <= change.head.stamp.revision
    ) {
      clearJournal(this.#writer);
      this.#journaled = undefined;
    }
    return true;
  }

  /** Gives `false` if another tab has changed one of them first. */
  async #writeFiles(files: readonly File[]): Promise<boolean> {
    const base = this.#base!;
    for (const stored of base.files) {
      if (files.some(({ name }) => name === stored.name)) continue;
      if (!(await this.#library.removeFile(this.id, stored))) return false;
      base.files = base.files.filter((file) => file !== stored);
    }
    for (const file of this.#unsavedFiles(files)) {
      const replaced = base.files.find(({ name }) => name === file.name);
      try {
        if (!(await this.#library.writeFile(this.id, file, replaced))) return false;
        base.files = [...base.files.filter((each) => each !== replaced), file];
      } catch (error) {
        this.#refusedFiles.add(file);
        this.#host.onFileNotSaved(file.name, error);
      }
    }
    return true;
  }

  #unsavedFiles(files: readonly File[]): File[] {
    const stored = new Set(this.#base?.files.map(versionOf));
    return files.filter((file) => !stored.has(versionOf(file)) && !this.#refusedFiles.has(file));
  }

  #describe(work: Work): Change {
    const base = this.#base;
    const isSameChoice = base !== undefined && work.allowNetwork === this.#allowNetwork;
    const { allowNetwork } = isSameChoice ? base : work;
    const stamp = { writer: this.#writer, revision: ++this.#revision };
    // Besides the base, the library may by now hold any change that has left this tab.
    const sent = [this.#writing, this.#journaled].flatMap((each) => each?.work ?? []);
    return {
      head: headOf({ ...work, allowNetwork }, this.id, stamp),
      base: base?.stamp,
      cells: differingCells(work.cells, base?.cells ?? [], ...sent.map(({ cells }) => cells)),
    };
  }

  #baseOf({ head, cells }: Change): Journal["before"] {
    if (this.#base === undefined) return undefined;
    const { title, metadata, cellIds } = this.#base;
    const isTouched = ({ id }: Cell): boolean =>
      !head.cellIds.includes(id) || cells.some((cell) => cell.id === id);
    return { title, metadata, cellIds, cells: this.#base.cells.filter(isTouched) };
  }
}
