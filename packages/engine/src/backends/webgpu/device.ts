import QuickLRU from "quick-lru";
import type { HostKernel } from "../../ir/kernel.ts";
import type { ScalarType } from "../../numeric/dtype.ts";
import { ResourceExhaustedError, UnavailableError } from "../../numeric/errors.ts";
import { TYPED_ARRAYS } from "../../numeric/host-array.ts";
import type { Connection } from "./adapter.ts";
import { bytesOf, GpuMemory, USAGE } from "./memory.ts";
import type { Slot } from "./slot.ts";
import { STATUS } from "./wgsl/shader.ts";

const ERROR_FILTERS: readonly GPUErrorFilter[] = ["validation", "internal", "out-of-memory"];
/** Submissions hold memory until they have run, and a synchronous loop never waits by itself. */
const MOST_UNCONFIRMED = 1024;
const MOST_BYTES_IN_ONE_READ = 64 * 2 ** 20;
const MOST_BYTES_KEPT_FOR_READS = 32 * 2 ** 20;
const MAP_FOR_READING = 1;

/** What one submission wrote. It is unconfirmed until the GPU has reported back. */
interface Submission {
  readonly results: readonly Slot[];
  readonly variables: readonly Slot[];
  /** How many checks had been started by its end. */
  readonly checkCount: number;
}

interface Check {
  readonly fail: NonNullable<HostKernel["fail"]>;
  readonly type: ScalarType;
}

/** A GPU, and what is known of the work that it has been sent. */
export class Device {
  readonly connection: Connection;
  readonly memory: GpuMemory;
  readonly status: GPUBuffer;
  lost: Error | undefined = undefined;
  readonly #pipelines = new QuickLRU<string, GPUComputePipeline>({ maxSize: 512 });
  #unconfirmed: Submission[] = [];
  #checks: Check[] = [];
  #spareStaging: GPUBuffer | undefined = undefined;

  constructor(connection: Connection) {
    const { device } = connection;
    this.connection = connection;
    this.memory = new GpuMemory(device);
    const usage = USAGE.storage | USAGE.uniform | USAGE.copySource | USAGE.copyTarget;
    this.status = device.createBuffer({ size: bytesOf(STATUS.length), usage });
    for (const filter of ERROR_FILTERS) device.pushErrorScope(filter);
    void device.lost.then(({ message }) => this.#lose(message));
  }

  #lose(reason: string): Error {
    return (this.lost ??= new UnavailableError(
      `The GPU was lost (${reason}), and with it the values that were only there. ` +
        `Call await tf.setBackend("webgpu") or "cpu", and make those tensors and variables again.`,
    ));
  }

  get isConfirmed(): boolean {
    return this.#unconfirmed.length === 0;
  }

  get isFarBehind(): boolean {
    return this.#unconfirmed.length >= MOST_UNCONFIRMED;
  }

  pipelineFor(source: string): GPUComputePipeline {
    const { device } = this.connection;
    const pipeline =
      this.#pipelines.get(source) ??
      device.createComputePipeline({
        layout: "auto",
        compute: { module: device.createShaderModule({ code: source }) },
      });
    this.#pipelines.set(source, pipeline);
    return pipeline;
  }

  /** Returns the number by which the GPU will say that this check failed. */
  announce(check: Check): number {
    return this.#checks.push(check) - 1;
  }

  submit(encoder: GPUCommandEncoder, results: readonly Slot[], variables: readonly Slot[]): void {
    this.connection.device.queue.submit([encoder.finish()]);
    this.#unconfirmed.push({ results, variables, checkCount: this.#checks.length });
  }

