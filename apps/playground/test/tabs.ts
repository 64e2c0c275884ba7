// Tabs of one browser, without the browser. Importing this gives each test an empty library.
import "fake-indexeddb/auto";
import { startKernel } from "@halfstep/kernel";
import { newCellId, serializeNotebook } from "@halfstep/kernel/notebook";
import { afterEach, beforeEach, onTestFinished, vi } from "vitest";
import { Library } from "../src/storage/library.ts";
import { Workspace } from "../src/workspace/workspace.ts";
import { notebookOf, sourcesOf } from "./sessions.ts";

export const HOME = "https://site.test/app/";
export let database: string;
/** The site's files, by path. */
export let served: Record<string, string>;

beforeEach(() => {
  database = newCellId();
  served = {
    "lessons/index.json": JSON.stringify([{ slug: "first", title: "First" }]),
    "lessons/first.ipynb": serializeNotebook(notebookOf("'a'", "'b'")),
  };
  vi.stubGlobal("fetch", async (url: URL) => {
    const text = served[url.href.slice(HOME.length)];
    return new Response(text, { status: text === undefined ? 404 : 200 });
  });
  const methods = {
    getItem: (key) => localStorage[key],
    setItem: (key, value) => (localStorage[key] = value),
    removeItem: (key) => delete localStorage[key],
  };
  vi.stubGlobal("localStorage", Object.create(methods));
});
afterEach(() => vi.unstubAllGlobals());

/** A tab that hears nothing from the others unless the test tells it. */
export async function openTab(address = HOME) {
  const library = new Library(database);
  const tab = {
    address,
    library,
    confirm: vi.fn(() => false),
    downloads: [] as File[],
    get open() {
      return workspace.open!;
    },
    get data() {
      const read = async (file: File) => [file.name, await file.text()];
      return Promise.all(tab.open.work.files.map(read)).then(Object.fromEntries);
    },
    /** Presses a notice's button. */
    press(label: string) {
      const actions = tab.open.session.state.notices.flatMap((notice) => notice.actions ?? []);
      actions.findLast((action) => action.label === label)!.run();
    },
    /** Saves, and hears what the other tabs have saved. */
    async sync() {
      await tab.open.flush();
      await workspace.noteChange(tab.open.id!);
    },
    get sources() {
      return sourcesOf(workspace.open!.session);
    },
    get notices() {
      return workspace.open!.session.state.notices.map(({ text }) => text).join(" ");
    },
    type(index: number, text: string) {
      const { editing, state } = workspace.open!.session;
      editing.setSource(state.cells[index].id, text);
      return workspace.open!.flush();
    },
  };
  const workspace = new Workspace({
    library,
    startKernel,
    saveAs: (name, contents) => tab.downloads.push(new File([contents], name)),
    broadcast: () => undefined,
    confirm: tab.confirm,
    address: () => tab.address,
    setAddress: (next) => (tab.address = next),
  });
  await workspace.start();
  onTestFinished(() => workspace.open?.close());
  return Object.assign(tab, { workspace });
}

export async function storedSources(library: Library) {
  const notebooks = await Promise.all((await library.list()).map(({ id }) => library.read(id)));
  return notebooks.map((notebook) => notebook!.cells.map(({ source }) => source).join()).sort();
}

export async function storedTitles(library: Library) {
  return (await library.list()).map(({ title }) => title).sort();
}
