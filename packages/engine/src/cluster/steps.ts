// A run as steps: what each computes, on which device, and what it must come after.
import { type Application, isOp } from "../core/op.ts";
import type { Operation } from "../core/operation.ts";
import { Tensor } from "../core/tensor.ts";
import { assignDevice, type Devices } from "../graph/device.ts";
import { LOCAL_DEVICE } from "../graph/device-name.ts";
import { placeholderOp, variableHandleOp } from "../graph/graph-ops.ts";
import { applicationsOf, applies, type GraphNode, neededBy } from "../graph/node.ts";
import { unfed } from "../graph/replay.ts";
import { ValueError } from "../numeric/errors.ts";
import { constOp } from "../ops/constant.ts";
import { printOp } from "../ops/debugging.ts";
import { type BarrierTerms, meetReplicasOp } from "../optim/sync-replicas.ts";
import { readOp } from "../state/variable-ops.ts";

export interface Step {
  readonly name: string;
  readonly device: string;
  /** Absent for a feed, and at either end of a barrier. */
  readonly use?: Omit<Application, "output">;
  readonly atBarrier?: { readonly terms: BarrierTerms; readonly isExit: boolean };
  /** For a step of the replicas' shared update, the barrier at which they wait for each other. */
  readonly barrier?: Step | undefined;
  /** The steps whose results it takes. */
  readonly operands: readonly Step[];
  /** All that it comes after, those included. */
  readonly after: Set<Step>;
}

export interface Steps {
  /** Each after all that it waits for. */
  readonly all: readonly Step[];
  /** For each fetch: its step, its value if it is a constant, or null for an operation. */
  readonly fetched: readonly (Step | Tensor | null)[];
}

export const isServer = (device: string): boolean => device.startsWith("/job:ps/");
export const constantOf = ({ op }: Tensor): Tensor =>
  (op.application!.attrs as { value: Tensor }).value;

/** Stands for the console among the variables, so that what is printed keeps its order. */
const CONSOLE = {};

class StepList {
  readonly all: Step[] = [];
  readonly byTensor = new Map<Tensor, Step>();
  readonly #devices: Devices;
  /** What to wait for, to wait for an operation. */
  readonly #ends = new Map<Operation, readonly Step[]>();
  readonly #accesses = new Map<object, { write?: Step; reads: Step[] }>();
  /** Each worker's latest step, apart from those that follow a variable. */
  readonly #latest = new Map<string, Step>();
  /** The last step of each barrier that has been left. */
  readonly #barrierExits = new Map<Step | undefined, Step>();

  constructor(devices: Devices) {
    this.#devices = devices;
  }

  #push(step: Omit<Step, "after">, before: readonly (Step | undefined)[]): Step {
    const known = [...step.operands, ...before].filter((each) => each !== undefined);
    // What follows the shared update must wait for the replica that runs it.
    const after = new Set(known.map((each) => this.#barrierExits.get(each.barrier) ?? each));
    this.all.push({ ...step, after });
    return this.all.at(-1)!;
  }

  /** Reads and writes of one variable keep the order in which they were made, as in a local run. */
  #access(state: object, isWrite: boolean, add: (before: (Step | undefined)[]) => Step): Step {
    const { write, reads } = this.#accesses.get(state) ?? { reads: [] as Step[] };
    const step = add(isWrite ? [write, ...reads] : [write]);
    if (!isWrite) reads.push(step);
    this.#accesses.set(state, isWrite ? { write: step, reads: [] } : { write, reads });
    return step;
  }

  /** The step that gives a tensor to another, which may be part of a shared update. */
  resultOf(tensor: Tensor, barrier?: Step): Step | undefined {
    const step = this.byTensor.get(tensor);
    if (step?.barrier === undefined || step.barrier === barrier) return step;
    throw new ValueError(
      `run: "${tensor.name}" is part of an update that only one of the replicas runs. ` +
        `Fetch the variables instead.`,
    );
  }

