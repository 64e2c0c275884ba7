import { createCell, isMarkedStale, markStale } from "@halfstep/kernel/notebook";
import type { Cell } from "@halfstep/kernel/notebook";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeVersions } from "./merge.ts";
import type { Version } from "./merge.ts";

const options = { seed: Number(process.env.HALFSTEP_SEED ?? 1), numRuns: 1500 };

const cellOf = (id: string): Cell => ({ ...createCell("code", id), id });
const versionOf = (...cells: Cell[]): Version => ({
  title: "base",
  metadata: {},
  cells,
  files: [],
});
const idsOf = ({ cells }: Version) => cells.map(({ id }) => id);
const find = ({ cells }: Version, id: string): any => cells.find((cell) => cell.id === id);

/** The output names the text that made it. */
const ran = (cell: Cell, count = 1): any => ({
  ...cell,
  execution_count: count,
  outputs: [{ output_type: "stream", name: "stdout", text: cell.source }],
  metadata: { ...cell.metadata, halfstep: { controls: { count } } },
});
const typed = (cell: Cell, source: string) => markStale({ ...cell, source });

const base = versionOf(ran(cellOf("a")), cellOf("b"), ran(cellOf("c")), cellOf("d"), cellOf("e"));

const kinds = ["type", "run", "insert", "delete", "move", "tag", "metadata", "rename"] as const;
const steps = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.nat(9), fc.nat(9)), { maxLength: 5 });

function apply(script: [string, number, number][], side: 1 | 2): Version {
  const version = structuredClone(base) as any;
  for (const [step, [kind, first, second]] of script.entries()) {
    const { cells } = version;
    const index = first % cells.length;
    const cell = cells[index];
    const word = `${side}-${step}`;
    if (kind === "insert" || cell === undefined) cells.splice(index, 0, cellOf(word));
    else if (kind === "type") cells[index] = typed(cell, word);
    else if (kind === "run") cells[index] = ran(cell, side * 10 + step);
    else if (kind === "delete") cells.splice(index, 1);
    else if (kind === "move") cells.splice(second % cells.length, 0, ...cells.splice(index, 1));
    else if (kind === "tag") cell.metadata[`tag ${side}`] = word;
    else if (kind === "metadata") version.metadata[`key ${side}`] = word;
    else version.title = word;
  }
  return version;
}

function forAllEdits(check: (ours: Version, theirs: Version) => void) {
  const property = fc.property(steps, steps, (a, b) => check(apply(a, 1), apply(b, 2)));
  fc.assert(property, options);
}

test("a change merged with none, or with itself, is that change", () => {
  forAllEdits((version) => {
    const clean = { merged: version, hasConflict: false, renamedFiles: [] };
    expect(mergeVersions(base, version, base)).toEqual(clean);
    expect(mergeVersions(base, base, version)).toEqual(clean);
    expect(mergeVersions(base, version, structuredClone(version))).toEqual(clean);
  });
});

test("nothing typed is lost, and only two texts for one place conflict", () => {
  forAllEdits((ours, theirs) => {
    const { merged, hasConflict } = mergeVersions(base, ours, theirs);
    const [mine, others] = [ours, theirs].map((side) => {
      const written = side.cells.filter(({ id, source }) => source !== find(base, id)?.source);
      const texts = new Map(written.map(({ id, source }) => [id, source]));
      return side.title === base.title ? texts : texts.set("title", side.title);
    });
    expect(hasConflict).toBe([...mine.keys()].some((id) => others.has(id)));
    for (const [id, text] of new Map([...others, ...mine])) {
      expect(id === "title" ? merged.title : find(merged, id).source).toBe(text);
    }
    const untouched = idsOf(base).filter((id) => find(ours, id) && find(theirs, id));
    const expected = new Set([...untouched, ...mine.keys(), ...others.keys()]);
    expected.delete("title");
    expect(idsOf(merged).sort()).toEqual([...expected].sort());
    expect(merged.metadata).toEqual({ ...ours.metadata, ...theirs.metadata });
  });
});

