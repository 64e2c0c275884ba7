import { expect, test } from "vitest";
import { sessionOf, sourcesOf } from "../../test/sessions.ts";

function searching(query, replacement, ...sources) {
  const session = sessionOf(...sources);
  session.search.open();
  session.search.setQuery(query);
  session.search.setReplacement(replacement);
  return session;
}

test.each([
  [{ text: "lr" }, "x", ["x(x) + x2", "éx a.b"]],
  [{ text: "lr", matchesCase: true }, "x", ["x(LR) + x2", "éx a.b"]],
  [{ text: "lr", isWholeWord: true }, "x", ["x(x) + lr2", "élr a.b"]],
  [{ text: "." }, "$&\\n", ["lr(LR) + lr2", "élr a$&\\nb"]],
  [{ text: "(\\w)\\.(\\w)", isRegExp: true }, "$2\\n$1", ["lr(LR) + lr2", "élr b\na"]],
  [{ text: "^", isRegExp: true }, "// ", ["// lr(LR) + lr2", "// élr a.b"]],
])("replacing %j by %s, at once or match by match", (query, replacement, expected) => {
  const sources = ["lr(LR) + lr2", "élr a.b"];
  const atOnce = searching(query, replacement, ...sources);
  atOnce.search.replaceAll();
  expect(sourcesOf(atOnce)).toEqual(expected);
  atOnce.editing.undo();
  expect(sourcesOf(atOnce)).toEqual(sources);

  const inTurn = searching(query, replacement, ...sources);
  for (const _ of inTurn.search.store.getState().matches) inTurn.search.replace();
  expect(sourcesOf(inTurn)).toEqual(expected);
});

test("Replace moves past what it put in, and the steps go round", () => {
  const session = searching({ text: "a" }, "aa", "a", "a a");
  session.search.step(-1);
  session.search.replace();
  session.search.replace();
  expect(sourcesOf(session)).toEqual(["aa", "a aa"]);
});

test("the matches follow edits, and a bad pattern is named", () => {
  const session = searching({ text: "(" }, "", "(", "b");
  session.editing.setSource(session.state.cells[1].id, "((");
  expect(session.search.store.getState().matches).toHaveLength(3);
  session.search.setQuery({ isRegExp: true });
  expect(session.search.store.getState()).toMatchObject({
    matches: [],
    problem: expect.stringContaining("/(/"),
  });
});
