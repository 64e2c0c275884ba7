import { startKernel } from "@halfstep/kernel";
import {
  isMarkedStale,
  parseNotebook,
  serializeNotebook,
  withoutOutputs,
  withRunsInOrder,
} from "@halfstep/kernel/notebook";
import { expect, onTestFinished, test } from "vitest";
import { press, ran, rerun, sessionOf, settled, shown, slide, until } from "../../test/sessions.ts";
import { clipboard } from "./clipboard.ts";
import { Session } from "./session.ts";

const copyOf = (notebook) => parseNotebook(serializeNotebook(notebook));

/** The notebook as a reload would open it. */
function reopened(session, change = (notebook) => notebook) {
  const files = session.files.getState();
  const next = new Session(change(copyOf(session.state)), { startKernel, files });
  onTestFinished(() => next.dispose());
  return next;
}

/** The positions of the cells that a saved file would have marked. */
async function marked(session) {
  await session.staleness.check();
  const { cells, staleIds } = session.state;
  const indices = [...cells.keys()].filter((index) => isMarkedStale(cells[index]));
  expect([...staleIds]).toEqual(expect.arrayContaining(indices.map((index) => cells[index].id)));
  return indices;
}

const edit = (session, index, source) =>
  session.editing.setSource(session.state.cells[index].id, source);

const CHAIN = ["const a = 1", "const b = a + 1; b", "b * 2", "'apart'"];

test("a saved result is marked when the code that led to it changes, and no sooner", async () => {
  const session = reopened(await ran(...CHAIN));
  await rerun(session, 0);
  expect(await marked(session)).toEqual([]);
  edit(session, 0, "const a = 2");
  expect(isMarkedStale(session.state.cells[0])).toBe(true);
  expect(await marked(session)).toEqual([0, 1, 2]);
  press(session, "Z");
  expect(await marked(session)).toEqual([]);
});

test("marks outlast a restart and a reload, and Run stale brings what it needs", async () => {
  const first = await ran(...CHAIN);
  await rerun(first, 1, "const b = a + 5; b");
  await first.runner.restart();
  expect(await marked(first)).toEqual([2]);
  const session = reopened(first);
  expect(await marked(session)).toEqual([2]);
  await session.runStale();
  await settled(session);
  expect(shown(session.state)[2]).toBe("12");
  expect(await marked(session)).toEqual([]);
});

test("a result whose input has run again stays marked after a restart", async () => {
  const session = await ran("const r = Math.random()", "r");
  await rerun(session, 0);
  expect(await marked(session)).toEqual([1]);
  await session.runner.restart();
  expect(await marked(session)).toEqual([1]);
});

test("a result made from a stale input is marked", async () => {
  const session = await ran(...CHAIN);
  await rerun(session, 0, "const a = 2");
  await rerun(session, 2);
  expect(await marked(session)).toEqual([1, 2]);
});

test("a result made from what a failed input had left is marked", async () => {
  const session = await ran(...CHAIN);
  await rerun(session, 0, "const a = null.x");
  await rerun(session, 1);
  expect(shown(session.state)[1]).toBe("2");
  expect(await marked(session)).toEqual([1, 2]);
});

test.each([
  ["deleting its input", "D D", [0, 1]],
  ["moving its input below it", "Mod+Shift+ArrowDown", [0, 2]],
  ["turning its input into text", "M", [1, 2]],
  ["pasting it above its input", "J C K Shift+V", [0]],
  ["nothing, by moving a cell that is apart", "J J J Mod+Shift+ArrowUp", []],
  ["nothing, by cutting and pasting it back", "J X Shift+V", []],
])("a result is marked by %s", async (_, keys, expected) => {
  const session = reopened(await ran(...CHAIN));
  press(session, keys);
  expect(await marked(session)).toEqual(expected);
});

test("a result that is pasted from another tab is marked", async () => {
  const ipynb = serializeNotebook((await ran("'from there'")).state);
  const session = sessionOf("");
  session.editing.paste("below", clipboard.cellsIn({ text: "", ipynb }));
  expect(await marked(session)).toEqual([1]);
});

test("replacing or removing a data file marks the cells that read it", async () => {
  const first = sessionOf("const t = await files.text('a')", "t", "await files.text('b')", "0");
  const [a, b] = [new File(["1"], "a"), new File(["2"], "b")];
  first.addFiles([a, b]);
  first.runAll();
  await settled(first);
  for (const session of [reopened(first), first]) {
    session.addFiles([new File(["3"], "c")]);
    expect(await marked(session)).toEqual([]);
    session.addFiles([new File(["4"], "a")]);
    expect(await marked(session)).toEqual([0, 1]);
    session.addFiles([a]);
    session.removeFile("b");
    expect(await marked(session)).toEqual([2]);
    session.noteFileChange("a");
    expect(await marked(session)).toEqual([0, 1, 2]);
  }
});

const SLIDER = ["const n = ui.slider('n', { max: 9, value: 1 })", "n * 2"];

