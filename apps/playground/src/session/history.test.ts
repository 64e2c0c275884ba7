import { createCell, isMarkedStale } from "@halfstep/kernel/notebook";
import fc from "fast-check";
import { expect, test } from "vitest";
import { press, ran, rerun, sessionOf, shown, sourcesOf } from "../../test/sessions.ts";
import { applyChange, findChange } from "./text-change.ts";

const seed = Number(process.env.HALFSTEP_SEED ?? 5);

/** Opens the selected cell's editor, and types at its end, a key at a time. */
function type(session, text: string) {
  const { selectedId: id } = session.state;
  session.editing.select(id, "edit");
  for (const key of text) {
    const { source } = session.state.cells.find((cell) => cell.id === id);
    session.editing.setSource(id, source + key);
  }
}

const leave = (session) => session.editing.select(session.state.selectedId);

/** As another tab would: a fresh copy of the notebook, with a change. */
function elsewhere(session, change) {
  const cells = structuredClone(session.state.cells);
  session.editing.adopt({ metadata: session.state.metadata, cells: change(cells) ?? cells });
}

test.each([
  ["a merge", (editing) => editing.merge(), ["a\n\nb"]],
  ["a split", (editing) => editing.split(0), ["", "a", "b"]],
  ["a deletion", (editing) => editing.remove(), ["b"]],
  ["a change of type", (editing) => editing.setType("markdown"), ["a", "b"]],
])("typing after %s is undone first, and both can be done again", (_, change, changed) => {
  const session = sessionOf("a", "b");
  const before = session.state.cells;
  change(session.editing);
  type(session, " and some words");
  leave(session);
  const after = session.state.cells;
  press(session, "Z");
  expect(sourcesOf(session)).toEqual(changed);
  press(session, "Z");
  expect(session.state.cells).toEqual(before);
  press(session, "Shift+Z Shift+Z");
  expect(session.state.cells).toEqual(after);
});

test("a heading is one step", () => {
  const session = sessionOf("const lr = 0.1");
  const before = session.state.cells;
  press(session, "2 Z");
  expect(session.state.cells).toEqual(before);
});

test("in an editor, undo takes a word at a time and puts the caret there", () => {
  const session = sessionOf("");
  type(session, "one two three");
  session.editing.undo("word");
  expect(sourcesOf(session)).toEqual(["one two"]);
  expect(session.state).toMatchObject({ mode: "edit", focusRequest: { caret: 7 } });
  session.editing.undo("word");
  session.editing.redo("word");
  expect(sourcesOf(session)).toEqual(["one two"]);
});

test("a command that changes nothing is no step and no edit", () => {
  const session = sessionOf("a");
  press(session, "B");
  const { edits } = session.state;
  session.editing.clearOutputs();
  press(session, "Y");
  expect(session.state.edits).toBe(edits);
  press(session, "Z");
  expect(sourcesOf(session)).toEqual(["a"]);
});

test("after clearing, editing and running, undo never passes an output off as current", async () => {
  const session = await ran("1");
  const state = () => [
    ...sourcesOf(session),
    ...shown(session.state),
    isMarkedStale(session.state.cells[0]),
  ];
  session.editing.clearOutputs();
  await rerun(session, 0, "2");
  press(session, "Z");
  expect(state()).toEqual(["1", "2", true]);
  press(session, "Z");
  expect(state()).toEqual(["1", "1", false]);
  press(session, "Shift+Z Shift+Z");
  await expect.poll(state).toEqual(["2", "2", false]);
});

test("undoing a clear keeps a result that has been made since", async () => {
  const session = await ran("globalThis.n = (globalThis.n ?? 0) + 1", "'kept'");
  session.editing.clearOutputs();
  await rerun(session, 0);
  press(session, "Z");
  expect(shown(session.state)).toEqual(["2", "'kept'"]);
});

test("another tab's run, typing and new cells outlast an undo here", () => {
  const session = sessionOf("a", "b", "c");
  press(session, "D D");
  type(session, " mine");
  elsewhere(session, (cells) => {
    cells[0].source = `theirs ${cells[0].source}`;
    cells[1].execution_count = 7;
    cells.push(createCell("code", "d"));
  });
  press(session, "Z Z");
  expect(sourcesOf(session)).toEqual(["a", "theirs b", "c", "d"]);
  expect(session.state.cells[2].execution_count).toBe(7);
});

