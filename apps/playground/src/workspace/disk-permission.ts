import { dismiss, notify } from "../session/state.ts";
import type { SessionStore } from "../session/state.ts";

const QUESTION = "folder";
const REFUSAL = "folder refused";

/** Session storage lasts through a reload, and a browser that blocks it only asks again. */
function tabStorage(): Storage | undefined {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

/** Whether the notebook, which is untrusted, may read the folder that it lies in. */
export class FolderPermission {
  isGranted: boolean;
  readonly #store: SessionStore;
  readonly #key: string;
  readonly #onGranted: () => void;
  #answer: Promise<boolean> | undefined;

  /** `fileId` tells this file from any other that the tab may open. */
  constructor(store: SessionStore, fileId: string, onGranted: () => void) {
    this.#store = store;
    this.#key = `halfstep-folder ${fileId}`;
    this.#onGranted = onGranted;
    this.isGranted = tabStorage()?.getItem(this.#key) === "allowed";
  }

  /** Waits for the reader's answer. `wish` completes "This notebook wants to". */
  request(wish: string): Promise<boolean> {
    if (this.isGranted) return Promise.resolve(true);
    return (this.#answer ??= this.#ask(wish));
  }

  /** Takes the question away, which refuses the reads that wait for it. */
  withdraw(): void {
    dismiss(this.#store, QUESTION);
    dismiss(this.#store, REFUSAL);
  }

  #grant(): void {
    this.isGranted = true;
    tabStorage()?.setItem(this.#key, "allowed");
    this.withdraw();
    this.#onGranted();
  }

  async #ask(wish: string): Promise<boolean> {
    const store = this.#store;
    const allow = { label: "Allow this folder", run: () => this.#grant() };
    function refuse(): void {
      const text =
        "The folder stays closed. Cells that need it keep their earlier results in the file.";
      dismiss(store, QUESTION);
      notify(store, { id: REFUSAL, tone: "info", text, actions: [allow] });
    }
    // Pictures ask while React is drawing.
    await Promise.resolve();
    dismiss(store, REFUSAL);
    notify(store, {
      id: QUESTION,
      tone: "info",
      text:
        `This notebook wants to ${wish}. If you allow its folder, it can read every file there ` +
        "and below, except hidden ones. It cannot change them.",
      actions: [allow, { label: "Not now", run: refuse }],
    });
    // The notice goes with either button, and with its own cross, which is a refusal too.
    return new Promise((resolve) => {
      const unsubscribe = store.subscribe(({ notices }) => {
        if (notices.some(({ id }) => id === QUESTION)) return;
        unsubscribe();
        this.#answer = undefined;
        resolve(this.isGranted);
      });
    });
  }
}
