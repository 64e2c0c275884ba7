import { expect, test } from "vitest";
import { ran, rerun } from "../../test/sessions.ts";

const LINES = ["const f = () => {", "  log();", "  const y = 1 / 0;", "  log();", "};"];
const SOURCE = LINES.join("\n");

/** The text from the caret on, after following the last cell's link to a line of the first. */
function follow(session, line: number) {
  session.reveal("cell-1.ts", line, session.state.cells.at(-1).id);
  const { cells, selectedId, focusRequest } = session.state;
  return cells.find(({ id }) => id === selectedId).source.slice(focusRequest.caret);
}

const from = (line: number) => LINES.slice(line - 1).join("\n");

test("a line is found after its cell has run again, and after a restart", async () => {
  const session = await ran(SOURCE, "f");
  expect(follow(session, 3)).toBe(from(3));
  await rerun(session, 0, `// one\n// two\n${SOURCE}`);
  expect(follow(session, 3)).toBe(from(3));
  await session.runner.restart();
  await rerun(session, 0);
  expect([follow(session, 2), follow(session, 4)]).toEqual([from(2), from(4)]);
});

test("a line is found after it was rewritten, and after a split", async () => {
  const session = await ran(SOURCE, "f");
  const { id } = session.state.cells[0];
  session.editing.setSource(id, `\n\n${SOURCE.replace("1 / 0", "1")}`);
  expect(follow(session, 3)).toBe(from(3).replace("1 / 0", "1"));
  session.editing.undo();
  session.editing.split(SOURCE.lastIndexOf("  log"));
  expect(follow(session, 3)).toBe(LINES[2]);
});

test.each([
  ["cell-1.ts", "replaced"],
  ["helper2.ts", "helper2.ts"],
])("a place in %s that is in no cell gets a notice", async (file, words) => {
  const session = await ran(SOURCE, "f");
  session.editing.remove();
  session.reveal(file, 3, session.state.cells[0].id);
  expect(session.state.notices[0].text).toContain(words);
});
