// A closing tab cannot wait for IndexedDB, so it leaves its last change in localStorage, which is
// synchronous. The next page to load files it.
import { newCellId } from "@halfstep/kernel/notebook";
import { STORAGE_FORMAT } from "./library.ts";
import type { Change, Head, Library } from "./library.ts";

const PREFIX = "halfstep-unsaved-";

/** Gives `false` if there was no room for it. */
export function writeJournal(change: Change): boolean {
  try {
    localStorage.setItem(PREFIX + change.head.stamp.writer, JSON.stringify(change));
    return true;
  } catch {
    return false;
  }
}

export function clearJournal(writer: string): void {
  localStorage.removeItem(PREFIX + writer);
}

/** Gives the notebooks that it had to save apart. */
export async function replayJournals(library: Library): Promise<Head[]> {
  const recovered = [];
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
    const change = JSON.parse(localStorage.getItem(key) ?? "null") as Change | null;
    if (change?.head.format !== STORAGE_FORMAT) continue;
    if (!(await library.write(change))) {
      // Another tab has changed the notebook since, so this version becomes a second one.
      const others = (await library.read(change.head.id))?.cells ?? [];
      const cells = [...others, ...change.cells].filter(({ id }) =>
        change.head.cellIds.includes(id),
      );
      const head = { ...change.head, id: newCellId(), title: `${change.head.title} (recovered)` };
      await library.write({ head, base: undefined, cells });
      recovered.push(head);
    }
    localStorage.removeItem(key);
  }
  return recovered;
}
