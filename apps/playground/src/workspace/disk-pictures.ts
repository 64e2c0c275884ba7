import { pictureName, pictureType } from "@halfstep/kernel/pictures";
import base64 from "base64-js";
import type { SessionStore } from "../session/state.ts";

type Read = (name: string) => Promise<Uint8Array | undefined>;

/** Gives Markdown and outputs the pictures that lie beside the notebook, as each arrives. */
export class DiskPictures {
  readonly #store: SessionStore;
  readonly #read: Read;
  /** By name. `undefined` stands for a picture that is on its way, missing or refused. */
  readonly #addresses = new Map<string, string | undefined>();

  constructor(store: SessionStore, read: Read) {
    this.#store = store;
    this.#read = read;
    this.#publish();
  }

  /** Reads the picture again, if it is one that the notebook shows. */
  reload(name: string): void {
    if (this.#addresses.has(name)) void this.#load(name);
  }

  /** Reads again those that could not be had. */
  retry(): void {
    for (const [name, address] of this.#addresses) if (!address) void this.#load(name);
  }

  #publish(): void {
    const readPicture = (address: string): string | undefined => {
      const name = pictureName(address);
      if (name === undefined || pictureType(name) === undefined) return undefined;
      if (!this.#addresses.has(name)) {
        this.#addresses.set(name, undefined);
        void this.#load(name);
      }
      return this.#addresses.get(name);
    };
    this.#store.setState({ readPicture });
  }

  async #load(name: string): Promise<void> {
    // A picture that cannot be read shows as its alternative text.
    const bytes = await this.#read(name).catch(() => undefined);
    // Not a blob: URL, since an SVG opened from one would run its script in this page's origin.
    const address = bytes && `data:${pictureType(name)};base64,${base64.fromByteArray(bytes)}`;
    if (address === this.#addresses.get(name)) return;
    this.#addresses.set(name, address);
    this.#publish();
  }
}
