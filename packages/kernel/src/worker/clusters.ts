import type { HostHooks } from "@halfstep/engine/host";
import type { Run } from "./run.ts";

/** A cell that starts a cluster ends those of its earlier runs, or their threads would pile up. */
export function closeReplacedClusters(currentRun: () => Run): HostHooks["onCluster"] {
  const started = new Map<string, { run: Run; clusters: Promise<{ close(): Promise<void> }>[] }>();
  return (cluster) => {
    const run = currentRun();
    const { cellId } = run.request;
    if (cellId === undefined) return;
    const earlier = started.get(cellId);
    if (earlier?.run === run) earlier.clusters.push(cluster);
    else {
      void Promise.allSettled(earlier?.clusters.map(async (each) => (await each).close()) ?? []);
      started.set(cellId, { run, clusters: [cluster] });
    }
  };
}
