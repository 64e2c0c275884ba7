import { serializeNotebook } from "@halfstep/kernel/notebook";
import { openDB } from "idb";
import { expect, test, vi } from "vitest";
import { notebookOf, settled, shown } from "../../test/sessions.ts";
import { database, HOME, openTab, served, storedSources } from "../../test/tabs.ts";

test("running a lesson makes no copy; editing does, and hides no update of the lesson", async () => {
  const tab = await openTab();
  tab.workspace.open!.session.runAll();
  await settled(tab.workspace.open!.session);
  await tab.workspace.open!.flush();
  expect(await tab.library.list()).toEqual([]);

  await tab.type(0, "mine");
  served["lessons/first.ipynb"] = serializeNotebook(notebookOf("updated"));
  expect((await openTab(`${HOME}?lesson=first`)).sources).toEqual(["updated"]);
  const reloaded = await openTab(tab.address);
  expect(reloaded.sources).toEqual(["mine", "'b'"]);
  expect(reloaded.workspace.open!.work.cells[1]).toMatchObject({ execution_count: 2 });
});

test.each([
  ["?lesson=first", ["", "42", ""]],
  ["?notebook=lessons/first.ipynb", ["", "ReferenceError", ""]],
])("only a lesson runs the cells above one that is run first: %s", async (address, outputs) => {
  served["lessons/first.ipynb"] = serializeNotebook(notebookOf("const a = 6", "a * 7", "'later'"));
  const { session } = (await openTab(HOME + address)).workspace.open!;
  session.runner.run([session.state.cells[1]]);
  await settled(session);
  expect(shown(session.state)).toEqual(outputs);
});

test("deleted cells leave the database, and come back with undo", async () => {
  const tab = await openTab();
  await tab.type(1, "kept");
  const { session } = tab.workspace.open!;
  session.editing.remove();
  await tab.workspace.open!.flush();
  expect(await (await openDB(database)).count("cells")).toBe(1);
  session.editing.undo();
  await tab.workspace.open!.flush();
  expect(await storedSources(tab.library)).toEqual(["'a',kept"]);
});

test("a failed save is shown, and nothing replaces the work without asking", async () => {
  const tab = await openTab();
  const write = vi.spyOn(tab.library, "write");
  write.mockRejectedValue(new DOMException("", "QuotaExceededError"));
  await tab.type(0, "precious");
  expect(tab.notices).toMatch(/not saved.*full/);
  expect(tab.workspace.open!.rescue()).toBe(false);
  await tab.workspace.create();
  expect(tab.confirm).toHaveBeenCalledOnce();
  write.mockRestore();
  await tab.type(1, "more");
  expect(await storedSources(tab.library)).toEqual(["precious,more"]);
  expect(tab.notices).toBe("");
});

test.each([
  ["?lesson=none", /no such lesson/],
  ["?notebook=none.ipynb", /none\.ipynb.*404/],
  ["?notebook=javascript:1", /not a web address/],
  ["?notebook=lessons/index.json", /not a notebook/],
  ["?saved=none", /not in this browser/],
  ["#share=1.abc", /cut short/],
])("%s gets a message, and the open notebook stays", async (address, message) => {
  expect((await openTab(HOME + address)).notices).toMatch(message);
  const tab = await openTab();
  tab.address = HOME + address;
  await tab.workspace.followAddress();
  expect(tab.notices).toMatch(message);
  expect([tab.address, tab.sources]).toEqual([HOME, ["'a'", "'b'"]]);
});

test("dropped files are saved with the notebook, replaced and removed", async () => {
  const tab = await openTab();
  const { workspace } = tab;
  await workspace.receive([new File(["old"], "a.csv"), new File(["b"], "b.csv")]);
  expect(workspace.open!.rescue()).toBe(false);
  await workspace.open!.flush();
  await workspace.receive([new File(["new"], "a.csv")]);
  workspace.open!.session.removeFile("b.csv");
  await workspace.open!.flush();
  expect(await (await openTab(tab.address)).data).toEqual({ "a.csv": "new" });
});

test("a file for which there is no room is reported, and the text is still saved", async () => {
  const tab = await openTab();
  vi.spyOn(tab.library, "writeFile").mockRejectedValue(new DOMException("", "QuotaExceededError"));
  await tab.workspace.receive([new File(["data"], "big.npy")]);
  expect(await tab.type(0, "text")).toBe(true);
  expect(tab.notices).toMatch(/"big.npy" is not saved.*full/);
  expect(await tab.data).toEqual({ "big.npy": "data" });
});

test("what is typed while another notebook opens is saved", async () => {
  const tab = await openTab();
  await tab.type(0, "base");
  const { session } = tab.workspace.open!;
  const typed = ["one", "two", "three"];
  const type = () => session.editing.setSource(session.state.cells[0].id, typed.shift() ?? "three");
  const write = tab.library.write.bind(tab.library);
  vi.spyOn(tab.library, "write").mockImplementation((change) => write(change).finally(type));
  type();
  await tab.workspace.go({ kind: "home" });
  expect(await storedSources(tab.library)).toEqual(["three,'b'"]);
});

test("a file's address gives its title, as it reads", async () => {
  served["my%20r%C3%A9sum%C3%A9.ipynb"] = served["lessons/first.ipynb"];
  const { workspace } = await openTab(`${HOME}?notebook=my résumé.ipynb`);
  expect(workspace.open!.work.title).toBe("my résumé");
});

test.each(["", "?lesson=first", "?notebook=lessons/first.ipynb"])(
  "going to the open notebook keeps its session, before and after an edit: %j",
  async (address) => {
    const tab = await openTab(HOME + address);
    const { open } = tab;
    const isFile = address.includes("notebook");
    await tab.workspace.go(
      isFile
        ? { kind: "notebook", value: "lessons/first.ipynb" }
        : { kind: "lesson", value: "first" },
    );
    expect(tab.open).toBe(open);
    await tab.type(0, "mine");
    await tab.workspace.go({ kind: "saved", value: open.id! });
    expect(tab.open).toBe(open);
    await tab.workspace.openOriginal();
    expect(tab.sources).toEqual(["'a'", "'b'"]);
  },
);

test("removing or replacing a data file can be undone", async () => {
  const tab = await openTab();
  await tab.workspace.receive([new File(["old"], "a.csv"), new File(["b"], "b.csv")]);
  await tab.workspace.receive([new File(["new"], "a.csv")]);
  await tab.sync();
  expect(tab.notices).toContain('"a.csv" has been replaced');
  tab.press("Undo");
  await expect.poll(() => tab.data).toEqual({ "a.csv": "old", "b.csv": "b" });
  tab.open.session.removeFile("b.csv");
  await tab.sync();
  tab.press("Undo");
  await expect.poll(() => tab.data).toEqual({ "a.csv": "old", "b.csv": "b" });
  await tab.sync();
  expect(await (await openTab(tab.address)).data).toEqual({ "a.csv": "old", "b.csv": "b" });
});

test("a replacement for which there is no room leaves the saved file", async () => {
  const tab = await openTab();
  await tab.workspace.receive([new File(["old"], "a.csv")]);
  await tab.sync();
  vi.spyOn(tab.library, "writeFile").mockRejectedValue(new DOMException("", "QuotaExceededError"));
  await tab.workspace.receive([new File(["new"], "a.csv")]);
  await tab.sync();
  expect(await tab.data).toEqual({ "a.csv": "new" });
  expect(await (await openTab(tab.address)).data).toEqual({ "a.csv": "old" });
});
