// Writes each device's share of a run as plain data.
import { customGradientOp } from "../autodiff/custom-gradient.ts";
import { isOp } from "../core/op.ts";
import { Tensor } from "../core/tensor.ts";
import { variableHandleOp } from "../graph/graph-ops.ts";
import { applies, type GraphNode } from "../graph/node.ts";
import { uniqueId } from "../numeric/unique-id.ts";
import { constOp } from "../ops/constant.ts";
import { identityOp } from "../ops/shape.ts";
import { joinReplicasOp, type BarrierTerms } from "../optim/sync-replicas.ts";
import { pack } from "./packed.ts";
import type { Instruction, Partition, Stage } from "./protocol.ts";
import { schedule } from "./schedule.ts";
import { operationName } from "./stage-program.ts";
import { constantOf, type Step, type Steps } from "./steps.ts";

export interface Plan {
  readonly id: number;
  /** By device. */
  readonly partitions: ReadonlyMap<string, Partition>;
  /** For each fetch: the name that its value comes back under, the value itself, or null. */
  readonly fetched: readonly (string | Tensor | null)[];
  readonly barriers: readonly BarrierTerms[];
  /** The variables that it assigns whatever they held, as an initializer does. */
  readonly replaces: readonly string[];
  /** Settles once the partitions have their constants, which may have to come from the GPU. */
  readonly ready: Promise<unknown>;
}

function instructionFor({ name, use }: Step): Instruction {
  const { op, attrs } = use!;
  const inputs = use!.inputs.map((input) => input.name);
  // Its attribute is a function, which only the backward pass needs, and that is built by now.
  const isCustom = isOp(op, customGradientOp);
  if (!isCustom) return { name, type: op.type, label: op.label, attrs, inputs };
  return { name, type: identityOp.type, label: op.label, attrs: undefined, inputs: [inputs[0]] };
}

class Writer {
  readonly partitions = new Map<string, Partition>();
  readonly constants = new Map<Tensor, Set<Partition>>();
  readonly #stages = new Map<Step, Stage>();
  #count = 0;

  #partitionOn(device: string): Partition {
    const partition = this.partitions.get(device) ?? {
      stages: [],
      constants: {},
      feeds: [],
      fetches: new Set(),
      contributions: {},
    };
    this.partitions.set(device, partition);
    return partition;
  }

  /** Makes a step's value outlast its stage. A feed does so anyway. */
  #keep(step: Step): void {
    if (step.use !== undefined) this.#stages.get(step)!.outputs.add(step.name);
  }

  /** Has `earlier` report to the device of `later`, with its value if that is wanted. */
  #link(earlier: Step, later: Step, wantsValue: boolean): void {
    const from = this.#stages.get(earlier)!;
    const to = this.#stages.get(later)!;
    if (wantsValue && from !== to) this.#keep(earlier);
    if (earlier.device === later.device) return;
    to.waitsFor.add(from.id);
    const names = (from.reports[later.device] ??= new Set());
    if (wantsValue) names.add(earlier.name);
  }

  #addInstruction(step: Step, stage: Stage, partition: Partition): void {
    const { op, attrs, inputs } = step.use!;
    if (isOp(op, joinReplicasOp)) {
      const { key } = attrs as { key: string };
      partition.contributions[key] = inputs[0].name;
      stage.joins[step.name] = key;
      stage.inputs.add(step.name);
      return;
    }
    stage.instructions.push(instructionFor(step));
    for (const input of inputs) {
      const { name, dtype, staticShape: shape } = input;
      const operand = step.operands.find((each) => each.name === name);
      if (operand !== undefined) {
        if (!operand.use || this.#stages.get(operand) !== stage) stage.inputs.add(name);
      } else if (applies(input.op, constOp)) {
        stage.constants.add(name);
        this.constants.set(
          input,
          (this.constants.get(input) ?? new Set<Partition>()).add(partition),
        );
      } else if (
        applies(input.op, variableHandleOp) &&
        !stage.variables.some((v) => v.name === name)
      ) {
        const first = (input.op as GraphNode).recorder.perSession.get(input)?.item();
        stage.variables.push({ name, dtype, shape, isReplaced: op.variable === "replace", first });
      }
    }
  }

  addStage(steps: readonly Step[]): void {
    const [{ device, barrier, atBarrier }] = steps;
    const partition = this.#partitionOn(device);
    const stage: Stage = {
      id: this.#count++,
      waitsFor: new Set(),
      inputs: new Set(),
      constants: new Set(),
      variables: [],
      instructions: [],
      outputs: new Set(atBarrier?.isExit === false ? [steps[0].name] : []),
      reports: {},
      members: barrier?.name,
      joins: {},
      atBarrier,
    };
    partition.stages.push(stage);
    for (const step of steps) {
      this.#stages.set(step, stage);
      for (const earlier of step.after) this.#link(earlier, step, false);
      for (const operand of step.operands) this.#link(operand, step, true);
      if (barrier !== undefined) this.#link(barrier, step, true);
      if (step.use !== undefined) this.#addInstruction(step, stage, partition);
      else if (atBarrier === undefined) partition.feeds.push(step.name);
    }
  }

  addFetch(step: Step): string {
    this.#keep(step);
    this.#partitionOn(step.device).fetches.add(step.name);
    return step.name;
  }
}

export function writePlan({ all, fetched }: Steps): Plan {
  const writer = new Writer();
  for (const stage of schedule(all)) writer.addStage(stage);
  const packing = [...writer.constants].map(async ([tensor, partitions]) => {
    const packed = await pack(constantOf(tensor));
    for (const partition of partitions) partition.constants[tensor.name] = packed;
  });
  return {
    id: uniqueId(),
    partitions: writer.partitions,
    fetched: fetched.map((each) =>
      each === null || each instanceof Tensor ? each : writer.addFetch(each),
    ),
    barriers: all.flatMap(({ atBarrier }) => (atBarrier?.isExit === false ? atBarrier.terms : [])),
    replaces: [...writer.partitions.values()].flatMap(({ stages }) =>
      stages.flatMap(({ variables }) =>
        variables.filter(({ isReplaced }) => isReplaced).map(({ name }) => operationName(name)),
      ),
    ),
    ready: Promise.all(packing),
  };
}
