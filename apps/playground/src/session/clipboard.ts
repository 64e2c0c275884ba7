import { createCell, markStale, parseNotebook, serializeNotebook } from "@halfstep/kernel/notebook";
import type { Cell } from "@halfstep/kernel/notebook";

/** Cells on the system's clipboard: their text for other programs, and a notebook for us. */
export interface Clipping {
  text: string;
  ipynb?: string;
}

export interface SystemClipboard {
  write(clipping: Clipping): void;
  /** `undefined` if the browser refuses. */
  read(): Promise<Clipping | undefined>;
  /** Whether something else may have been copied since `write`. Reading can cost a prompt. */
  mayHaveChanged(): boolean;
}

/** Carries cells from one place to another, in this tab or beyond it. */
export class CellClipboard {
  system: SystemClipboard | undefined;
  #copied: { cells: readonly Cell[]; ipynb: string } | undefined;

  copy(cells: readonly Cell[]): void {
    const ipynb = serializeNotebook({ metadata: {}, cells });
    this.#copied = { cells, ipynb };
    this.system?.write({ text: cells.map(({ source }) => source).join("\n\n"), ipynb });
  }

  /** The cells in a clipping. Any other text becomes one code cell. */
  cellsIn({ text, ipynb }: Clipping): readonly Cell[] {
    if (ipynb !== undefined && ipynb === this.#copied?.ipynb) return this.#copied.cells;
    // Nothing says that outputs from another notebook fit the cells of this one.
    const cells = ipynb === undefined ? undefined : readCells(ipynb)?.map(markStale);
    return cells ?? (text === "" ? [] : [createCell("code", text.replace(/\r\n?/g, "\n"))]);
  }

  /** Calls back at once where it can, so that the keys which follow find the pasted cells. */
  take(paste: (cells: readonly Cell[]) => void): void {
    const own = this.#copied?.cells ?? [];
    if (!this.system?.mayHaveChanged()) return paste(own);
    void this.system.read().then((clipping) => {
      // A cut cell is not lost because some text has been copied since.
      const isOwnBetter = clipping === undefined || (!clipping.ipynb && own.length > 0);
      paste(isOwnBetter ? own : this.cellsIn(clipping));
    });
  }
}

function readCells(ipynb: string): readonly Cell[] | undefined {
  try {
    return parseNotebook(ipynb).cells;
  } catch {
    return undefined;
  }
}

/** Shared by the page's notebooks, so that cells can be carried from one to the next. */
export const clipboard = new CellClipboard();
