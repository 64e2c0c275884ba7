import { openDB } from "idb";
import { isMarkedStale } from "@halfstep/kernel/notebook";
import { expect, onTestFinished, test, vi } from "vitest";
import { settled } from "../../test/sessions.ts";
import { database, openTab, storedSources, storedTitles } from "../../test/tabs.ts";

async function copyWithData() {
  const tab = await openTab();
  await tab.workspace.receive([new File(["1,2"], "a.csv")]);
  await tab.type(0, "'mine'");
  return { tab, id: tab.open.id!, address: tab.address };
}

test("a deleted notebook is restored whole at a later visit", async () => {
  const { tab, id, address } = await copyWithData();
  await tab.workspace.remove(id);
  expect(await tab.library.list()).toEqual([]);
  expect(tab.notices).toBe("");
  await (await openTab()).workspace.restore(id);
  const restored = await openTab(address);
  expect(restored.sources).toEqual(["'mine'", "'b'"]);
  expect(await restored.data).toEqual({ "a.csv": "1,2" });
  expect(restored.open.lesson).toBe("first");
  expect(await tab.library.listDeleted()).toEqual([]);
});

test("Reset to original can be undone at once, or later beside a newer copy", async () => {
  const { tab, id, address } = await copyWithData();
  await Promise.all([tab.workspace.resetToOriginal(), tab.workspace.resetToOriginal()]);
  expect([tab.sources[0], await tab.data]).toEqual(["'a'", {}]);
  tab.press("Undo");
  await expect.poll(() => tab.address).toBe(address);
  expect([tab.sources[0], await tab.data]).toEqual(["'mine'", { "a.csv": "1,2" }]);

  await tab.workspace.resetToOriginal();
  await tab.type(0, "again");
  await tab.workspace.restore(id);
  expect(await storedTitles(tab.library)).toEqual(["First", "First (2)"]);
});

test("after 30 days a deleted notebook is gone, with its cells and data", async () => {
  const { tab, id } = await copyWithData();
  await tab.workspace.remove(id);
  const recordsAfter = async (days: number) => {
    vi.setSystemTime(Date.now() + days * 86_400_000);
    await openTab();
    const raw = await openDB(database);
    return Promise.all(["heads", "cells", "files"].map((store) => raw.count(store)));
  };
  onTestFinished(() => void vi.useRealTimers());
  expect(await recordsAfter(29)).toEqual([1, 2, 1]);
  expect(await recordsAfter(2)).toEqual([0, 0, 0]);
});

test("a list that is out of date cannot erase a notebook that has been restored", async () => {
  const { tab, id } = await copyWithData();
  await tab.workspace.remove(id);
  await tab.workspace.restore(id);
  await tab.library.erase(id);
  expect(await storedTitles(tab.library)).toEqual(["First"]);
});

test.each(["deleted", "erased"])(
  "a notebook that another tab has %s is not called saved, and only an edit brings it back",
  async (how) => {
    const { tab, id, address } = await copyWithData();
    await (await openTab()).workspace.remove(id);
    if (how === "erased") await tab.library.erase(id);
    await tab.sync();
    expect(tab.open.status.getState().saving).toBe("failed");
    expect(tab.notices).toContain("has been deleted");

    tab.open.session.runAll();
    await settled(tab.open.session);
    await tab.sync();
    expect(tab.open.status.getState().saving).toBe("failed");
    expect(await tab.library.list()).toEqual([]);

    await tab.type(1, "still here");
    await tab.sync();
    expect(tab.open.status.getState().saving).toBe("saved");
    expect(tab.notices).not.toContain("deleted");
    expect(await storedSources(tab.library)).toEqual(["'mine',still here"]);
    expect(await (await openTab(address)).data).toEqual({ "a.csv": "1,2" });
  },
);

test("typing in a tab that has not heard of the deletion saves the notebook whole", async () => {
  const { tab, id } = await copyWithData();
  await (await openTab()).workspace.remove(id);
  await tab.type(0, "still here");
  expect(await storedSources(tab.library)).toEqual(["still here,'b'"]);
});

test("a deleted notebook's address opens it, and offers to restore it", async () => {
  const { tab, id, address } = await copyWithData();
  await tab.workspace.remove(id);
  const later = await openTab(address);
  expect(later.open.status.getState().saving).toBe("failed");
  later.press("Restore it");
  await later.sync();
  expect(await storedSources(tab.library)).toEqual(["'mine','b'"]);
});

test("undoing the replacement of a data file lifts the marks that it caused", async () => {
  const { tab, address } = await copyWithData();
  const { session } = tab.open;
  await tab.type(0, "await files.text('a.csv')");
  session.runAll();
  await settled(session);
  const isMarked = () => isMarkedStale(session.state.cells[0]);
  await tab.workspace.receive([new File(["3"], "a.csv")]);
  await expect.poll(isMarked).toBe(true);
  await tab.open.flush();
  tab.press("Undo");
  await expect.poll(isMarked).toBe(false);
  await tab.open.flush();
  expect(await (await openTab(address)).data).toEqual({ "a.csv": "1,2" });
});
