import type { FileSource } from "@halfstep/kernel";
import { newCellId, serializeNotebook, withKernelName } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import { createStore } from "zustand/vanilla";
import type { StoreApi } from "zustand/vanilla";
import { Session } from "../session/session.ts";
import type { SessionOptions } from "../session/session.ts";
import { dismiss, notify } from "../session/state.ts";
import type { Notice } from "../session/state.ts";
import { Autosave } from "../storage/autosave.ts";
import type { Destination, SaveState } from "../storage/autosave.ts";
import { LibraryEntry } from "../storage/library-entry.ts";
import type { EntryHost } from "../storage/library-entry.ts";
import type { Ancestry, Library, SavedWork, Work } from "../storage/library.ts";
import type { DiskFileHost } from "./disk-file.ts";
import { downloadWork, fileNameOf } from "./download.ts";
import { offerFileUndo } from "./file-undo.ts";
import { languageNotice } from "./language-notice.ts";
import {
  DELETED_NOTICE,
  deletedNotice,
  forkNotice,
  renamedFileNotice,
  unsavedFileNotice,
} from "./library-notices.ts";
import { freeTitle, originalOf } from "./originals.ts";
import type { Place } from "./places.ts";
import { asSource } from "./sources.ts";
import type { Source } from "./sources.ts";
import { causeOf } from "./wording.ts";

export interface Surroundings extends Pick<SessionOptions, "startKernel"> {
  library: Library;
  /** The notebook has come to live in the library under this id. */
  onMoved(id: string): void;
  onSaved(id: string): void;
  openSaved(id: string): void;
  saveAs(name: string, contents: BlobPart): void;
}

export interface NotebookStatus {
  title: string;
  /** An "original" is a lesson, link or address that has not been edited. */
  home: "original" | "browser" | "file";
  /** It is "failed" too while the notebook stays deleted. */
  saving: SaveState["is"];
}

/** A running cell can change its outputs at every frame. */
const OUTPUT_DELAY_MS = 1000;
const SAVE_NOTICE = "save";
export const COPY_NOTICE = "copy";

