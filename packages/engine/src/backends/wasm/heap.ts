import QuickLRU from "quick-lru";
import type { BufferSpec } from "../../ir/program.ts";
import { type DeviceCopy, Store } from "../../ir/store.ts";
import { ResourceExhaustedError } from "../../numeric/errors.ts";
import { bytesPerElement, copyOf, type HostArray, TYPED_ARRAYS } from "../../numeric/host-array.ts";
import type { Assembler, WasmFunction } from "./assembler.ts";

const PAGE_BYTES = 65_536;
const CACHE_LINE = 64;
const LEAST_BUDGET = 48 * 2 ** 20;
/** No program touches the first bytes, so code that reads a borrowed result can work in them. */
export const SPARE_BYTES: number = 2 * PAGE_BYTES;

/** Compiled code that works on buffers in the heap. */
export interface WasmKernel {
  /** Scratch that the kernel needs beyond its buffers. */
  readonly workspaceBytes: number;
  run(addresses: readonly number[], workspace: number, poll: () => void): void;
}

export function alignedBytes({ type, length }: BufferSpec): number {
  return Math.ceil((length * bytesPerElement(type)) / CACHE_LINE) * CACHE_LINE;
}

/** A store's copy in the heap. */
export class Resident implements DeviceCopy {
  readonly isOnHost = true;
  readonly address: number;
  readonly #heap: Heap;
  owner: Store | undefined;

  constructor(heap: Heap, address: number, owner: Store) {
    this.#heap = heap;
    this.address = address;
    this.owner = owner;
  }

  view(): HostArray {
    return this.#heap.view(this.owner!, this.address);
  }

  readSync(): HostArray {
    return copyOf(this.view());
  }

  read(): Promise<HostArray> {
    return Promise.resolve(this.readSync());
  }

  /** The fork takes this copy over, as it is the one that will be written. */
  fork(): Store {
    const { type, length } = this.owner!;
    this.owner!.leaveDevice();
    this.owner = new Store(type, length, undefined);
    this.owner.device = this;
    return this.owner;
  }

  release(): void {
    this.owner = undefined;
  }
}

/** The room that it takes to give each of the stores a copy in the heap. */
function missingBytes(stores: readonly Store[]): number {
  let missing = 0;
  for (const store of stores) {
    if (!(store.device instanceof Resident)) missing += alignedBytes(store) + CACHE_LINE;
  }
  return missing;
}

/**
 * The one WebAssembly memory: a cache of variables and much-used tensors, and scratch above it.
 * No finalizer runs inside a training loop, so nothing waits for one: when the cache passes its
 * budget, every store takes its elements back and the cache starts again.
 */
export class Heap {
  readonly memory: WebAssembly.Memory = new WebAssembly.Memory({ initial: 32 });
  /** Where scratch begins. */
  top: number = SPARE_BYTES;
  /** The whole memory, as are `doubles`. Valid until it next grows. */
  floats: Float32Array<ArrayBuffer> = new Float32Array(this.memory.buffer);
  doubles: Float64Array<ArrayBuffer> = new Float64Array(this.memory.buffer);
  #budget: number = LEAST_BUDGET;
  #residents: Resident[] = [];
  readonly #functions = new QuickLRU<string, WasmFunction>({ maxSize: 512 });

  /** The function that `assemble` makes of a description, which is plain data, of a kind of its own. */
  compile<Description extends { readonly kind: string }>(
    assemble: (description: Description) => Assembler,
    description: Description,
    key: string = JSON.stringify(description),
  ): WasmFunction {
    let compiled = this.#functions.get(key);
    if (compiled === undefined) {
      compiled = assemble(description).instantiate(this.memory);
      this.#functions.set(key, compiled);
    }
    return compiled;
  }

  /** Valid until the memory next grows. */
  view({ type, length }: BufferSpec, address: number): HostArray {
    return new TYPED_ARRAYS[type]!(this.floats.buffer, address, length);
  }

  write(store: Store, address: number): void {
    (this.view(store, address) as Float32Array).set(store.readSync() as Float32Array);
  }

  /** Grows the memory until it holds `end` bytes. */
  reserve(end: number): void {
    const missing = end - this.floats.byteLength;
    if (missing <= 0) return;
    try {
      this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    } catch (cause) {
      throw new ResourceExhaustedError(
        `This computation needs ${Math.ceil(end / 2 ** 20)} MiB of working memory, which is more ` +
          `than WebAssembly can give (4 GiB at most). Work in smaller batches.`,
        { cause },
      );
    }
    this.floats = new Float32Array(this.memory.buffer);
    this.doubles = new Float64Array(this.memory.buffer);
  }

  /** Gives each of the stores a copy here, if it has none. */
  admit(stores: readonly Store[]): void {
    const missing = missingBytes(stores);
    if (missing === 0) return;
    const needed = stores.reduce((sum, store) => sum + alignedBytes(store), 0);
    this.#budget = Math.max(this.#budget, 2 * needed);
    if (this.top + missing > this.#budget) this.evictAll();
    // Once for them all: each growth may start a collection of garbage.
    this.reserve(this.top + missingBytes(stores));
    for (const store of stores) {
      if (store.device instanceof Resident) continue;
      // The spare line keeps equal-sized buffers from all falling into the same cache sets.
      const end = this.top + alignedBytes(store) + CACHE_LINE;
      this.write(store, this.top);
      store.leaveDevice();
      const resident = new Resident(this, this.top, store);
      store.device = resident;
      this.#residents.push(resident);
      this.top = end;
    }
  }

  evictAll(): void {
    for (const { owner } of this.#residents) owner?.leaveDevice();
    this.#residents = [];
    this.top = SPARE_BYTES;
  }
}
