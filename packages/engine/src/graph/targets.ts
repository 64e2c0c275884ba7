// How a session reaches a cluster, which lies in a higher layer and loads on demand.
import type { Tensor } from "../core/tensor.ts";
import { UnavailableError } from "../numeric/errors.ts";
import type { Devices } from "./device.ts";
import { LOCAL_DEVICE } from "./device-name.ts";
import type { GraphNode } from "./node.ts";

/** A session's link to a cluster. */
export interface Remote {
  readonly devices: Devices;
  /** `signature` is equal for runs with the same fetches and the same tensors fed. */
  run(
    signature: string,
    fetches: readonly (Tensor | GraphNode)[],
    feeds: ReadonlyMap<Tensor, Tensor>,
  ): Promise<unknown[]>;
  close(): void;
}

/** `variableFor` gives the variables that stay with the session: those from outside the graph. */
export type Connect = (isSoft: boolean, variableFor: (handle: Tensor) => Tensor) => Remote;

const TARGET = /^local:\/\/cluster-([1-9]\d*)\/job:(worker|ps)\/task:\d+$/;

/** Stands for a cluster that is gone, and fails as a session does whose cluster closes later. */
function closedRemote(target: string): Remote {
  const message = `run: "${target}" is unavailable, as its cluster was closed. Start a new one.`;
  return {
    devices: { known: [LOCAL_DEVICE], home: LOCAL_DEVICE, isSoft: true },
    run: () => Promise.reject(new UnavailableError(message)),
    close() {},
  };
}

/** The tasks of the clusters that are open, by their `target`. */
class Targets {
  readonly #connections = new Map<string, Connect>();
  #clusterCount = 0;

  /** What the targets of a new cluster begin with. */
  newAddress(): string {
    return `local://cluster-${++this.#clusterCount}`;
  }

  add(target: string, connect: Connect): void {
    this.#connections.set(target, connect);
  }

  delete(target: string): void {
    this.#connections.delete(target);
  }

  /** Undefined if no cluster ever had this target. */
  connect(target: string, ...session: Parameters<Connect>): Remote | undefined {
    const connect = this.#connections.get(target);
    if (connect !== undefined) return connect(...session);
    const cluster = typeof target === "string" ? TARGET.exec(target)?.[1] : undefined;
    return Number(cluster) <= this.#clusterCount ? closedRemote(target) : undefined;
  }
}

export const clusterTargets: Targets = new Targets();
