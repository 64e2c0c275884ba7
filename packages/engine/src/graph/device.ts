import { context } from "../core/context.ts";
import type { Operation } from "../core/operation.ts";
import type { Tensor } from "../core/tensor.ts";
import { InvalidArgumentError } from "../numeric/errors.ts";
import { callSynchronously, checkArity } from "../numeric/options.ts";
import {
  type DeviceSpec,
  formatDevice,
  LOCAL_DEVICE,
  matchesDevice,
  parseDevice,
} from "./device-name.ts";
import type { GraphNode } from "./node.ts";
import { GraphRecorder } from "./recorder.ts";

/** Gives a new operation its device. `operation.device` is what the inner scopes chose. */
export type DeviceFunction = (operation: Operation) => string;

/** Supplies the parts of a name that the inner scopes left out. */
export function fillingIn(outer: DeviceSpec): DeviceFunction {
  return (operation) => formatDevice({ ...outer, ...parseDevice(operation.device) });
}

/**
 * Places the callback's ops and variables on a device of a cluster, such as `"/job:ps"` or
 * `"/job:worker/task:1"`. Nested names are merged, and null lifts the enclosing ones.
 */
export function device<T>(nameOrFunction: string | DeviceFunction | null, callback: () => T): T {
  checkArity("device", arguments, ["nameOrFunction", "callback"]);
  const graph = context().recorder;
  const run = (): T => callSynchronously("device", callback);
  const isFunction = typeof nameOrFunction === "function";
  const spec = isFunction ? { job: "ps" } : parseDevice(nameOrFunction ?? "");
  if (graph instanceof GraphRecorder) {
    const choose = isFunction ? nameOrFunction : fillingIn(spec);
    const deviceFunctions =
      nameOrFunction === null ? [] : [choose, ...graph.placement.deviceFunctions];
    return graph.placing({ deviceFunctions }, run);
  }
  if (matchesDevice(LOCAL_DEVICE, spec)) return run();
  throw new InvalidArgumentError(
    `device: "${formatDevice(spec)}" is an unknown device. The only known one outside a graph is ` +
      `${LOCAL_DEVICE}. For a cluster, call tf.device inside graph.asDefault(() => …).`,
  );
}

/** In a graph, puts the callback's ops wherever the tensor or variable is. */
export function colocatedWith<T>(tensor: Tensor, callback: () => T): T {
  const graph = context().recorder;
  if (!(graph instanceof GraphRecorder)) return callback();
  return graph.placing({ anchor: graph.nodeOf(tensor) }, callback);
}

/** What a session can place operations on. */
export interface Devices {
  readonly known: readonly string[];
  /** For operations that name no other. */
  readonly home: string;
  /** Whether an operation on an unknown device runs on another. */
  readonly isSoft: boolean;
}

/** The full name of the device that runs an operation. */
export function assignDevice(operation: GraphNode, { known, home, isSoft }: Devices): string {
  const { leader } = operation;
  if (leader.recorder.outsideVariables.has(leader)) return LOCAL_DEVICE;
  if (leader.device === "") return home;
  const spec = parseDevice(leader.device);
  // "/job:ps" must mean the same server in every session.
  const candidates = spec.job === "ps" ? known : [home, ...known];
  const find = (): string | undefined => candidates.find((name) => matchesDevice(name, spec));
  const found = find();
  if (found !== undefined) return found;
  delete spec.device;
  if (isSoft || (leader.isImported && home === LOCAL_DEVICE)) return find() ?? home;
  throw new InvalidArgumentError(
    `Cannot assign a device for operation "${operation.name}": "${leader.device}" is an unknown ` +
      `device. The known ones are ${known.join(", ")}. For a cluster, give the session a target.`,
  );
}
