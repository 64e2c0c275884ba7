import { serializeNotebook } from "@halfstep/kernel/notebook";
import { expect, test, vi } from "vitest";
import { notebookOf } from "../../test/sessions.ts";
import { HOME, openTab, served, storedTitles } from "../../test/tabs.ts";

const fileOf = (name: string, metadata = {}) =>
  new File([serializeNotebook({ ...notebookOf(`'${name}'`), metadata })], name);

async function downloadCopy(query = "") {
  const tab = await openTab(HOME + query);
  tab.open.rename("Week 3: fp16 / why?");
  tab.open.session.store.setState({ allowNetwork: true });
  await tab.workspace.receive([new File(["x,y\r\n1,é"], "a.csv"), new File([], "empty")]);
  await tab.open.download();
  return tab;
}

test.each(["?lesson=first", "?notebook=lessons/first.ipynb"])(
  "a download of a copy of %s opens as it was, but without the network",
  async (query) => {
    const tab = await downloadCopy(query);
    const [file] = tab.downloads;
    const { original, work } = tab.open;
    expect(file.name).toBe("Week 3 fp16 why.ipynb");
    expect(tab.notices).toContain('holds the data too: "a.csv", "empty"');
    expect(await file.text()).not.toMatch(/network/i);
    await tab.workspace.remove(tab.open.id!);

    await tab.workspace.receive([file]);
    await tab.sync();
    const reopened = await openTab(tab.address);
    const { title, cells } = work;
    expect(reopened.open.work).toMatchObject({ title, cells, allowNetwork: false });
    expect(reopened.open.work.metadata).toEqual({ ...work.metadata, title });
    expect(reopened.open.original).toEqual(original);
    expect(await reopened.data).toEqual({ "a.csv": "x,y\r\n1,é", empty: "" });
  },
);

test("a download opens with its data from an address too", async () => {
  served["week.ipynb"] = await (await downloadCopy()).downloads[0].text();
  const tab = await openTab(`${HOME}?notebook=week.ipynb`);
  expect(tab.open.work).toMatchObject({ title: "Week 3: fp16 / why?", lesson: undefined });
  expect(await tab.data).toEqual({ "a.csv": "x,y\r\n1,é", empty: "" });
  expect(tab.open.id).toBeUndefined();
});

test("data that is dropped with a download replaces its own, and marks what read that", async () => {
  const tab = await openTab();
  const ran = notebookOf("const t = await files.text('a')", "t", "await files.text('b')");
  const cells = ran.cells.map((cell) => ({ ...cell, execution_count: 1 }));
  const data = [new File(["old"], "a"), new File(["kept"], "b")];
  await tab.workspace.receive([
    new File([serializeNotebook({ ...ran, cells })], "x.ipynb"),
    ...data,
  ]);
  await tab.open.download();
  await tab.workspace.receive([tab.downloads[0], new File(["new"], "a")]);
  expect(await tab.data).toEqual({ a: "new", b: "kept" });
  const { session } = tab.open;
  await session.staleness.check();
  expect([...session.state.staleIds]).toEqual([cells[0].id, cells[1].id]);
});

test("the data can be left out, and an address with a query always is", async () => {
  served["secret.ipynb?key=1"] = served["lessons/first.ipynb"];
  const tab = await downloadCopy("?notebook=secret.ipynb?key=1");
  tab.press("Download without the data");
  expect(JSON.parse(await tab.downloads[1].text()).metadata.halfstep).toBeUndefined();
});

test("data that cannot go into the download is offered beside it", async () => {
  const tab = await openTab();
  const large = Object.defineProperty(new File(["1"], "large.npy"), "size", { value: 301e6 });
  tab.open.session.addFiles([large]);
  await tab.open.download();
  expect(tab.notices).toContain("does not hold the data files. A notebook can hold 300 MB");
  tab.press("Download large.npy");
  expect(tab.downloads.map(({ name }) => name)).toEqual(["First.ipynb", "large.npy"]);
});

test("a file cannot allow the network or have an address fetched, and damage is named", async () => {
  const tab = await openTab();
  const fetched = vi.spyOn(globalThis, "fetch");
  const fields = { allowNetwork: true, originalUrl: `${HOME}other.ipynb`, originalHash: 1 };
  const halfstep = { ...fields, files: { "a.csv": "x,y" } };
  await tab.workspace.receive([fileOf("odd.ipynb", { ...fields, halfstep })]);
  expect(tab.notices).toContain('"a.csv" is damaged');
  await tab.sync();
  const { id } = tab.open;
  await tab.workspace.create();
  await tab.workspace.go({ kind: "saved", value: id! });
  expect(tab.open.work).toMatchObject({ title: "odd", allowNetwork: false });
  expect(fetched).not.toHaveBeenCalled();
});

test("every notebook of a drop is saved with the data, and a broken one is named", async () => {
  const tab = await openTab();
  const broken = new File(["{"], "broken.ipynb");
  const data = new File(["1"], "a.csv");
  await tab.workspace.receive([broken, data, fileOf("one.ipynb"), fileOf("two.IPYNB.json")]);
  await tab.sync();
  expect(await storedTitles(tab.library)).toEqual(["one", "two"]);
  expect(tab.notices).toMatch(/Could not open broken\.ipynb.*Also added.*"two"/);
  expect([tab.sources, await tab.data]).toEqual([["'one.ipynb'"], { "a.csv": "1" }]);
  tab.press("Open two");
  await expect.poll(() => tab.open.work.title).toBe("two");
  expect(await tab.data).toEqual({ "a.csv": "1" });
});

test("data that came with a broken notebook does not go to the open one", async () => {
  const tab = await openTab();
  await tab.workspace.receive([new File(["{"], "broken.ipynb"), new File(["1"], "a.csv")]);
  expect(tab.notices).toContain('Not added, since no notebook opened: "a.csv"');
  expect(tab.open.id).toBeUndefined();
});
