import type { FileSource } from "@halfstep/kernel";
import { CommandGoneError, FileChangedError, localFile } from "@halfstep/kernel/local-file";
import type { FileVersion, LocalFile } from "@halfstep/kernel/local-file";
import type { Notebook } from "@halfstep/kernel/notebook";
import { withPictures } from "../export/pictures.ts";
import type { Session } from "../session/session.ts";
import { dismiss, messageOf, notify } from "../session/state.ts";
import type { Notice } from "../session/state.ts";
import type { Destination } from "../storage/autosave.ts";
import type { Work } from "../storage/library.ts";
import { DiskFolder } from "./disk-folder.ts";
import { EarlierResults, recognizeResults } from "./disk-results.ts";

const CHECK_MS = 1000;
const CHANGE_NOTICE = "disk";

type Actions = NonNullable<Notice["actions"]>;

/** What a file on the disk needs from the open notebook that saves to it. */
export interface DiskFileHost {
  session: Session;
  serialize(work: Work): string;
  /** Counts the notebook as changed, so that it is saved. */
  touch(): void;
  /** Keeps the page from saying "Saved" while there is no file. */
  showMissing(isMissing: boolean): void;
  /** Saves now, and gives whether that worked. */
  flush(): Promise<boolean>;
  /** Shows this version as a step that can be undone, and counts it as saved. */
  adopt(notebook: Notebook): void;
  /** Leaves the file, and saves to this browser's library from now on. */
  keepInBrowser(): void;
  /** Changes which files cells can read. It applies to kernels that start afterwards. */
  extendFiles(extend: (dropped: FileSource) => FileSource): void;
}

/** Ties the file to the notebook that has been opened from it. */
export type DiskFileOpener = (host: DiskFileHost) => Destination;

/** Reads the file that the `halfstep` command serves to the page at `address`. */
export async function readDiskFile(
  address: string,
): Promise<{ name: string; notebook: Notebook; file: DiskFileOpener }> {
  const file = localFile(address)!;
  return { ...(await file.read()), file: (host) => new DiskFile(file, host) };
}

/** Saves an open notebook back to the file that the `halfstep` command opened, and watches it. */
class DiskFile implements Destination {
  readonly delay = 300;
  readonly #file: LocalFile;
  readonly #host: DiskFileHost;
  readonly #results: EarlierResults;
  readonly #folder: DiskFolder;
  readonly #unsubscribe: () => void;
  #overwrite = false;
  /** The other program's version that the reader has been told of. */
  #foreignVersion: FileVersion | undefined;
  /** Why the last save failed. */
  #failure: unknown;
  #isCommandGone = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(file: LocalFile, host: DiskFileHost) {
    this.#file = file;
    this.#host = host;
    this.#results = new EarlierResults(host.session.store);
    this.#folder = new DiskFolder(file, host.session, this.#results);
    host.extendFiles((dropped) => this.#folder.behind(dropped));
    this.#unsubscribe = host.session.files.subscribe((files) => {
      if (files.length === 0) return;
      const text =
        "Dropped files are not saved with this notebook, so cells can read them only until you " +
        "leave. To keep one, put it in the notebook's folder.";
      notify(host.session.store, { id: "unsaved data", tone: "info", text });
    });
    this.#checkSoon();
  }

  async save(work: Work): Promise<void> {
    const overwrite = this.#overwrite;
    this.#overwrite = false;
    const cells = work.cells.map((cell) => this.#results.restore(cell));
    try {
      const text = withPictures({ ...work, cells }).then((drawn) => this.#host.serialize(drawn));
      await this.#file.save(text, { overwrite });
      this.#noteAgreement();
    } catch (error) {
      this.#failure = error;
      // The notice of the failed save takes over, with the same buttons.
      if (error instanceof FileChangedError) dismiss(this.#host.session.store, CHANGE_NOTICE);
      throw error;
    }
  }

  rescue(): boolean {
    return false;
  }

  remedies(error: unknown): Actions {
    const retry = { label: "Try again", run: () => void this.#host.flush() };
    return [
      ...(error instanceof FileChangedError ? this.#conflictActions() : [retry]),
      { label: "Keep in this browser", run: () => this.#host.keepInBrowser() },
    ];
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#unsubscribe();
    this.#results.close();
    this.#folder.close();
    dismiss(this.#host.session.store, CHANGE_NOTICE);
  }

  /** Polls, since a watcher misses changes on network drives and dies with the command. */
  #checkSoon(): void {
    const check = async (): Promise<void> => {
      await this.#check().catch(() => (this.#isCommandGone = true));
      if (this.#timer !== undefined) this.#checkSoon();
    };
    this.#timer = setTimeout(() => void check(), CHECK_MS);
  }

  async #check(): Promise<void> {
    const version = await this.#file.foreignVersion();
    if (this.#timer === undefined) return;
    if (this.#isCommandGone) this.#folder.reconnect();
    this.#isCommandGone = false;
    const isInConflict = this.#failure instanceof FileChangedError;
    if (this.#failure instanceof CommandGoneError || (isInConflict && version === undefined)) {
      await this.#host.flush();
    } else if (version !== this.#foreignVersion && !isInConflict) {
      this.#foreignVersion = version;
      this.#showChange(version);
    }
    await this.#folder.checkForChanges();
  }

  #showChange(version: FileVersion | undefined): void {
    this.#host.showMissing(version === null);
    if (version === undefined) {
      dismiss(this.#host.session.store, CHANGE_NOTICE);
    } else if (version === null) {
      const actions = [{ label: "Save it again", run: () => this.#saveOver() }];
      this.#report("The notebook's file has been deleted or moved.", actions);
    } else {
      const text = "The notebook's file has been changed by another program or tab.";
      this.#report(text, this.#conflictActions());
    }
  }

  #conflictActions(): Actions {
    return [
      { label: "Load from disk", run: () => void this.#load() },
      { label: "Overwrite the file", run: () => this.#saveOver() },
    ];
  }

  #saveOver(): void {
    this.#overwrite = true;
    this.#host.touch();
    void this.#host.flush();
  }

  async #load(): Promise<void> {
    try {
      const { notebook } = await this.#file.read();
      this.#results.forget();
      recognizeResults(notebook, this.#host.session.state);
      this.#host.adopt(notebook);
      this.#noteAgreement();
    } catch (error) {
      const actions = this.#failure instanceof FileChangedError ? [] : this.#conflictActions();
      this.#report(`The file could not be loaded. ${messageOf(error)}`, actions);
    }
  }

  /** The file and the page hold the same version again. */
  #noteAgreement(): void {
    this.#failure = this.#foreignVersion = undefined;
    dismiss(this.#host.session.store, CHANGE_NOTICE);
  }

  #report(text: string, actions: Actions): void {
    notify(this.#host.session.store, { id: CHANGE_NOTICE, tone: "problem", text, actions });
  }
}
