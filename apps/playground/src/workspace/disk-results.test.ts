import { isMarkedStale, parseNotebook, serializeNotebook } from "@halfstep/kernel/notebook";
import { expect, test } from "vitest";
import { press, ran } from "../../test/sessions.ts";
import { recognizeResults } from "./disk-results.ts";

const CELLS = ["const a = 1", "console.log(a); a * 2", "'apart'"];

/** Loads the version that another program has made of the saved one. */
function load(session, saved: string, change) {
  const notebook = parseNotebook(saved);
  change(notebook.cells);
  recognizeResults(notebook, session.state);
  session.editing.replace(notebook);
}

async function marks(session) {
  await session.staleness.check();
  return session.state.cells.map(isMarkedStale);
}

test.each([
  ["", () => {}],
  [", in a file without ids", (cell) => (cell.id += "new")],
])("results are marked when another program edits their code%s", async (_, rename) => {
  const session = await ran(...CELLS);
  const saved = serializeNotebook(session.state);
  session.editing.setSource(session.state.cells[2].id, "'not saved'");
  load(session, saved, (cells) => {
    cells[0].source = "const a = 2";
    cells.forEach(rename);
  });
  expect(await marks(session)).toEqual([true, true, false]);
  press(session, "Z");
  expect(await marks(session)).toEqual([false, false, true]);
});

test("results are not marked when the other program has also run the cells", async () => {
  const session = await ran(...CELLS);
  load(session, serializeNotebook((await ran("const a = 2", ...CELLS.slice(1))).state), () => {});
  expect(await marks(session)).toEqual([false, false, false]);
});
