import type { Program } from "../../ir/program.ts";
import { allocate } from "../../numeric/host-array.ts";
import { compileToJs, type JsKernel } from "../js/kernels.ts";
import { Commands } from "./commands.ts";
import type { Device } from "./device.ts";
import { type Placement, placeSteps } from "./placement.ts";
import type { Steps } from "./queue.ts";
import type { Slot } from "./slot.ts";
import { GpuStep } from "./step.ts";
import { existsOnGpu } from "./wgsl/expressions.ts";

/** Keeps the GPU's memory and its backlog within bounds, before a job adds to them. */
function* makeRoom(device: Device): Steps {
  if (device.memory.isOverBudget) yield device.spill(1 / 2);
  else if (device.isFarBehind) yield device.confirm([]);
}

/** One program on one device. Each step is compiled when it is first run on either side. */
export class Execution {
  readonly placements: readonly Placement[];
  readonly #program: Program;
  readonly #device: Device;
  readonly #onHost: JsKernel[] = [];
  readonly #onGpu: GpuStep[] = [];

  constructor(program: Program, device: Device) {
    this.#program = program;
    this.#device = device;
    this.placements = placeSteps(program);
    if (!this.placements.includes("gpu")) return;
    device.memory.plan(
      program.buffers.filter(({ type }) => existsOnGpu(type)).map(({ length }) => length),
    );
  }

  #compiled(position: number): GpuStep {
    const { steps, buffers } = this.#program;
    return (this.#onGpu[position] ??= new GpuStep(this.#device, steps[position], buffers));
  }

  /** `slots` has one for each of the program's buffers. Those of `results` outlive the run. */
  *run(slots: readonly Slot[], results: readonly Slot[], isOnHost: boolean): Steps {
    const { steps, inputCount, updated } = this.#program;
    const device = this.#device;
    if (device.lost !== undefined) throw device.lost;
    yield* makeRoom(device);
    for (const { error } of slots) if (error !== undefined) throw error;
    const placements = isOnHost ? steps.map(() => "host") : this.placements;
    // A step that the GPU cannot hold must be refused before any variable changes.
    placements.forEach((placement, position) => placement === "gpu" && this.#compiled(position));

    const commands = new Commands(device);
    const variables = updated.map((input) => slots[input]);
    let made: readonly Slot[] = [];
    try {
      for (const [position, { kernel, buffers, readCount, fresh }] of steps.entries()) {
        const isMissing = (i: number): boolean =>
          slots[i].host === undefined && slots[i].lease !== undefined;
        const onGpuOnly = buffers.filter(
          (i, at) => isMissing(i) && (at < readCount || !fresh.includes(i)),
        );
        const placement = placements[position];
        const written = buffers.slice(readCount);
        if (placement === "gpu" || (placement === "hostIfThere" && onGpuOnly.length > 0)) {
          if (kernel.kind === "host") commands.announceCheck(kernel.fail!, slots[buffers[1]]);
          commands.dispatch(this.#compiled(position), slots, written);
          continue;
        }
        if (onGpuOnly.length > 0) {
          commands.submit([], variables);
          yield device.confirm([...new Set(onGpuOnly)].map((i) => slots[i]));
        }
        const run = (this.#onHost[position] ??= compileToJs(kernel, buffers.length));
        run(buffers.map((i) => (slots[i].host ??= allocate(slots[i].type, slots[i].length))));
        for (const i of written) commands.dropBuffer(slots[i]);
      }
      made = results;
    } finally {
      for (const slot of slots.slice(inputCount))
        if (!results.includes(slot)) commands.dropBuffer(slot);
      commands.submit(made, variables);
    }
    for (const slot of results) if (slot.length === 0) slot.host ??= allocate(slot.type, 0);
  }
}
