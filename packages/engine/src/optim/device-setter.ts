import type { DeviceFunction } from "../graph/device.ts";
import { formatDevice, parseDevice } from "../graph/device-name.ts";
import { variableHandleOp } from "../graph/graph-ops.ts";
import { applies, type GraphNode } from "../graph/node.ts";
import { checkAgree, checkArity, checkInteger, readOptions } from "../numeric/options.ts";

export interface ReplicaDeviceSetterOptions {
  /** How many servers there are. Give this or `cluster`. */
  psTasks?: number;
  cluster?: { readonly ps: readonly unknown[] };
  /** `"/job:ps"` by default. */
  psDevice?: string;
  /** For all but the variables. `"/job:worker"`, the default, is the session's own worker. */
  workerDevice?: string;
}

/** For `tf.device`: deals a graph's variables to the servers in turn, and leaves all else to a worker. */
export function replicaDeviceSetter(options: ReplicaDeviceSetterOptions): DeviceFunction {
  checkArity("replicaDeviceSetter", arguments, ["options"]);
  const caller = "replicaDeviceSetter";
  const {
    cluster,
    psTasks = cluster?.ps?.length,
    psDevice = "/job:ps",
    workerDevice = "/job:worker",
  } = readOptions(caller, options, ["psTasks", "cluster", "psDevice", "workerDevice"]);
  checkAgree(caller, "psTasks or a cluster's servers", psTasks, cluster?.ps?.length);
  const count = checkInteger(caller, "psTasks", psTasks, 0);
  const server = parseDevice(psDevice);
  const worker = parseDevice(workerDevice);
  // For each graph, so that every replica deals its variables alike.
  const dealt = new WeakMap<object, number>();
  return (operation) => {
    const inner = parseDevice(operation.device);
    const isServed = applies(operation, variableHandleOp) && count > 0;
    const outer = { ...(isServed ? server : worker) };
    if (inner.job !== undefined && inner.job !== outer.job) return operation.device;
    if (isServed && inner.task === undefined) {
      const { recorder } = operation as GraphNode;
      const turn = dealt.get(recorder) ?? 0;
      dealt.set(recorder, turn + 1);
      outer.task = String(turn % count);
    }
    return formatDevice({ ...outer, ...inner });
  };
}