const haveSameItems = <Item>(a: readonly Item[], b: readonly Item[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);

/** A session, and the place where its work is kept. */
export class OpenNotebook {
  /** Tells this opening from any other, even of the same notebook. */
  readonly key = newCellId();
  readonly session: Session;
  readonly status: StoreApi<NotebookStatus>;
  readonly #ancestry: Ancestry;
  readonly #surroundings: Surroundings;
  readonly #unsubscribe: () => void;
  #entry: LibraryEntry | undefined;
  #destination: Destination | undefined;
  #autosave: Autosave | undefined;
  #edits = 0;
  #isAdopting = false;
  #extendFiles = (dropped: FileSource): FileSource => dropped;

  constructor({ work, saved, file, problem }: Source, surroundings: Surroundings) {
    this.#surroundings = surroundings;
    const { lesson, originalUrl, originalHash, allowNetwork } = work;
    this.#ancestry = { lesson, originalUrl, originalHash };
    const startKernel: SessionOptions["startKernel"] = (options) =>
      surroundings.startKernel({ ...options, files: this.#extendFiles(options.files!) });
    // A lesson comes with its outputs, so it looks as if the cells above had run.
    const catchesUp = lesson !== undefined;
    const isPure = catchesUp && saved === undefined;
    const { files } = work;
    this.session = new Session(work, { startKernel, allowNetwork, catchesUp, isPure, files });
    this.session.store.setState({ baseUrl: originalUrl });
    this.status = createStore(() => ({ title: work.title, home: "original", saving: "saved" }));
    if (file !== undefined) this.#saveTo("file", file(this.#diskFileHost()));
    if (saved !== undefined) this.#saveToLibrary(saved);

    this.#unsubscribe = this.session.store.subscribe((state, before) => {
      if (this.#isAdopting) return;
      if (state.edits !== before.edits) this.keep();
      else if (state.allowNetwork !== before.allowNetwork && this.#entry) this.keep();
      else if (state.cells !== before.cells) this.#autosave?.touch(OUTPUT_DELAY_MS);
    });

    this.session.files.subscribe((_files, before) => {
      if (this.#isAdopting) return;
      offerFileUndo(this.session, before);
      if (this.status.getState().home !== "file") this.keep();
    });

    const notice = languageNotice(work);
    if (notice !== undefined) this.notify(notice);
    if (problem !== undefined) this.notify({ id: "data", tone: "problem", text: problem });
  }

  /** Its id in the library, once it has one. */
  get id(): string | undefined {
    return this.#entry?.id;
  }

  get lesson(): string | undefined {
    return this.#ancestry.lesson;
  }

  /** The lesson or `?notebook=` file that it is, or is a copy of. */
  get original(): Place | undefined {
    return originalOf(this.#ancestry);
  }

  get work(): Work {
    const { metadata, cells, allowNetwork } = this.session.state;
    const { title } = this.status.getState();
    const files = this.session.files.getState();
    return { metadata, cells, allowNetwork, title, files, ...this.#ancestry };
  }

  get fileName(): string {
    return fileNameOf(this.work.title);
  }

  notify(notice: Notice): void {
    notify(this.session.store, notice);
  }

  dismiss(noticeId: string): void {
    dismiss(this.session.store, noticeId);
  }

  rename(title: string): void {
    if (title.trim() === "" || title === this.status.getState().title) return;
    this.status.setState({ title });
    this.keep();
  }

  noteOriginalSeen(hash: number): void {
    this.#ancestry.originalHash = hash;
    this.#autosave?.touch();
  }

  /** Saves the notebook. An original becomes a copy in the library. */
  keep(): void {
    if (this.#autosave === undefined) {
      void this.#numberTitle();
      return this.moveToLibrary();
    }
    this.#edits++;
    this.#entry?.noteEdit();
    this.#autosave.touch();
  }

  moveToLibrary(): void {
    this.#saveToLibrary();
    this.keep();
    this.dismiss(COPY_NOTICE);
    this.#surroundings.onMoved(this.id!);
  }

  download(): Promise<void> {
    const { work } = this;
    return downloadWork(
      { ...work, ...this.#forJupyter(work) },
      {
        saveAs: (name, contents) => this.#surroundings.saveAs(name, contents),
        notify: (notice) => this.notify(notice),
      },
    );
  }

  /** Gives whether everything has been saved, with what was typed while it waited. */
  async flush(): Promise<boolean> {
    const edits = this.#edits;
    const isSaved = (await this.#autosave?.flush()) ?? true;
    return isSaved && edits !== this.#edits ? this.flush() : isSaved;
  }

  /** Gives whether the tab may close without asking. */
  rescue(): boolean {
    return this.#autosave?.rescue() ?? true;
  }

  /** Takes in what other tabs have saved. */
  async refresh(): Promise<void> {
    await this.#entry?.refresh();
  }

  close(): void {
    this.#unsubscribe();
    this.#autosave?.cancel();
    this.#destination?.close?.();
    this.session.dispose();
  }

  #forJupyter(work: Work): Notebook {
    return this.session.state.runs.size > 0 ? withKernelName(work) : work;
  }

  /** Keeps a new copy from having the name of an earlier one. */
  async #numberTitle(): Promise<void> {
    const heads = await this.#surroundings.library.list().catch(() => []);
    const others = heads.filter(({ id }) => id !== this.id);
    this.rename(freeTitle(this.work.title, others));
  }

  #adopt(notebook: Notebook, files = this.work.files): void {
    const shown = this.work;
    this.#isAdopting = true;
    if (!haveSameItems(notebook.cells, shown.cells) || notebook.metadata !== shown.metadata) {
      this.session.editing.adopt(notebook);
    }
    if (!haveSameItems(files, shown.files)) this.session.files.setState(files, true);
    this.#isAdopting = false;
  }

  #saveTo(home: NotebookStatus["home"], destination: Destination): void {
    this.#autosave?.cancel();
    this.#destination?.close?.();
    this.#destination = destination;
    this.status.setState({ home });
    const report = (state: SaveState): void => {
      this.status.setState({ saving: this.#entry?.isDeleted ? "failed" : state.is });
      if (state.is === "failed") this.#reportFailure(state.error);
      else if (state.is === "saved") this.dismiss(SAVE_NOTICE);
    };
    this.#autosave = new Autosave(destination, () => this.work, report);
  }

  #saveToLibrary(saved?: SavedWork): void {
    this.#entry = new LibraryEntry(this.#surroundings.library, this.#entryHost(), saved);
    this.#saveTo("browser", this.#entry);
    if (this.#entry.isDeleted) this.#reportDeleted();
  }

  #entryHost(): EntryHost {
    const surroundings = this.#surroundings;
    return {
      work: () => this.work,
      adopt: (merged) => {
        this.#adopt(merged, merged.files);
        this.status.setState({ title: merged.title });
      },
      onSaved: (id) => surroundings.onSaved(id),
      onFork: (formerId) => {
        this.rename(`${this.work.title} (second version)`);
        surroundings.onMoved(this.id!);
        this.notify(forkNotice(this.work.title, () => surroundings.openSaved(formerId)));
      },
      onDeletedChange: () => {
        if (this.#entry!.isDeleted) return this.#reportDeleted();
        this.dismiss(DELETED_NOTICE);
        // Outputs that were made meanwhile have yet to be saved.
        this.#autosave!.touch();
      },
      onFileNotSaved: (name, error) => this.notify(unsavedFileNotice(name, error)),
      onFileRenamed: (from, to) => this.notify(renamedFileNotice(from, to)),
    };
  }

  #diskFileHost(): DiskFileHost {
    return {
      session: this.session,
      serialize: (work) => serializeNotebook(this.#forJupyter(work)),
      touch: () => this.keep(),
      showMissing: (isMissing) => {
        if (this.#autosave!.isSaved)
          this.status.setState({ saving: isMissing ? "failed" : "saved" });
      },
      flush: () => this.flush(),
      adopt: (notebook) => {
        this.session.editing.replace(notebook);
        this.#autosave!.markSaved();
      },
      keepInBrowser: () => void this.#leaveDiskFile(),
      extendFiles: (extend) => (this.#extendFiles = extend),
    };
  }

  /** The file may be a download, whose data the library keeps apart from its metadata. */
  async #leaveDiskFile(): Promise<void> {
    const { work: unpacked } = await asSource(this.work);
    const { cells, files } = this.work;
    const packed = unpacked.files.filter((file) => files.every(({ name }) => name !== file.name));
    this.#adopt({ metadata: unpacked.metadata, cells }, [...packed, ...files]);
    if (this.#entry === undefined) this.moveToLibrary();
  }

  #reportDeleted(): void {
    this.status.setState({ saving: "failed" });
    this.notify(deletedNotice(() => this.keep()));
  }

  #reportFailure(error: unknown): void {
    const retry = { label: "Try again", run: () => void this.flush() };
    const actions = [
      { label: "Download", run: () => void this.download() },
      ...(this.#destination?.remedies?.(error) ?? [retry]),
    ];
    const text = `Your latest changes are not saved. ${causeOf(error)}`;
    this.notify({ id: SAVE_NOTICE, tone: "problem", text, actions });
  }
}
