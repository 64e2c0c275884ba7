import type { Notice } from "../session/state.ts";
import type { Work } from "./library.ts";

/** Where an open notebook is kept. */
export interface Destination {
  /** How long an edit may wait for others, to be saved together. */
  readonly delay: number;
  save(work: Work): Promise<void>;
  /** A last, synchronous try for a tab that is closing. Gives whether the work is safe. */
  rescue(work: Work): boolean;
  /** What the user can do about a failed save, where there is more than trying again. */
  remedies?(error: unknown): Notice["actions"];
  /** The notebook has closed, or has moved elsewhere. */
  close?(): void;
}

export type SaveState = { is: "saved" | "saving" } | { is: "failed"; error: unknown };

/** Saves one write at a time, always of the newest text. */
export class Autosave {
  readonly #destination: Destination;
  readonly #current: () => Work;
  readonly #report: (state: SaveState) => void;
  #changes = 0;
  #saved = 0;
  #failed = false;
  #timer: { handle: ReturnType<typeof setTimeout>; due: number } | undefined;
  #writing: Promise<void> | undefined;

  constructor(destination: Destination, current: () => Work, report: (state: SaveState) => void) {
    this.#destination = destination;
    this.#current = current;
    this.#report = report;
  }

  get isSaved(): boolean {
    return this.#saved === this.#changes;
  }

  /** Notes a change, to be saved within `delay` milliseconds. */
  touch(delay = this.#destination.delay): void {
    if (this.isSaved) this.#report({ is: "saving" });
    this.#changes++;
    const due = performance.now() + delay;
    if (this.#timer !== undefined && this.#timer.due <= due) return;
    this.cancel();
    this.#timer = { handle: setTimeout(() => void this.flush(), delay), due };
  }

  /** Saves now. Gives whether every change up to this call has been saved. */
  async flush(): Promise<boolean> {
    const wanted = this.#changes;
    this.cancel();
    while (this.#writing !== undefined) await this.#writing;
    if (this.#saved < wanted) {
      this.#writing = this.#write().finally(() => (this.#writing = undefined));
      await this.#writing;
    }
    return this.#saved >= wanted;
  }

  /** Gives whether the tab may close without asking. */
  rescue(): boolean {
    if (this.isSaved) return true;
    void this.flush();
    return this.#destination.rescue(this.#current()) && !this.#failed;
  }

  /** Drops the changes that wait, since the notebook now shows what the destination holds. */
  markSaved(): void {
    this.cancel();
    this.#saved = this.#changes;
    this.#failed = false;
    this.#report({ is: "saved" });
  }

  cancel(): void {
    clearTimeout(this.#timer?.handle);
    this.#timer = undefined;
  }

  async #write(): Promise<void> {
    const changes = this.#changes;
    try {
      await this.#destination.save(this.#current());
      this.#saved = Math.max(this.#saved, changes);
      this.#failed = false;
      this.#report({ is: this.isSaved ? "saved" : "saving" });
    } catch (error) {
      this.#failed = true;
      this.#report({ is: "failed", error });
    }
  }
}
