import type { FileSource } from "@halfstep/kernel";
import { FileChangedError, localFile } from "@halfstep/kernel/local-file";
import type { LocalFile } from "@halfstep/kernel/local-file";
import { parseNotebook } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import type { Session } from "../session/session.ts";
import { notify } from "../session/state.ts";
import type { Notice } from "../session/state.ts";
import type { Destination } from "../storage/autosave.ts";
import type { Work } from "../storage/library.ts";

/** What a file on the disk needs from the open notebook that saves to it. */
export interface DiskFileHost {
  session: Session;
  serialize(work: Work): string;
  /** Whether the file holds every change made here. */
  isSaved(): boolean;
  /** Saves now, and gives whether that worked. */
  flush(): Promise<boolean>;
  /** Shows this version in place of the present one, and counts it as saved. */
  adopt(notebook: Notebook): void;
  /** Leaves the file, and saves to this browser's library from now on. */
  keepInBrowser(): void;
  /** Changes which files cells can read. It applies to kernels that start afterwards. */
  extendFiles(extend: (dropped: FileSource) => FileSource): void;
}

/** Reads the file that the `halfstep` command serves to the page at `address`. */
export async function readDiskFile(
  address: string,
): Promise<{ name: string; notebook: Notebook; file: LocalFile }> {
  const file = localFile(address)!;
  const { name, contents } = await file.read();
  return { name, notebook: parseNotebook(contents), file };
}

/** Saves an open notebook back to the file that the `halfstep` command opened. */
export class DiskFile implements Destination {
  readonly delay = 300;
  readonly #file: LocalFile;
  readonly #host: DiskFileHost;
  readonly #unsubscribe: () => void;
  #overwrite = false;

  constructor(file: LocalFile, host: DiskFileHost) {
    this.#file = file;
    this.#host = host;
    this.#unsubscribe = host.session.files.subscribe((files) => {
      if (files.length === 0) return;
      const text =
        "Dropped data is not saved with the notebook. It is no part of the file. Cells can read it until you leave.";
      notify(host.session.store, { id: "unsaved data", tone: "info", text });
    });
  }

  save(work: Work): Promise<void> {
    const overwrite = this.#overwrite;
    this.#overwrite = false;
    return this.#file.save(this.#host.serialize(work), { overwrite });
  }

  rescue(): boolean {
    return false;
  }

  remedies(error: unknown): Notice["actions"] {
    const isChanged = error instanceof FileChangedError;
    const retry = (): void => {
      this.#overwrite = isChanged;
      void this.#host.flush();
    };
    return [
      { label: isChanged ? "Overwrite the file" : "Try again", run: retry },
      { label: "Keep in this browser", run: () => this.#host.keepInBrowser() },
    ];
  }

  close(): void {
    this.#unsubscribe();
  }
}