test("new outputs stay with their controls, and are stale exactly under other text", () => {
  forAllEdits((ours, theirs) => {
    for (const cell of mergeVersions(base, ours, theirs).merged.cells as any[]) {
      const sides = [find(ours, cell.id), find(theirs, cell.id)].filter(Boolean);
      for (const tag of ["tag 1", "tag 2"]) {
        expect(cell.metadata[tag]).toBe(sides.find((side) => side.metadata[tag])?.metadata[tag]);
      }
      const runs = sides.map((side) => side.execution_count).filter((count) => count > 1);
      if (runs.length > 0) expect(runs).toContain(cell.execution_count);
      if (cell.outputs.length === 0) continue;
      expect(cell.metadata.halfstep.controls).toEqual({ count: cell.execution_count });
      expect(isMarkedStale(cell)).toBe(cell.outputs[0].text !== cell.source);
    }
  });
});

test("two cells keep the order that one side gave them, if the other moved none", () => {
  forAllEdits((ours, theirs) => {
    const order = idsOf(mergeVersions(base, ours, theirs).merged);
    const within = (ids: string[], others: string[]) => ids.filter((id) => others.includes(id));
    for (const [side, other] of [
      [ours, theirs],
      [theirs, ours],
    ].map((pair) => pair.map(idsOf))) {
      if (String(within(other, idsOf(base))) !== String(within(idsOf(base), other))) continue;
      const shared = within(side, other);
      expect(within(order, shared)).toEqual(shared);
    }
  });
});

test.each([
  ["moves on both sides", "bacde", "abced", "baced"],
  ["insertions on both sides", "abXYcde", "abcZde", "abXYcZde"],
  ["insertions at one place", "abcdeXY", "abcdeZW", "abcdeXYZW"],
  ["an insertion after a cell that the other side deleted", "abXcde", "acde", "aXcde"],
  ["an insertion after a cell that the other side moved", "aXbcde", "bcdea", "bcdeaX"],
])("%s", (_, ours, theirs, expected) => {
  const lettered = (ids: string) => versionOf(...ids.split("").map(cellOf));
  const { merged } = mergeVersions(lettered("abcde"), lettered(ours), lettered(theirs));
  expect(idsOf(merged).join("")).toBe(expected);
});

function mergeOne(before: Cell, ours: Cell, theirs: Cell) {
  const { merged, hasConflict } = mergeVersions(
    ...([before, ours, theirs].map((cell) => versionOf(cell)) as [Version, Version, Version]),
  );
  return { cell: merged.cells[0], hasConflict };
}

test("a control that one tab moves makes the other's new outputs stale", () => {
  const before = ran(cellOf("a"));
  const moved = { ...before, metadata: { halfstep: { controls: { count: 7 } } } };
  const { cell } = mergeOne(before, { ...before, execution_count: 2 }, moved);
  expect(cell).toMatchObject({ execution_count: 2, metadata: moved.metadata });
  expect(isMarkedStale(cell)).toBe(true);
});

test("a figure's state is kept, but gives way to a new run", () => {
  const showing = (text: string, metadata = {}): any => ({
    ...cellOf("a"),
    execution_count: 1,
    outputs: [{ output_type: "display_data", data: { "text/plain": text }, metadata }],
  });
  const before = showing("old");
  const scrubbed = showing("old", { step: 3 });
  expect(mergeOne(before, scrubbed, showing("new")).cell).toEqual(showing("new"));
  expect(mergeOne(before, before, scrubbed).cell).toEqual(scrubbed);
});

test("a change of type and new text merge, and pictures do unless they share a name", () => {
  const before = ran(cellOf("a"));
  const text = (attachments = {}) => ({ ...createCell("markdown", "a"), id: "a", attachments });
  expect(mergeOne(before, typed(before, "new"), text()).cell).toMatchObject({
    cell_type: "markdown",
    source: "new",
  });
  const one = { "1.png": { "image/png": "AA==" } };
  const two = { "2.png": { "image/png": "AQ==" } };
  expect(mergeOne(text(), text(one), text(two))).toEqual({
    cell: text({ ...one, ...two }),
    hasConflict: false,
  });
  expect(mergeOne(text(), text(one), text({ "1.png": two["2.png"] })).hasConflict).toBe(true);
});
