import type { HostKernel } from "../../ir/kernel.ts";
import type { Device } from "./device.ts";
import type { Slot } from "./slot.ts";
import type { GpuStep } from "./step.ts";
import { STATUS } from "./wgsl/shader.ts";

/** The GPU work of one run, gathered into as few submissions as its waits allow. */
export class Commands {
  readonly #device: Device;
  readonly #gpu: GPUDevice;
  #encoder: GPUCommandEncoder | undefined = undefined;
  #pass: GPUComputePassEncoder | undefined = undefined;
  /** An upload jumps ahead of unsubmitted commands, so a buffer goes back only after them. */
  readonly #doneWith: GPUBuffer[] = [];

  constructor(device: Device) {
    this.#device = device;
    this.#gpu = device.connection.device;
  }

  #encoderOutsidePass(): GPUCommandEncoder {
    this.#pass?.end();
    this.#pass = undefined;
    return (this.#encoder ??= this.#gpu.createCommandEncoder());
  }

  copy(from: GPUBuffer, fromAt: number, to: GPUBuffer, toAt: number, length: number): void {
    this.#encoderOutsidePass().copyBufferToBuffer(from, 4 * fromAt, to, 4 * toAt, 4 * length);
  }

  #borrow(length: number): GPUBuffer {
    const buffer = this.#device.memory.take(length);
    this.#doneWith.push(buffer);
    return buffer;
  }

  /** The slot's buffer, holding its elements if it has any yet. */
  bufferOf(slot: Slot): GPUBuffer {
    const { memory } = this.#device;
    if (slot.lease !== undefined) memory.touch(slot.lease);
    else {
      memory.lease(slot, memory.take(slot.length));
      if (slot.host?.length)
        this.#gpu.queue.writeBuffer(slot.lease!.buffer, 0, slot.host as Float32Array<ArrayBuffer>);
    }
    return slot.lease!.buffer;
  }

  dropBuffer({ lease }: Slot): void {
    if (lease !== undefined) this.#doneWith.push(this.#device.memory.end(lease));
  }

  announceCheck(fail: NonNullable<HostKernel["fail"]>, values: Slot): void {
    const number = this.#borrow(1);
    this.#gpu.queue.writeBuffer(
      number,
      0,
      Uint32Array.of(this.#device.announce({ fail, type: values.type })),
    );
    this.copy(number, 0, this.#device.status, STATUS.runningCheck, 1);
  }

  dispatch(step: GpuStep, slots: readonly Slot[], written: readonly number[]): void {
    const { bound, packed, packedLength, scratchLength } = step.shaders;
    const buffers = [this.#device.status, ...bound.map((i) => this.bufferOf(slots[i]))];
    const shared = packed.size > 0 ? this.#borrow(packedLength) : undefined;
    if (shared !== undefined) buffers.push(shared);
    if (scratchLength !== undefined) buffers.push(this.#borrow(scratchLength));
    for (const [i, at] of packed)
      this.copy(this.bufferOf(slots[i]), 0, shared!, at, slots[i].length);
    step.encode((this.#pass ??= this.#encoderOutsidePass().beginComputePass()), buffers);
    for (const i of written) {
      const at = packed.get(i);
      if (at !== undefined) this.copy(shared!, at, this.bufferOf(slots[i]), 0, slots[i].length);
      slots[i].host = undefined;
    }
  }

  submit(results: readonly Slot[], variables: readonly Slot[]): void {
    if (this.#encoder === undefined) for (const slot of results) slot.markConfirmed();
    else this.#device.submit(this.#encoderOutsidePass(), results, variables);
    this.#encoder = undefined;
    // Last first, so that the next run gets the same buffers, and keeps its bind groups.
    for (const buffer of this.#doneWith.splice(0).reverse()) this.#device.memory.giveBack(buffer);
  }
}
