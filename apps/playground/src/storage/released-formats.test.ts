// The fixtures were written by the build of commit 809867c, in Chromium. A blob is a list of bytes.
import { withoutOutputs } from "@halfstep/kernel/notebook";
import { openDB } from "idb";
import { beforeEach, expect, test } from "vitest";
import journal from "../../test/fixtures/format-1/journal.json" with { type: "json" };
import library from "../../test/fixtures/format-1/library.json" with { type: "json" };
import links from "../../test/fixtures/format-1/links.json" with { type: "json" };
import { settled, shown } from "../../test/sessions.ts";
import { database, HOME, openTab, storedTitles } from "../../test/tabs.ts";

const [week, lessonCopy] = library.stores.heads.records.map(({ value }) => value);
const WEEK = `${HOME}?saved=${week.id}`;
const weekCells: any[] = week.cellIds.map(
  (id) => library.stores.cells.records.find(({ value }) => value.id === id)!.value,
);

beforeEach(async () => {
  const raw = await openDB(database, library.version, {
    upgrade(created) {
      for (const [name, { keyPath, records }] of Object.entries<any>(library.stores)) {
        const store = created.createObjectStore(name, { keyPath });
        for (const { key, value } of records) {
          const blob = value.contents && { contents: new Blob([Uint8Array.from(value.contents)]) };
          void store.put({ ...value, ...blob }, keyPath ? undefined : key);
        }
      }
    },
  });
  raw.close();
});

test("the released library opens whole, and its cells read their data", async () => {
  const { open, library: opened } = await openTab(WEEK);
  expect(await storedTitles(opened)).toEqual([
    "Does training need 32 bits?",
    "Week 3: fp16 / why?",
  ]);
  expect(open.work).toMatchObject({ metadata: { course: "CS 101" }, allowNetwork: true });
  expect(open.work.cells).toEqual(weekCells);
  open.session.editing.clearOutputs();
  open.session.runAll();
  await settled(open.session);
  expect(shown(open.session.state)[2]).toBe("'x,y\\n1,2\\n|0,255,128'");

  const copy = await openTab(`${HOME}?saved=${lessonCopy.id}`);
  expect(copy.sources).toEqual(["# My lesson"]);
  expect(copy.open.original).toEqual({ kind: "lesson", value: "three-dtypes" });
});

test("a released notebook takes edits and changes of its files", async () => {
  const tab = await openTab(WEEK);
  tab.open.session.removeFile("raw.bin");
  tab.open.session.addFiles([new File(["x,y\n3,4\n"], "points.csv")]);
  await tab.type(3, "edited");
  const reopened = await openTab(WEEK);
  expect([reopened.sources[3], await reopened.data]).toEqual([
    "edited",
    { "points.csv": "x,y\n3,4\n" },
  ]);
});

test("what a tab of the first release writes meanwhile is merged", async () => {
  const tab = await openTab(WEEK);
  await tab.type(3, "new tab");
  const raw = await openDB(database);
  await raw.put("heads", { ...week, stamp: { writer: "old tab", revision: 1 } });
  await raw.put("cells", { ...weekCells[0], source: "old tab" }, [week.id, "intro"]);
  await raw.put("files", { name: "raw.bin", contents: new Blob(["other"]) }, [week.id, "raw.bin"]);
  await tab.type(3, "new tab again");
  const reopened = await openTab(WEEK);
  expect([reopened.sources[0], reopened.sources[3]]).toEqual(["old tab", "new tab again"]);
  expect((await tab.data)["raw.bin"]).toBe("other");
});

test("the released journal is saved into its notebook", async () => {
  Object.assign(localStorage, journal);
  const tab = await openTab(WEEK);
  expect(tab.open.work.cells).toEqual(
    weekCells.with(3, { ...weekCells[3], source: "typed as the tab closed" }),
  );
  expect(Object.keys(localStorage)).toEqual([]);
});

test("the released journal is saved apart, with the data, if the notebook has changed", async () => {
  await (await openTab(WEEK)).type(3, "typed since");
  Object.assign(localStorage, journal);
  const tab = await openTab(WEEK);
  expect(tab.sources[3]).toBe("typed since");
  tab.press("Open it");
  await expect.poll(() => tab.open.work.title).toBe("Week 3: fp16 / why? (recovered)");
  expect(tab.sources).toEqual(
    weekCells.map(({ source }) => source).with(3, "typed as the tab closed"),
  );
  expect(Object.keys(await tab.data)).toEqual(["points.csv", "raw.bin"]);
});

test("released links open whole", async () => {
  const { work } = (await openTab(HOME + links.withOutputs)).open;
  expect(work).toMatchObject({ title: week.title, metadata: week.metadata, allowNetwork: false });
  expect(work.cells).toEqual(weekCells);
  const plain = await openTab(HOME + links.withoutOutputs);
  expect(plain.open.work.cells).toEqual(weekCells.map(withoutOutputs));
});

test("a notebook and a journal of a later format are left alone", async () => {
  const raw = await openDB(database);
  const later = { ...week, format: 2 };
  await raw.put("heads", later);
  localStorage.setItem("halfstep-unsaved-later", JSON.stringify({ head: later }));
  expect((await openTab(WEEK)).notices).toMatch(/newer release/);
  expect(await raw.get("heads", week.id)).toEqual(later);
  expect(Object.keys(localStorage)).toEqual(["halfstep-unsaved-later"]);
});
