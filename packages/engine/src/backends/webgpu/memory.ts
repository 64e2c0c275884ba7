import { ResourceExhaustedError } from "../../numeric/errors.ts";
import type { Lease, Slot } from "./slot.ts";

// GPUBufferUsage's flags. Node has no such global.
export const USAGE = { mapRead: 1, copySource: 4, copyTarget: 8, uniform: 64, storage: 128 };

const LEAST_BUDGET = 256 * 2 ** 20;
/** What even the smallest buffer counts for, which bounds their number too. */
const LEAST_COST = 32 * 2 ** 10;

export const bytesOf = (length: number): number => Math.max(length, 1) * 4;
const costOf = (bytes: number): number => Math.max(bytes, LEAST_COST);

/**
 * The GPU's buffers: a pool, and the leases that tensors hold. Nobody says when a tensor is done
 * with, so past a budget the least recently used are moved to the host, where they are collected.
 */
export class GpuMemory {
  readonly #device: GPUDevice;
  readonly #pool = new Map<number, GPUBuffer[]>();
  /** In the order of their last use. */
  readonly #leases = new Set<Lease>();
  #budget = LEAST_BUDGET;
  #leasedCost = 0;
  #pooledCost = 0;

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  get isOverBudget(): boolean {
    return this.#leasedCost > this.#budget;
  }

  get isVacant(): boolean {
    return this.#leases.size === 0;
  }

  /** Refuses what one binding cannot hold. */
  checkFits(length: number, what: string): void {
    const { maxBufferSize, maxStorageBufferBindingSize } = this.#device.limits;
    const limit = Math.min(maxBufferSize, maxStorageBufferBindingSize);
    if (bytesOf(length) <= limit) return;
    throw new ResourceExhaustedError(
      `${what} of ${bytesOf(length)} bytes is more than this GPU can bind, ${limit} bytes. ` +
        `Work in smaller batches, or go back with await tf.setBackend("cpu").`,
    );
  }

  /** Widens the budget to fit a program twice over. */
  plan(lengths: readonly number[]): void {
    for (const length of lengths) this.checkFits(length, "A tensor");
    const cost = lengths.reduce((sum, length) => sum + costOf(bytesOf(length)), 0);
    this.#budget = Math.max(this.#budget, 2 * cost);
  }

  take(length: number): GPUBuffer {
    const size = bytesOf(length);
    const pooled = this.#pool.get(size)?.pop();
    if (pooled !== undefined) this.#pooledCost -= costOf(size);
    return (
      pooled ??
      this.#device.createBuffer({
        size,
        usage: USAGE.storage | USAGE.copySource | USAGE.copyTarget,
      })
    );
  }

  /** Only for a buffer whose last use has been submitted. */
  giveBack(buffer: GPUBuffer): void {
    if (this.#pooledCost + costOf(buffer.size) > this.#budget) this.emptyPool();
    this.#pooledCost += costOf(buffer.size);
    const sameSize = this.#pool.get(buffer.size) ?? [];
    sameSize.push(buffer);
    this.#pool.set(buffer.size, sameSize);
  }

  emptyPool(): void {
    for (const buffers of this.#pool.values()) for (const buffer of buffers) buffer.destroy();
    this.#pool.clear();
    this.#pooledCost = 0;
  }

  /** Destroys every buffer but those that hold a tensor's only copy. */
  keepOnlyOriginals(): void {
    this.emptyPool();
    for (const lease of this.#leases) {
      const slot = lease.slot.deref();
      if (slot === undefined || slot.host !== undefined) this.end(lease).destroy();
    }
  }

  lease(slot: Slot, buffer: GPUBuffer): void {
    slot.lease = { buffer, slot: new WeakRef(slot) };
    this.#leases.add(slot.lease);
    this.#leasedCost += costOf(buffer.size);
  }

  touch(lease: Lease): void {
    if (this.#leases.delete(lease)) this.#leases.add(lease);
  }

  /** Takes a buffer from its slot. */
  end(lease: Lease): GPUBuffer {
    if (this.#leases.delete(lease)) this.#leasedCost -= costOf(lease.buffer.size);
    const slot = lease.slot.deref();
    if (slot?.lease === lease) slot.lease = undefined;
    return lease.buffer;
  }

  /** The leases to end, oldest first, so that the rest come to this share of the budget. */
  beyond(share: number): Lease[] {
    let excess = this.#leasedCost - share * this.#budget;
    return [...this.#leases].filter(
      ({ buffer }) => (excess -= costOf(buffer.size)) + costOf(buffer.size) > 0,
    );
  }
}