test("undo does not remove a cell in which another tab has written", () => {
  const session = sessionOf("a");
  press(session, "B");
  elsewhere(session, (cells) => void (cells[1].source = "theirs"));
  press(session, "Z");
  expect(sourcesOf(session)).toEqual(["a", "theirs"]);
});

test("another version of the notebook can be undone", () => {
  const session = sessionOf("a", "b");
  const { metadata, cells } = session.state;
  session.editing.replace({ metadata: { other: true }, cells: [createCell("markdown", "c")] });
  expect(sourcesOf(session)).toEqual(["c"]);
  press(session, "Z");
  expect(session.state).toMatchObject({ cells });
  expect(session.state.metadata).toBe(metadata);
});

test("a change found between two texts makes one from the other, in whole characters", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "😀", "😁", "🨀"), maxLength: 5 });
  const property = fc.property(text, text, (from, to) => {
    const change = findChange(from, to);
    expect(applyChange(from, change)).toBe(to);
    expect(change.text.isWellFormed()).toBe(true);
  });
  fc.assert(property, { seed, numRuns: 500 });
});

const KEYS = "J K Shift+J Shift+K A B X C V M Y R 2 Shift+M Mod+Shift+ArrowUp Mod+Shift+ArrowDown";
const action = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...KEYS.split(" ")).map((key) => ({ key })) },
  { weight: 2, arbitrary: fc.constantFrom("Z", "Shift+Z").map((travel) => ({ travel })) },
  { weight: 2, arbitrary: fc.stringMatching(/^[ab \n]{1,6}$/).map((typed) => ({ typed })) },
  fc.nat(4).map((split) => ({ split })),
  fc.constant({ clear: true }),
  fc.constant({ otherTabRuns: true }),
);

test("typing and cell operations undo and redo in the order that they were done", () => {
  const property = fc.property(fc.array(action, { maxLength: 40, size: "max" }), (actions) => {
    const session = sessionOf("a", "b", "c");
    const text = () =>
      session.state.cells.map(({ id, cell_type, source }) => [id, cell_type, source]);
    // The model is the plain list of every version, and a place in it.
    let versions = [text()];
    let at = 0;
    for (const { key, travel, typed, split, clear, otherTabRuns } of actions) {
      const { edits } = session.state;
      if (key ?? travel) press(session, key ?? travel);
      if (typed) type(session, typed);
      if (split !== undefined) session.editing.split(split);
      if (clear) session.editing.clearOutputs();
      if (otherTabRuns) {
        const run = (cell) => (cell.cell_type === "code" ? { ...cell, execution_count: 1 } : cell);
        elsewhere(session, (cells) => cells.map(run));
      }
      if (session.state.mode === "edit") leave(session);

      if (travel) at = Math.max(0, Math.min(versions.length - 1, at + (travel === "Z" ? -1 : 1)));
      else if (session.state.edits !== edits) versions = [...versions.slice(0, ++at), text()];
      expect(text()).toEqual(versions[at]);
      const ids = session.state.cells.map(({ id }) => id);
      expect(new Set(ids).size).toBe(ids.length);
      expect(ids).toEqual(
        expect.arrayContaining([session.state.selectedId, session.state.anchorId]),
      );
    }
    for (const version of versions.slice(0, at).toReversed()) {
      press(session, "Z");
      expect(text()).toEqual(version);
    }
    for (const version of versions.slice(1)) {
      press(session, "Shift+Z");
      expect(text()).toEqual(version);
    }
  });
  fc.assert(property, { seed, numRuns: 300 });
});

test("what another tab types in the middle of a word here is no part of that word", () => {
  const session = sessionOf("\n");
  const { id } = session.state.cells[0];
  session.editing.setSource(id, "a\n");
  elsewhere(session, (cells) => void (cells[0].source += "theirs"));
  session.editing.setSource(id, "ab\ntheirs");
  press(session, "Z");
  expect(sourcesOf(session)).toEqual(["\ntheirs"]);
});
