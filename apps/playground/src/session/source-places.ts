// Finds where a line that once ran stands now, after edits, splits and merges.
import type { Cell } from "@halfstep/kernel/notebook";
import type { Script } from "./provenance.ts";
import { findCell } from "./state.ts";
import type { Place } from "./state.ts";

const linesOf = (source: string): string[] => source.split("\n").map((line) => line.trim());

/** The index in `now` of the line that best matches `then[index]` and its neighbours, or -1. */
function findLine(then: readonly string[], index: number, now: readonly string[]): number {
  const agreeing = (at: number, step: number): number => {
    let count = 0;
    const agrees = (offset: number): boolean =>
      then[index + offset] !== undefined && then[index + offset] === now[at + offset];
    while (agrees((count + 1) * step)) count++;
    return count;
  };
  const candidates = [...now.keys()]
    .filter((at) => now[at] === then[index])
    .map((at) => ({ at, score: agreeing(at, -1) + agreeing(at, 1) }));
  const distance = (at: number): number => Math.abs(at - index);
  candidates.sort((a, b) => b.score - a.score || distance(a.at) - distance(b.at));
  return candidates[0]?.at ?? -1;
}

/** For a line that was itself rewritten: its distance from the nearest line that was not. */
function estimateLine(then: readonly string[], index: number, now: readonly string[]): number {
  for (let distance = 1; distance < then.length; distance++) {
    for (const neighbour of [index - distance, index + distance].filter((each) => then[each])) {
      const at = findLine(then, neighbour, now);
      if (at >= 0) return at + index - neighbour;
    }
  }
  return index;
}

function placeAt({ id, source }: Cell, index: number): Place {
  const lines = source.split("\n");
  const above = lines.slice(0, Math.max(0, Math.min(index, lines.length - 1)));
  return { id, mode: "edit", caret: above.reduce((sum, line) => sum + line.length + 1, 0) };
}

/** `line` counts from 1 in `script`, which is one of `scripts`. */
export function findPlace(
  cells: readonly Cell[],
  scripts: readonly Script[],
  script: Script,
  line: number,
): Place | undefined {
  const then = linesOf(script.source);
  const index = line - 1;
  const own = findCell({ cells }, script.id);
  const hadLine = ({ id }: Cell): boolean => {
    const earlier = scripts.findLast((each, at) => each.id === id && at <= scripts.indexOf(script));
    const known = earlier ?? scripts.find((each) => each.id === id);
    return known !== undefined && linesOf(known.source).includes(then[index]);
  };
  const others = cells.filter((cell) => cell !== own && cell.cell_type === "code");
  for (const cell of own ? [own, ...others] : others) {
    const at = findLine(then, index, linesOf(cell.source));
    if (at >= 0 && (cell === own || !hadLine(cell))) return placeAt(cell, at);
  }
  return own && placeAt(own, estimateLine(then, index, linesOf(own.source)));
}
