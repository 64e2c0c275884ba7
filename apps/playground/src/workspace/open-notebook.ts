import type { FileSource } from "@halfstep/kernel";
import { newCellId, serializeNotebook, withKernelName } from "@halfstep/kernel/notebook";
import { createStore } from "zustand/vanilla";
import type { StoreApi } from "zustand/vanilla";
import { Session } from "../session/session.ts";
import type { SessionOptions } from "../session/session.ts";
import { dismiss, messageOf, notify } from "../session/state.ts";
import type { Notice } from "../session/state.ts";
import { Autosave } from "../storage/autosave.ts";
import type { Destination, SaveState } from "../storage/autosave.ts";
import { LibraryEntry } from "../storage/library-entry.ts";
import type { EntryEvents } from "../storage/library-entry.ts";
import type { Library, Work } from "../storage/library.ts";
import { DiskFile } from "./disk-file.ts";
import type { DiskFileHost } from "./disk-file.ts";
import type { Source } from "./sources.ts";
import { languageNotice } from "./language-notice.ts";

export interface Surroundings extends Pick<SessionOptions, "startKernel"> {
  library: Library;
  /** The notebook has come to live in the library under this id. */
  onMoved(id: string): void;
  onSaved(id: string): void;
  saveAs(name: string, contents: BlobPart): void;
}

export interface NotebookStatus {
  title: string;
  /** An "original" is a lesson, link or address that has not been edited. */
  home: "original" | "browser" | "file";
  saving: SaveState["is"];
}

/** A running cell can change its outputs at every frame. */
const OUTPUT_DELAY_MS = 1000;
const SAVE_NOTICE = "save";

function causeOf(error: unknown): string {
  const isFull = error instanceof Error && error.name === "QuotaExceededError";
  return isFull ? "This browser's storage is full." : messageOf(error);
}

/** A session, and the place where its work is kept. */
export class OpenNotebook {
  /** Tells this opening from any other, even of the same notebook. */
  readonly key = newCellId();
  readonly session: Session;
  readonly status: StoreApi<NotebookStatus>;
  readonly lesson: string | undefined;
  readonly #surroundings: Surroundings;
  readonly #unsubscribe: () => void;
  #entry: LibraryEntry | undefined;
  #autosave: Autosave | undefined;
  #adopting = false;
  #destination: Destination | undefined;
  #extendFiles = (dropped: FileSource): FileSource => dropped;

