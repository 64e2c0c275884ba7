import { createNotebook, parseNotebook } from "@halfstep/kernel/notebook";
import { createStore } from "zustand/vanilla";
import { messageOf } from "../session/state.ts";
import { replayJournals } from "../storage/journal.ts";
import type { Library, Work } from "../storage/library.ts";
import { OpenNotebook } from "./open-notebook.ts";
import type { Surroundings } from "./open-notebook.ts";
import { addressOf, readPlace } from "./places.ts";
import type { Place } from "./places.ts";
import { asWork, describePlace, listLessons, readSource, withoutExtension } from "./sources.ts";
import type { Lesson, Source } from "./sources.ts";

/** What the workspace needs from its tab. */
export interface Tab extends Pick<Surroundings, "startKernel" | "library" | "saveAs"> {
  address(): string;
  setAddress(address: string, how: "push" | "replace"): void;
  confirm(question: string): boolean;
  /** Tells the other tabs that a notebook of the library has changed. */
  broadcast(id: string): void;
}

export interface WorkspaceState {
  open: OpenNotebook | undefined;
  lessons: Lesson[];
}

/** Decides which notebook is open, and keeps the address in step. */
export class Workspace {
  readonly store = createStore<WorkspaceState>(() => ({ open: undefined, lessons: [] }));
  readonly library: Library;
  readonly #tab: Tab;
  #lessons: Promise<Lesson[]> | undefined;
  #address = "";
  /** Counts requests to open something, so that a slow one gives way to a later one. */
  #requests = 0;

  constructor(tab: Tab) {
    this.#tab = tab;
    this.library = tab.library;
  }

  get open(): OpenNotebook | undefined {
    return this.store.getState().open;
  }

  async start(): Promise<void> {
    // A change that cannot be filed now stays in its journal for the next visit.
    const recovered = await replayJournals(this.library).catch(() => []);
    await this.followAddress();
    for (const { id, title } of recovered) {
      const run = (): void => void this.go({ kind: "saved", value: id });
      const text = `A tab closed while another changed its notebook, so its version is saved apart as "${title}".`;
      this.open?.notify({ id, tone: "problem", text, actions: [{ label: "Open it", run }] });
    }
  }

  /** Opens what the address names, as after Back or a pasted link. */
  async followAddress(): Promise<void> {
    if (this.#tab.address() === this.#address) return;
    await this.go(readPlace(this.#tab.address()), "replace");
    this.#tab.setAddress(this.#address || this.#tab.address(), "replace");
  }

  async go(place: Place, how: "push" | "replace" = "push"): Promise<boolean> {
    const read = (): Promise<Source> =>
      readSource(place, this.#tab.address(), this.library, this.#listLessons());
    const opened = await this.#show(describePlace(place), read);
    if (opened === undefined) return false;
    this.#setPlace(place, how);
    if (place.kind === "home" || place.kind === "lesson") void this.#mentionCopy(opened);
    return true;
  }

  async create(): Promise<void> {
    const work = asWork(createNotebook());
    const opened = await this.#add("a new notebook", () => Promise.resolve(work));
    opened?.session.editing.select(work.cells[0].id, "edit");
  }

  /** Opens the first notebook among the files, and hands the others to its cells. */
  async receive(files: readonly File[]): Promise<void> {
    const notebook = files.find(({ name }) => withoutExtension(name) !== name);
    if (notebook !== undefined) await this.import(notebook);
    const data = files.filter((file) => file !== notebook);
    if (data.length === 0) return;
    this.open?.session.addFiles(data);
    const calls = data.map(({ name }) => JSON.stringify(name)).join(", ");
    this.open?.notify({
      id: "files",
      tone: "info",
      text: `Cells can now read ${calls} through files.`,
    });
  }

  async import(file: File): Promise<void> {
    await this.#add(file.name, async () =>
      asWork(parseNotebook(new Uint8Array(await file.arrayBuffer())), withoutExtension(file.name)),
    );
  }

  /** Swaps an edited copy of a lesson for the lesson as the site has it now. */
  async resetToOriginal(): Promise<void> {
    const copy = this.open!;
    if (!(await this.go({ kind: "lesson", value: copy.lesson! }, "replace"))) return;
    const { id, work } = copy;
    await this.remove(id!);
    const undo = (): void => void this.#add("your copy", () => Promise.resolve(work));
    const text = "This is the original lesson. Your edited copy has been removed.";
    this.open!.notify({ id: "copy", tone: "info", text, actions: [{ label: "Undo", run: undo }] });
  }

  async remove(id: string): Promise<void> {
    if (this.open?.id === id && !(await this.go({ kind: "home" }, "replace"))) await this.create();
    await this.library.remove(id);
  }

  /** Another tab has saved this notebook. */
  async noteChange(id: string): Promise<void> {
    // If it cannot be read, the next save here finds the conflict.
    if (this.open?.id === id) await this.open.refresh().catch(() => undefined);
  }

  async #add(name: string, read: () => Promise<Work>): Promise<OpenNotebook | undefined> {
    const opened = await this.#show(name, async () => ({ work: await read() }));
    if (opened === undefined) return undefined;
    this.#tab.setAddress(this.#tab.address(), "push");
    opened.keep();
    return opened;
  }

  /** Opens a notebook. If it cannot be read, the open one stays and says why. */
  async #show(name: string, read: () => Promise<Source>): Promise<OpenNotebook | undefined> {
    const request = ++this.#requests;
    try {
      await this.open?.flush();
      const source = await read();
      const isSafe = (await this.open?.flush()) ?? true;
      if (request !== this.#requests) return undefined;
      if (isSafe || this.#tab.confirm("Your latest changes are not saved. Leave them behind?")) {
        return this.#install(source);
      }
    } catch (error) {
      const open = this.open ?? this.#install({ work: asWork(createNotebook()) });
      open.notify({
        id: "open",
        tone: "problem",
        text: `Could not open ${name}. ${messageOf(error)}`,
      });
    }
    return undefined;
  }

  #install(source: Source): OpenNotebook {
    this.open?.close();
    const tab = this.#tab;
    const open = new OpenNotebook(source, {
      library: tab.library,
      startKernel: tab.startKernel,
      saveAs: (name, contents) => tab.saveAs(name, contents),
      onSaved: (id) => tab.broadcast(id),
      onMoved: (id) => this.#setPlace({ kind: "saved", value: id }, "replace"),
    });
    this.store.setState({ open });
    return open;
  }

  #setPlace(place: Place, how: "push" | "replace"): void {
    this.#address = addressOf(place, this.#tab.address());
    this.#tab.setAddress(this.#address, how);
  }

  #listLessons(): Promise<Lesson[]> {
    if (this.#lessons === undefined) {
      this.#lessons = listLessons(this.#tab.address());
      this.#lessons.then(
        (lessons) => this.store.setState({ lessons }),
        () => (this.#lessons = undefined),
      );
    }
    return this.#lessons;
  }

  async #mentionCopy(open: OpenNotebook): Promise<void> {
    const heads = await this.library.list().catch(() => []);
    const copy = heads.find(({ lesson }) => lesson === open.lesson);
    const hasSaidMore = open.session.state.notices.some(({ id }) => id === "copy");
    if (copy === undefined || open.id !== undefined || hasSaidMore) return;
    const run = (): void => void this.go({ kind: "saved", value: copy.id });
    const text = "This is the original lesson. You also have an edited copy.";
    open.notify({ id: "copy", tone: "info", text, actions: [{ label: "Open my copy", run }] });
  }
}
