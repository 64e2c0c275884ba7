// Two tabs that show one notebook both write to it. This joins what they did since a common base.
import type { Cell } from "@halfstep/kernel/notebook";
import { versionOf } from "./data-files.ts";
import type { Work } from "./library.ts";
import { hasTextConflict, mergeCell } from "./merge-cell.ts";
import { isConflict, mergeOrder, mergeRecord, mergeValue } from "./merge-values.ts";

export type Version = Pick<Work, "title" | "metadata" | "cells" | "files">;

export interface Merge {
  /** Where both sides changed one thing, it has ours. What did not change keeps our objects. */
  merged: Version;
  /** Both sides changed one text, so `merged` lacks something that they typed. */
  hasConflict: boolean;
  /** Both sides added a file under one name, so ours has a new name. */
  renamedFiles: { from: string; to: string }[];
}

const byId = (cells: readonly Cell[]): Map<string, Cell> =>
  new Map(cells.map((cell) => [cell.id, cell]));

function mergeCells(...sides: [base: Version, ours: Version, theirs: Version]): {
  cells: Cell[];
  hasConflict: boolean;
} {
  const [base, ours, theirs] = sides.map(({ cells }) => byId(cells));
  const ids = [...new Set([...ours.keys(), ...theirs.keys()])];
  const kept = byId(
    ids.flatMap((id) => mergeCell(base.get(id), ours.get(id), theirs.get(id)) ?? []),
  );
  const order = mergeOrder(
    [...base.keys()],
    [...ours.keys()],
    [...theirs.keys()],
    new Set(kept.keys()),
  );
  const hasConflict = [...ours].some(
    ([id, cell]) => theirs.has(id) && hasTextConflict(base.get(id), cell, theirs.get(id)!),
  );
  return { cells: order.map((id) => kept.get(id)!), hasConflict };
}

/** "data.csv" becomes "data (2).csv", or the first such name that is free. */
function freeFileName(name: string, taken: ReadonlySet<string>): string {
  for (let number = 2; ; number++) {
    const numbered = name.replace(/(\.[^.]*)?$/, ` (${number})$1`);
    if (!taken.has(numbered)) return numbered;
  }
}

function mergeFiles(...sides: [base: Version, ours: Version, theirs: Version]): {
  files: File[];
  renamedFiles: Merge["renamedFiles"];
} {
  const [, ours, theirs] = sides;
  const names = new Set([...ours.files, ...theirs.files].map(({ name }) => name));
  const taken = new Set(names);
  const renamedFiles: Merge["renamedFiles"] = [];
  const files = [...names].flatMap((name) => {
    const found = sides.map((side) => side.files.find((file) => file.name === name));
    const [, ourFile, theirFile] = found;
    const [before, mine, other] = found.map((file) => file && versionOf(file));
    if (!isConflict(before, mine, other)) {
      return (mergeValue(before, mine, other) === mine ? ourFile : theirFile) ?? [];
    }
    if (ourFile === undefined || theirFile === undefined) return (ourFile ?? theirFile)!;
    const to = freeFileName(name, taken);
    taken.add(to);
    renamedFiles.push({ from: name, to });
    return [theirFile, new File([ourFile], to)];
  });
  return { files, renamedFiles };
}

export function mergeVersions(base: Version, ours: Version, theirs: Version): Merge {
  const { cells, hasConflict } = mergeCells(base, ours, theirs);
  const { files, renamedFiles } = mergeFiles(base, ours, theirs);
  const title = mergeValue(base.title, ours.title, theirs.title);
  const metadata = mergeRecord(base.metadata, ours.metadata, theirs.metadata);
  return {
    merged: { title, metadata, cells, files },
    hasConflict: hasConflict || isConflict(base.title, ours.title, theirs.title),
    renamedFiles,
  };
}