  constructor({ work, saved, file }: Source, surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.lesson = work.lesson;
    const startKernel: SessionOptions["startKernel"] = (options) =>
      surroundings.startKernel({ ...options, files: this.#extendFiles(options.files!) });
    // A lesson comes with its outputs, so it looks as if the cells above had run.
    const catchesUp = work.lesson !== undefined;
    this.session = new Session(work, { startKernel, allowNetwork: work.allowNetwork, catchesUp });
    this.session.addFiles(work.files);
    this.status = createStore(() => ({ title: work.title, home: "original", saving: "saved" }));
    if (file !== undefined) this.#saveTo("file", new DiskFile(file, this.#diskFileHost()));
    if (saved !== undefined) this.#saveTo("browser", this.#createEntry(saved));

    this.#unsubscribe = this.session.store.subscribe((state, before) => {
      if (this.#adopting) return;
      if (state.edits !== before.edits) this.keep();
      else if (state.allowNetwork !== before.allowNetwork && this.#entry) this.keep();
      else if (state.cells !== before.cells) this.#autosave?.touch(OUTPUT_DELAY_MS);
    });

    this.session.files.subscribe(() => {
      if (!this.#adopting && this.status.getState().home !== "file") this.keep();
    });

    const notice = languageNotice(work);
    if (notice !== undefined) this.notify(notice);
  }

  /** Its id in the library, once it has one. */
  get id(): string | undefined {
    return this.#entry?.id;
  }

  get work(): Work {
    const { metadata, cells, allowNetwork } = this.session.state;
    const { title } = this.status.getState();
    const files = this.session.files.getState();
    return { metadata, cells, allowNetwork, title, files, lesson: this.lesson };
  }

  notify(notice: Notice): void {
    notify(this.session.store, notice);
  }

  rename(title: string): void {
    if (title.trim() === "" || title === this.status.getState().title) return;
    this.status.setState({ title });
    this.keep();
  }

  /** Saves the notebook. An original becomes a copy in the library. */
  keep(): void {
    if (this.#autosave === undefined) this.#moveToLibrary();
    else this.#autosave.touch();
  }

  /** The title, as far as a file's name can hold it. */
  get fileName(): string {
    return this.work.title.replace(/[\\/:*?"<>|]+/g, " ").trim() || "Untitled";
  }

  download(): void {
    this.#surroundings.saveAs(`${this.fileName}.ipynb`, this.#serialize(this.work));
  }

  /** Gives whether everything has been saved, with what was typed while it waited. */
  async flush(): Promise<boolean> {
    const { edits } = this.session.state;
    const isSaved = (await this.#autosave?.flush()) ?? true;
    return isSaved && edits !== this.session.state.edits ? this.flush() : isSaved;
  }

  /** Gives whether the tab may close without asking. */
  rescue(): boolean {
    return this.#autosave?.rescue() ?? true;
  }

  /** Shows what another tab has saved, unless that would hide changes made here. */
  async refresh(): Promise<void> {
    const entry = this.#entry;
    const saved = entry && (await this.#surroundings.library.read(entry.id));
    if (!entry || !saved || saved.id !== entry.id) return;
    if (entry.isBasedOn(saved) || !this.#autosave?.isSaved) return;
    entry.rebase(saved);
    this.#adopting = true;
    this.session.editing.adopt(saved);
    this.session.files.setState(saved.files, true);
    this.#adopting = false;
    this.status.setState({ title: saved.title });
  }

  close(): void {
    this.#unsubscribe();
    this.#autosave?.cancel();
    this.#destination?.close?.();
    this.session.dispose();
  }

  #serialize(work: Work): string {
    return serializeNotebook(this.session.state.runs.size > 0 ? withKernelName(work) : work);
  }

  #saveTo(home: NotebookStatus["home"], destination: Destination): Autosave {
    this.#autosave?.cancel();
    this.#destination?.close?.();
    this.#destination = destination;
    this.status.setState({ home });
    const report = (state: SaveState): void => {
      this.status.setState({ saving: state.is });
      if (state.is === "failed") this.#reportFailure(state.error);
      else if (state.is === "saved") dismiss(this.session.store, SAVE_NOTICE);
    };
    return (this.#autosave = new Autosave(destination, () => this.work, report));
  }

  #moveToLibrary(): void {
    const entry = this.#createEntry();
    this.#saveTo("browser", entry).touch();
    dismiss(this.session.store, "copy");
    this.#surroundings.onMoved(entry.id);
  }

  #createEntry(saved?: Source["saved"]): LibraryEntry {
    const surroundings = this.#surroundings;
    const onFork = (): void => {
      this.rename(`${this.work.title} (second version)`);
      surroundings.onMoved(this.id!);
      const text = `Another tab changed or deleted this notebook, so your version is saved apart as "${this.work.title}".`;
      this.notify({ id: "fork", tone: "problem", text });
    };
    const events: EntryEvents = {
      onFork,
      onSaved: (id) => surroundings.onSaved(id),
      onFileNotSaved: (name, error) => this.#reportUnsavedFile(`"${name}"`, causeOf(error)),
    };
    return (this.#entry = new LibraryEntry(surroundings.library, events, saved));
  }

  #diskFileHost(): DiskFileHost {
    return {
      session: this.session,
      serialize: (work) => this.#serialize(work),
      isSaved: () => this.#autosave!.isSaved,
      flush: () => this.flush(),
      adopt: (notebook) => {
        this.#adopting = true;
        this.session.editing.adopt(notebook);
        this.#adopting = false;
        this.#autosave!.markSaved();
      },
      keepInBrowser: () => this.#moveToLibrary(),
      extendFiles: (extend) => (this.#extendFiles = extend),
    };
  }

  #reportUnsavedFile(subject: string, cause: string): void {
    const text = `${subject} is not saved with the notebook. ${cause} Cells can read it until you leave.`;
    this.notify({ id: `unsaved ${subject}`, tone: "info", text });
  }

  #reportFailure(error: unknown): void {
    const retry = { label: "Try again", run: () => void this.flush() };
    const actions = [
      { label: "Download", run: () => this.download() },
      ...(this.#destination?.remedies?.(error) ?? [retry]),
    ];
    const text = `Your latest changes are not saved. ${causeOf(error)}`;
    this.notify({ id: SAVE_NOTICE, tone: "problem", text, actions });
  }
}