  #addUse(node: GraphNode, device: string, application: Application, controls: Step[]): Step {
    const { op, attrs, output } = application;
    const inputs = node.application === undefined ? application.inputs : node.inputs;
    const barrier = node.controlInputs
      .map(({ outputs }) => this.byTensor.get(outputs[0]))
      .find((step) => step?.atBarrier !== undefined);
    const operands = inputs.flatMap((input) => this.resultOf(input, barrier) ?? []);
    const isWrite = op.variable !== undefined && op.variable !== "read";
    const isFree = !isServer(device) && device !== LOCAL_DEVICE && node.anchor === undefined;
    const earlier = [
      ...controls,
      ...inputs.flatMap((input) => (this.byTensor.has(input) ? [] : this.#ends.get(input.op)!)),
      // A server writes, and counts a step, only once the workers have done their part of it.
      ...(isWrite && isServer(device) ? this.#latest.values() : []),
      isFree ? this.#latest.get(device) : undefined,
    ];
    const step = { name: output.name, device, use: { op, attrs, inputs }, barrier, operands };
    const add = (before: (Step | undefined)[]): Step => this.#push(step, [...earlier, ...before]);
    const state = op.variable ? inputs[0] : isOp(op, printOp) ? CONSOLE : undefined;
    const added = state ? this.#access(state, isWrite || state === CONSOLE, add) : add([]);
    if (isFree) this.#latest.set(device, added);
    return added;
  }

  #addBarrier(name: string, terms: BarrierTerms, controls: Step[]): Step {
    if (this.all.some(({ atBarrier }) => atBarrier?.terms.key === terms.key)) {
      throw new ValueError(
        "run: this run holds the steps of two replicas, which would wait for each other. " +
          "Give each its own run, as in Promise.all(steps.map((step) => session.run(step))).",
      );
    }
    const atBarrier = { terms, isExit: false };
    return this.#push({ name, device: LOCAL_DEVICE, atBarrier, operands: [] }, controls);
  }

  add(node: GraphNode, isFed: (tensor: Tensor) => boolean): void {
    const device = assignDevice(node, this.#devices);
    const isCut = node.outputs.length > 0 && node.outputs.every(isFed);
    const controls = isCut ? [] : node.controlInputs.flatMap((each) => this.#ends.get(each)!);
    const steps = applicationsOf(node).flatMap((application) => {
      const { op, attrs, output } = application;
      let step: Step;
      if (isFed(output)) step = this.#push({ name: output.name, device, operands: [] }, []);
      else if (isOp(op, placeholderOp)) throw unfed(output);
      // These are not steps: a stage that needs one is given it directly.
      else if (isOp(op, constOp, variableHandleOp)) return [];
      else if (isOp(op, meetReplicasOp))
        step = this.#addBarrier(output.name, attrs as BarrierTerms, controls);
      else step = this.#addUse(node, device, application, controls);
      this.byTensor.set(output, step);
      return step;
    });
    this.#ends.set(node, steps.length > 0 ? steps : [...new Set(controls)]);
  }

  /** Ends a barrier, after all the steps of its update. */
  leaveBarrier(operation: Operation): void {
    const barrier = this.byTensor.get(operation.outputs[0])!;
    if (barrier.atBarrier === undefined) return;
    const update = this.all.filter((step) => step.barrier === barrier);
    const atBarrier = { ...barrier.atBarrier, isExit: true };
    const step = { name: `${barrier.name}/over`, device: LOCAL_DEVICE, atBarrier, operands: [] };
    this.#barrierExits.set(barrier, this.#push(step, [barrier, ...update]));
  }

  /** A fetched variable is read last, after the run's writes. */
  addLastRead(handle: Tensor): Step {
    const device = assignDevice(handle.op as GraphNode, this.#devices);
    const use = { op: readOp, attrs: undefined, inputs: [handle] };
    const step = { name: `${handle.op.name}:last`, device, use, operands: [] };
    return this.#access(handle, false, (before) => this.#push(step, before));
  }
}

export function stepsOf(
  fetches: readonly (Tensor | GraphNode)[],
  isFed: (tensor: Tensor) => boolean,
  devices: Devices,
): Steps {
  const roots = fetches.map((fetch) => (fetch instanceof Tensor ? fetch.op : fetch));
  const needed = neededBy(roots, isFed) as GraphNode[];
  const lastToWait = new Map<Operation, Operation>();
  for (const node of needed) {
    for (const each of [node, ...node.controlInputs]) {
      if (applies(each, meetReplicasOp)) lastToWait.set(each, node);
    }
  }
  const list = new StepList(devices);
  for (const node of needed) {
    list.add(node, isFed);
    for (const [barrier, last] of lastToWait) if (last === node) list.leaveBarrier(barrier);
  }
  const results = new Map(
    [...new Set(fetches)].map((fetch) => {
      if (!(fetch instanceof Tensor)) return [fetch as object, null as Step | Tensor | null];
      const isConstant = applies(fetch.op, constOp);
      return [
        fetch,
        list.resultOf(fetch) ?? (isConstant ? constantOf(fetch) : list.addLastRead(fetch)),
      ];
    }),
  );
  return { all: list.all, fetched: fetches.map((fetch) => results.get(fetch)!) };
}