test.each([
  ["a reload", (notebook) => notebook],
  [
    "a link with no outputs",
    ({ metadata, cells }) => ({ metadata, cells: cells.map(withoutOutputs) }),
  ],
  [
    "a file with the value in its outputs alone",
    ({ metadata, cells }) => ({
      metadata,
      cells: cells.map((cell) => ({ ...cell, metadata: {} })),
    }),
  ],
])("a control keeps its value through %s", async (_, change) => {
  const first = await ran(...SLIDER);
  await slide(first, 0, 7);
  await settled(first);
  const session = reopened(first, change);
  expect(await marked(session)).toEqual([]);
  for (let round = 0; round < 2; round++) {
    session.runAll();
    await settled(session);
    expect(shown(session.state)).toEqual(["n: 7", "14"]);
    expect(await marked(session)).toEqual([]);
  }
  await slide(session, 0, 1);
  await settled(session);
  expect(shown(session.state)).toEqual(["n: 1", "2"]);
  expect(session.state.cells[0].metadata).toEqual({});
});

test("a value that the control no longer takes gives way to the default", async () => {
  const session = await ran(...SLIDER);
  await slide(session, 0, 7);
  await settled(session);
  edit(session, 0, SLIDER[0].replace("9", "5"));
  session.runAll();
  await settled(session);
  expect(shown(session.state)).toEqual(["n: 1", "2"]);
  expect(await marked(session)).toEqual([]);
});

test.each([
  ["an error", "if (n > 1) throw new Error()"],
  ["an interrupt", "console.log(n); while (n > 1) {}"],
])("%s after a control has moved leaves the old results marked", async (cause, middle) => {
  const session = await ran(SLIDER[0], middle, SLIDER[1]);
  await slide(session, 0, 7);
  if (cause === "an interrupt") {
    await until(session, (state) => shown(state)[1] === "7");
    await session.runner.interrupt();
  }
  await settled(session);
  expect(shown(session.state)[2]).toBe("2");
  expect(await marked(session)).toEqual([2]);
  expect(await marked(reopened(session))).toEqual([2]);
});

test("a notebook from a widget runs the cells above first", async () => {
  const session = reopened(sessionOf(...CHAIN), withRunsInOrder);
  await rerun(session, 2);
  expect(shown(session.state)).toEqual(["", "2", "4", ""]);
});

test("two tabs come to agree on the marks, whichever of them runs", async () => {
  const one = await ran(...CHAIN);
  const other = reopened(one);
  const settle = async (from, to, expected) => {
    await marked(from);
    to.editing.adopt(copyOf(from.state));
    const { cells } = to.state;
    expect(await marked(to)).toEqual(expected);
    expect(to.state.cells).toBe(cells);
  };
  await rerun(one, 0);
  await settle(one, other, [1, 2]);
  edit(other, 0, "const a = 3");
  other.runAll();
  await settled(other);
  await settle(other, one, []);
  edit(one, 3, "'changed'");
  await settle(one, other, [3]);
  press(one, "Z");
  await settle(one, other, []);
});

test("running the stale cells tries a failed input again, and does not use its older value", async () => {
  const session = await ran(
    'const n = ui.slider("n", { min: 1, max: 9, step: 1, value: 1 })',
    "if (n === 7) nope; const twice = 2 * n",
    "twice",
  );
  await slide(session, 0, 7);
  await settled(session);
  await session.runStale();
  await settled(session);
  expect(await marked(session)).toEqual([2]);
});

test("an interrupted second try leaves the old results marked too", async () => {
  const session = await ran(SLIDER[0], "console.log(n); while (n > 1) {} const m = n", "m");
  for (const start of [
    () => slide(session, 0, 7),
    async () => session.runAll(),
    () => session.runStale(),
  ]) {
    const count = session.state.cells[1].execution_count;
    await start();
    await until(
      session,
      (state) => state.cells[1].execution_count > count && shown(state)[1] === "7",
    );
    await session.runner.interrupt();
    await settled(session);
  }
  await rerun(session, 2);
  expect(shown(session.state)[2]).toBe("1");
  expect(await marked(session)).toEqual([2]);
});

test("a result is marked if its input was edited and has never run, but not if it was only split", async () => {
  const session = await ran("const a = 1\na");
  session.editing.split(11);
  await rerun(session, 1);
  expect(await marked(session)).toEqual([]);
  edit(session, 0, "const a = 5");
  await rerun(session, 1);
  expect([shown(session.state)[1], await marked(session)]).toEqual(["1", [1]]);
  await session.runStale();
  await settled(session);
  expect([shown(session.state)[1], await marked(session)]).toEqual(["5", []]);
});

test("a control that sets a property runs the cells that use the object", async () => {
  const session = await ran(
    "const config = {}",
    "config.n = ui.slider('n', { max: 9 })",
    "config.n",
  );
  await slide(session, 1, 7);
  await settled(session);
  expect(shown(session.state)[2]).toBe("7");
});
