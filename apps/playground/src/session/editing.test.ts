import fc from "fast-check";
import { expect, test } from "vitest";
import { sessionOf, sourcesOf } from "../../test/sessions.ts";
import { createKeyReader, keyName } from "./commands.ts";

function press(session, keys: string) {
  const read = createKeyReader();
  for (const key of keys.split(" ")) read(key, 0)?.run(session);
}

test.each([
  ["J A", ["a", "", "b", "c"]],
  ["J B", ["a", "b", "", "c"]],
  ["D D", ["b", "c"]],
  ["D J D", ["a", "b", "c"]],
  ["Mod+A D D", [""]],
  ["Mod+Shift+ArrowUp", ["a", "b", "c"]],
  ["Shift+J Mod+Shift+ArrowDown Mod+Shift+ArrowDown", ["c", "a", "b"]],
  ["Shift+M", ["a\n\nb", "c"]],
  ["J J Shift+M", ["a", "b", "c"]],
  ["Shift+J Shift+J Shift+M", ["a\n\nb\n\nc"]],
  ["X V V", ["b", "a", "a", "c"]],
  ["J J C K K Shift+V", ["c", "a", "b", "c"]],
  ["2 3", ["### a", "b", "c"]],
  ["D D D D Z Z Shift+Z", ["b", "c"]],
])("the keys %s", (keys, sources) => {
  const session = sessionOf("a", "b", "c");
  press(session, keys);
  expect(sourcesOf(session)).toEqual(sources);
});

test("the two keys of a sequence must come together", () => {
  const read = createKeyReader();
  expect([read("D", 0), read("D", 5000), read("D", 5100)?.label]).toEqual([
    undefined,
    undefined,
    "Delete",
  ]);
  expect(keyName({ key: "z", metaKey: true, shiftKey: true })).toBe("Mod+Shift+Z");
});

test("splitting leaves the caret in the lower half", () => {
  const session = sessionOf("one\ntwo");
  session.editing.split(3);
  expect(sourcesOf(session)).toEqual(["one", "two"]);
  expect(session.state).toMatchObject({ selectedId: session.state.cells[1].id, mode: "edit" });
});

test("undo brings a cell back, and keeps what was typed elsewhere since", () => {
  const session = sessionOf("a", "b");
  session.editing.remove();
  session.editing.setSource(session.state.cells[0].id, "b, typed on");
  session.editing.undo();
  expect(sourcesOf(session)).toEqual(["a", "b, typed on"]);
});

test.each([
  ["clearing the outputs", (editing) => editing.clearOutputs()],
  ["a change of type", (editing) => editing.setType("markdown")],
])("undoing %s keeps what was typed since", (_, change) => {
  const session = sessionOf("a", "b");
  change(session.editing);
  session.editing.setSource(session.state.cells[0].id, "a, typed on");
  session.editing.undo();
  expect(session.state.cells[0]).toMatchObject({ cell_type: "code", source: "a, typed on" });
});

test("text that an undo takes away comes back with redo", () => {
  const session = sessionOf("a", "b");
  session.editing.merge();
  session.editing.setSource(session.state.selectedId, "merged and changed");
  press(session, "Z Shift+Z");
  expect(sourcesOf(session)).toEqual(["merged and changed"]);
});

test("attachments survive a merge and a change of type", () => {
  const session = sessionOf("a");
  const picture = (name) => ({
    id: name,
    cell_type: "markdown",
    source: name,
    metadata: {},
    attachments: { [name]: {} },
  });
  session.editing.adopt({ metadata: {}, cells: [picture("x"), picture("y")] });
  press(session, "Shift+M Y M");
  expect(session.state.cells[0].attachments).toEqual({ x: {}, y: {} });
});

test("any run of commands keeps ids unique, and can be undone whole", () => {
  const keys =
    "J K Shift+J Shift+K A B X C V M Y Shift+M Mod+Shift+ArrowUp Mod+Shift+ArrowDown Z Shift+Z";
  const property = fc.property(
    fc.array(fc.constantFrom(...keys.split(" ")), { maxLength: 30 }),
    (pressed) => {
      const session = sessionOf("a", "b", "c");
      const before = session.state.cells;
      press(session, pressed.join(" "));
      const ids = session.state.cells.map(({ id }) => id);
      expect(new Set(ids).size).toBe(ids.length);
      expect(ids).toEqual(
        expect.arrayContaining([session.state.selectedId, session.state.anchorId]),
      );
      for (const _ of pressed) session.editing.undo();
      expect(session.state.cells).toEqual(before);
    },
  );
  fc.assert(property, { seed: 5 });
});
