import type { ScalarType } from "../numeric/dtype.ts";
import type { HostArray } from "../numeric/host-array.ts";

/** A back end's own copy of a store's elements. */
export interface DeviceCopy {
  read(): Promise<HostArray>;
  /** Throws on a device that cannot answer at once. */
  readSync(): HostArray;
  /** Hands the copy to another store, or frees it. */
  transfer(owner: Store | undefined): void;
}

/**
 * The elements of a tensor or a variable: in an ordinary array, which the garbage collector frees,
 * or with a back end, or both. Only a store that no tensor holds is ever changed.
 */
export class Store {
  readonly type: ScalarType;
  readonly length: number;
  host: HostArray | undefined;
  device: DeviceCopy | undefined = undefined;
  /** How often a back end has copied it in: its cue to keep a copy. */
  uploads: number = 0;

  constructor(type: ScalarType, length: number, host: HostArray | undefined) {
    this.type = type;
    this.length = length;
    this.host = host;
  }

  readSync(): HostArray {
    return (this.host ??= this.device!.readSync());
  }

  async read(): Promise<HostArray> {
    return this.host ?? this.device!.read();
  }

  /** A store with the same elements that may be changed. It takes over the device's copy. */
  fork(): Store {
    const host = this.readSync();
    const fork = new Store(this.type, this.length, this.device ? undefined : host.slice());
    this.device?.transfer(fork);
    return fork;
  }
}