  #markFailed(slots: readonly Slot[], error: Error): Error {
    for (const slot of slots) {
      slot.error = error;
      slot.host = undefined;
      if (slot.lease !== undefined) this.memory.end(slot.lease).destroy();
    }
    return error;
  }

  async #takeErrors(): Promise<Error | undefined> {
    const { device } = this.connection;
    const popped = ERROR_FILTERS.map(() => device.popErrorScope());
    for (const filter of ERROR_FILTERS) device.pushErrorScope(filter);
    const [outOfMemory, ...others] = await Promise.all(popped);
    if (outOfMemory !== null) {
      return new ResourceExhaustedError(
        `The GPU is out of memory (${outOfMemory.message}). Work in smaller batches.`,
      );
    }
    const other = others.find((error) => error !== null);
    return other && new UnavailableError(`The GPU refused some work: ${other.message}`);
  }

  #stagingFor(size: number): GPUBuffer {
    const spare = this.#spareStaging;
    this.#spareStaging = undefined;
    if (spare !== undefined && spare.size >= size) return spare;
    spare?.destroy();
    return this.connection.device.createBuffer({ size, usage: USAGE.mapRead | USAGE.copyTarget });
  }

  /** The bytes of the status, and then of each slot. */
  async #readBack(slots: readonly Slot[]): Promise<ArrayBuffer[]> {
    const { device } = this.connection;
    const sources = [this.status, ...slots.map(({ lease }) => lease!.buffer)];
    let size = 0;
    const starts = sources.map((source) => (size += source.size) - source.size);
    const staging = this.#stagingFor(size);
    const encoder = device.createCommandEncoder();
    sources.forEach((source, i) =>
      encoder.copyBufferToBuffer(source, 0, staging, starts[i], source.size),
    );
    encoder.clearBuffer(this.status);
    device.queue.submit([encoder.finish()]);
    const [mapping, errors] = await Promise.allSettled([
      staging.mapAsync(MAP_FOR_READING, 0, size),
      this.#takeErrors(),
    ]);
    try {
      if (errors.status === "fulfilled" && errors.value !== undefined) throw errors.value;
      if (mapping.status === "rejected") throw this.#lose(String(mapping.reason));
      const bytes = staging.getMappedRange(0, size);
      const parts = starts.map((start, i) => bytes.slice(start, starts[i + 1]));
      staging.unmap();
      if (staging.size <= MOST_BYTES_KEPT_FOR_READS) this.#spareStaging = staging;
      return parts;
    } finally {
      if (this.#spareStaging !== staging) staging.destroy();
    }
  }

  /** Waits for all that was sent, and brings the slots to the host. Throws what went wrong on the way. */
  async confirm(slots: readonly Slot[]): Promise<void> {
    const submissions = this.#unconfirmed;
    const checks = this.#checks;
    this.#unconfirmed = [];
    this.#checks = [];
    const [bytes, ...elements] = await this.#readBack(slots).catch((error: Error) => {
      // Any buffer may be the one that was never allocated, but what the host holds is sound.
      this.memory.keepOnlyOriginals();
      this.connection.device.queue.writeBuffer(this.status, 0, new Uint32Array(STATUS.length));
      const written = submissions.flatMap(({ results, variables }) => [...results, ...variables]);
      throw this.#markFailed(
        written.filter(({ host }) => host === undefined),
        error,
      );
    });
    const status = new Uint32Array(bytes, 0, STATUS.length);
    const failed = status[STATUS.failures] > 0 ? status[STATUS.failedCheck] : Infinity;
    for (const { results, checkCount } of submissions)
      if (checkCount <= failed) for (const slot of results) slot.markConfirmed();
    if (failed < Infinity) {
      const [value] = new TYPED_ARRAYS[checks[failed].type]!(bytes, 4 * STATUS.value, 1);
      const skipped = submissions.filter(({ checkCount }) => checkCount > failed);
      throw this.#markFailed(
        skipped.flatMap(({ results }) => results),
        checks[failed].fail(value, status[STATUS.position]),
      );
    }
    slots.forEach(
      (slot, i) => (slot.host = new TYPED_ARRAYS[slot.type]!(elements[i], 0, slot.length)),
    );
  }

  /** Moves tensors to the host until the GPU holds this share of its budget. */
  async spill(share: number): Promise<void> {
    const leases = this.memory.beyond(share);
    while (leases.length > 0) {
      let room = MOST_BYTES_IN_ONE_READ;
      const fitting = leases.findIndex(({ buffer }) => (room -= buffer.size) < 0);
      const batch = leases.splice(0, fitting < 0 ? leases.length : fitting + 1);
      const live = batch.flatMap(({ slot }) => slot.deref() ?? []);
      await this.confirm(live.filter(({ host }) => host === undefined));
      for (const lease of batch) this.memory.giveBack(this.memory.end(lease));
    }
  }
}
