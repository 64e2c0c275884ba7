import { isMarkedStale } from "@halfstep/kernel/notebook";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { settled, shown } from "../../test/sessions.ts";
import { openTab, storedSources, storedTitles } from "../../test/tabs.ts";

async function twoTabs() {
  const one = await openTab();
  await one.type(0, "'base'");
  return [one, await openTab(one.address)];
}

async function run(tab, index: number) {
  const { session } = tab.open;
  session.runner.run([session.state.cells[index]]);
  await settled(session);
}

test("typing in different cells at once makes one notebook", async () => {
  const [one, two] = await twoTabs();
  await Promise.all([one.type(0, "from one"), two.type(1, "from two")]);
  await one.sync();
  expect(await storedSources(one.library)).toEqual(["from one,from two"]);
  expect(one.sources).toEqual(["from one", "from two"]);
  expect(two.sources).toEqual(one.sources);
  expect(one.notices + two.notices).toBe("");
});

test.each(["runs", "types"])(
  "outputs of older text come out stale under the other tab's text, when the one that %s saves first",
  async (first) => {
    const [one, two] = await twoTabs();
    await run(one, 0);
    if (first === "runs") await one.sync();
    await two.type(0, "'newer'");
    await one.sync();
    const { state } = (await openTab(one.address)).open.session;
    expect(await storedSources(one.library)).toEqual(["'newer','b'"]);
    expect(shown(state)[0]).toContain("base");
    expect(isMarkedStale(state.cells[0])).toBe(true);
  },
);

test("when two tabs change one text, both versions are kept and the later is told", async () => {
  const [one, two] = await twoTabs();
  await one.workspace.receive([new File(["1"], "a.csv")]);
  await Promise.all([one.type(0, "from one"), two.type(0, "from two")]);
  await two.sync();
  expect(await storedSources(one.library)).toEqual(["from one,'b'", "from two,'b'"]);
  expect(two.notices).toMatch(/Another tab.*"First \(second version\)"/);
  expect((await openTab(one.address)).sources[0]).toBe("from one");
  expect((await openTab(two.address)).sources[0]).toBe("from two");
  two.press("Open the other version");
  await expect.poll(() => two.sources[0]).toBe("from one");
});

test("a title, text and files from two tabs all stay, and a file's object with them", async () => {
  const [one, two] = await twoTabs();
  const file = new File(["1"], "one.csv");
  one.open.rename("Renamed");
  one.open.session.addFiles([file, new File(["from one"], "both.csv")]);
  two.open.session.addFiles([new File(["2"], "two.csv"), new File(["from two"], "both.csv")]);
  await Promise.all([one.sync(), two.type(1, "typed")]);
  for (const tab of [one, two, one]) await tab.sync();
  for (const tab of [one, two, await openTab(one.address)]) {
    const data = await tab.data;
    expect(Object.keys(data).sort()).toEqual(["both (2).csv", "both.csv", "one.csv", "two.csv"]);
    expect(Object.values<string>(data).sort()).toEqual(["1", "2", "from one", "from two"]);
    expect([tab.open.work.title, tab.sources[1]]).toEqual(["Renamed", "typed"]);
  }
  expect(one.notices + two.notices).toContain('yours is now "both (2).csv"');
  expect(one.open.work.files).toContain(file);
});

test("a tab's write does not undo the network choice that another made", async () => {
  const [one, two] = await twoTabs();
  one.open.session.store.setState({ allowNetwork: true });
  await one.sync();
  await two.type(1, "typed");
  expect(two.open.work.allowNetwork).toBe(false);
  const three = await openTab(one.address);
  expect(three.open.work.allowNetwork).toBe(true);
  three.open.session.store.setState({ allowNetwork: false });
  await three.sync();
  await one.type(0, "more");
  expect((await openTab(one.address)).open.work.allowNetwork).toBe(false);
});

test("whatever two tabs do to their own cells, in any order of saves, they end alike", async () => {
  const action = fc.constantFrom("type", "insert", "move", "save", "hear", "race");
  const steps = fc.array(fc.tuple(fc.nat(1), action, fc.nat(9)), { minLength: 8, maxLength: 30 });
  const first = await openTab();
  const property = fc.asyncProperty(steps, async (script) => {
    await first.workspace.create();
    await first.sync();
    const tabs = [first, await openTab(first.address)];
    const own: string[][] = [[], []];
    const typed = new Map<string, string>();
    const pending: Promise<unknown>[] = [];
    for (const [step, [who, what, pick]] of script.entries()) {
      const { session } = tabs[who].open;
      if (what === "insert" || own[who].length === 0) {
        session.editing.insertAt(pick % session.state.cells.length, "code", "command");
        own[who].push(session.state.selectedId);
      }
      const id = own[who][pick % own[who].length];
      typed.set(id, `step ${step}`);
      session.editing.setSource(id, `step ${step}`);
      session.editing.select(id);
      if (what === "move") session.editing.move(pick % 2 ? 1 : -1);
      if (what === "save") await tabs[who].open.flush();
      if (what === "hear") await tabs[who].open.refresh();
      if (what === "race") pending.push(tabs[who].sync());
    }
    await Promise.all(pending);
    for (const tab of [...tabs, first]) await tab.sync();
    const { cells } = (await first.library.read(first.open.id!))!;
    const written = cells.filter(({ source }) => source !== "");
    expect(new Map(written.map(({ id, source }) => [id, source]))).toEqual(typed);
    for (const tab of tabs) expect(tab.open.work.cells).toEqual(cells);
    expect(tabs[1].open.id).toBe(first.open.id);
  });
  await fc.assert(property, { seed: Number(process.env.HALFSTEP_SEED ?? 1), numRuns: 40 });
});

/** Types, and closes the tab before its write can end. */
function closeAfterTyping(tab, text: string) {
  vi.spyOn(tab.library, "write").mockReturnValue(new Promise(() => {}));
  void tab.type(0, text);
  expect(tab.open.rescue()).toBe(true);
}

test.each([
  ["alone", undefined, ["last words,'b'"]],
  ["merged with another tab's change", 1, ["last words,theirs"]],
  ["apart from another tab's change to that text", 0, ["last words,'b'", "theirs,'b'"]],
])("a closing tab's last change is saved at the next visit, %s", async (_, index, expected) => {
  const [tab, other] = await twoTabs();
  await other.workspace.receive([new File(["1"], "a.csv")]);
  await other.sync();
  await tab.sync();
  closeAfterTyping(tab, "last words");
  if (index !== undefined) await other.type(index, "theirs");
  const [next] = await Promise.all([openTab(), openTab()]);
  expect(await storedSources(next.library)).toEqual(expected);
  expect(next.notices.includes("saved apart")).toBe(index === 0);
  expect(Object.keys(localStorage)).toEqual([]);
  for (const { id } of await next.library.list()) {
    expect((await next.library.read(id))!.files).toMatchObject([{ name: "a.csv" }]);
  }
});

test("a journal whose write got in after all makes no second notebook", async () => {
  const [tab, other] = await twoTabs();
  tab.open.session.editing.setSource(tab.open.work.cells[0].id, "last words");
  tab.open.rescue();
  const journal = Object.fromEntries(Object.entries(localStorage));
  await tab.sync();
  await other.sync();
  await other.type(0, "last words, and more");
  Object.assign(localStorage, journal, { "halfstep-unsaved-broken": "{" });
  expect(Object.keys(localStorage)).toHaveLength(2);
  expect(await storedTitles((await openTab()).library)).toEqual(["First"]);
  expect(await storedSources(tab.library)).toEqual(["last words, and more,'b'"]);
});
