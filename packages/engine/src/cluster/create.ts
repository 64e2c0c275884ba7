import { hostHooks } from "../numeric/host-hooks.ts";
import { type LastOptions, readLastOptions } from "../numeric/options.ts";
import type { Cluster, ClusterOptions } from "./types.ts";

/** Starts workers and parameter servers on this machine, each in a thread of its own. */
export async function createLocalCluster(
  ...options: LastOptions<ClusterOptions>
): Promise<Cluster> {
  const counts = readLastOptions("createLocalCluster", options, ["workers", "ps"]);
  // Loaded on first use, so that those who start no cluster never fetch it.
  const cluster = import("./local-cluster.ts").then(({ startCluster }) => startCluster(counts));
  hostHooks().onCluster?.(cluster);
  return cluster;
}
