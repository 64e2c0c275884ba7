// A closing tab cannot wait for IndexedDB, so it leaves its last change in localStorage, which is
// synchronous. The next page to load writes it to the library.
import type { Cell } from "@halfstep/kernel/notebook";
import { headOf, newStamp, STORAGE_FORMAT } from "./library.ts";
import type { Change, Head, Library, SavedWork, Work } from "./library.ts";
import { mergeVersions } from "./merge.ts";

const PREFIX = "halfstep-unsaved-";

export interface Journal extends Change {
  /** The base, with only the cells that the change rewrote or removed. A merge needs it. */
  before?: Pick<Head, "title" | "metadata" | "cellIds"> & { cells: readonly Cell[] };
}

export interface Replayed extends Pick<Head, "id" | "title"> {
  /** It could not be merged with what another tab wrote, so it is a second notebook. */
  isApart: boolean;
}

function store(journal: Journal): boolean {
  try {
    localStorage.setItem(PREFIX + journal.head.stamp.writer, JSON.stringify(journal));
    return true;
  } catch {
    return false;
  }
}

/** Gives `false` if there was no room for it. */
export function writeJournal(journal: Journal): boolean {
  return store(journal) || store({ ...journal, before: undefined });
}

export function clearJournal(writer: string): void {
  localStorage.removeItem(PREFIX + writer);
}

/** The cells with these ids. Those that the journal does not hold come from the library. */
function cellsOf(ids: string[], held: readonly Cell[], saved: SavedWork | undefined): Cell[] {
  const byId = new Map([...(saved?.cells ?? []), ...held].map((cell) => [cell.id, cell]));
  return ids.flatMap((id) => byId.get(id) ?? []);
}

async function saveApart(library: Library, work: Work, { stamp }: Head): Promise<Replayed> {
  // Tabs that start together may both get here, and this id makes them write one notebook.
  const id = `${stamp.writer}-${stamp.revision}`;
  const title = `${work.title} (recovered)`;
  await library.add({ ...work, title }, id, stamp);
  return { id, title, isApart: true };
}

async function replay(library: Library, journal: Journal): Promise<Replayed> {
  const { head, before } = journal;
  let change: Change = journal;
  while (!(await library.write(change))) {
    const theirs = await library.read(head.id);
    const files = theirs?.files ?? [];
    const ours = { ...head, files, cells: cellsOf(head.cellIds, journal.cells, theirs) };
    if (before === undefined || theirs === undefined) return saveApart(library, ours, head);
    const base = { ...before, files, cells: cellsOf(before.cellIds, before.cells, theirs) };
    const { merged, hasConflict } = mergeVersions(base, ours, theirs);
    if (hasConflict) return saveApart(library, { ...ours, ...merged }, head);
    const mergedHead = headOf({ ...theirs, ...merged }, head.id, newStamp());
    change = { head: mergedHead, base: theirs.stamp, cells: merged.cells };
  }
  return { id: head.id, title: change.head.title, isApart: false };
}

export async function replayJournals(library: Library): Promise<Replayed[]> {
  const replayed = [];
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
    try {
      const journal = JSON.parse(localStorage.getItem(key) ?? "null") as Journal | null;
      if (journal?.head.format !== STORAGE_FORMAT) continue;
      replayed.push(await replay(library, journal));
      localStorage.removeItem(key);
    } catch {
      // It stays for the next visit, and does not hold up the others.
    }
  }
  return replayed;
}
