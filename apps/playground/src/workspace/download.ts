import { serializeNotebook } from "@halfstep/kernel/notebook";
import type { Notebook } from "@halfstep/kernel/notebook";
import { withPictures } from "../export/pictures.ts";
import { messageOf } from "../session/state.ts";
import type { Notice } from "../session/state.ts";
import { packDataFiles } from "../storage/data-files.ts";
import type { Work } from "../storage/library.ts";
import { describeInMetadata } from "./notebook-file.ts";
import { quoteNames } from "./wording.ts";

export interface Downloader {
  saveAs(name: string, contents: BlobPart): void;
  notify(notice: Notice): void;
}

/** The file is read as one string. V8's longest has 2^29 characters, and base64 adds a third. */
const MAX_DATA_MEGABYTES = 300;
const NOTICE = "download";

/** The title, as far as a file's name can hold it. */
export const fileNameOf = (title: string): string =>
  title.replace(/[\s\\/:*?"<>|]+/g, " ").trim() || "Untitled";

async function withData(notebook: Notebook, files: readonly File[]): Promise<string> {
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_DATA_MEGABYTES * 1e6) {
    throw new Error(`A notebook can hold ${MAX_DATA_MEGABYTES} MB of data.`);
  }
  return serializeNotebook(await packDataFiles(notebook, files));
}

/** Saves the notebook as one .ipynb file, and says whether its data files are in it. */
export async function downloadWork(work: Work, downloader: Downloader): Promise<void> {
  const { files } = work;
  const notebook = await withPictures(describeInMetadata(work));
  const save = (text: string): void => downloader.saveAs(`${fileNameOf(work.title)}.ipynb`, text);
  const saveWithoutData = (): void => save(serializeNotebook(notebook));
  if (files.length === 0) return saveWithoutData();
  try {
    save(await withData(notebook, files));
    const text = `The download holds the data too: ${quoteNames(files)}.`;
    const actions = [{ label: "Download without the data", run: saveWithoutData }];
    downloader.notify({ id: NOTICE, tone: "info", text, actions });
  } catch (error) {
    saveWithoutData();
    const text = `The download does not hold the data files. ${messageOf(error)} Keep them beside it.`;
    const actions = files.map((file) => ({
      label: `Download ${file.name}`,
      run: () => downloader.saveAs(file.name, file),
    }));
    downloader.notify({ id: NOTICE, tone: "problem", text, actions });
  }
}
