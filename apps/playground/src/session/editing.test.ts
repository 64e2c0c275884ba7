import { expect, test } from "vitest";
import { press, sessionOf, sourcesOf } from "../../test/sessions.ts";
import { createKeyReader, keyName } from "./commands.ts";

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

test("merged pictures of one name are both kept", () => {
  const session = sessionOf("a");
  const picture = (id) => ({
    id,
    cell_type: "markdown",
    source: "![](attachment:image.png)",
    metadata: {},
    attachments: { "image.png": { "image/png": id } },
  });
  session.editing.adopt({ metadata: {}, cells: [picture("x"), picture("y")] });
  press(session, "Shift+M");
  const { source, attachments } = session.state.cells[0];
  const named = Array.from(source.matchAll(/attachment:(.*)\)/g), ([, name]) => attachments[name]);
  expect(named).toEqual([{ "image/png": "x" }, { "image/png": "y" }]);
});

test("a key of another alphabet is named by its place, and a Latin one by its letter", () => {
  expect(keyName({ key: "я", code: "KeyZ", ctrlKey: true })).toBe("Mod+Z");
  expect(keyName({ key: "z", code: "KeyY", ctrlKey: true })).toBe("Mod+Z");
});
