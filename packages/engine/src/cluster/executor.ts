// Runs one device's share of each run. Every task has one, and so has the program that started them.
import { withContext } from "../core/context.ts";
import { tensorFromElements } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import { FailedPreconditionError } from "../numeric/errors.ts";
import { concat } from "../ops/join.ts";
import { pack, sizeInBytes, unpack } from "./packed.ts";
import type { Handle, Order, Outcome, Part, Peer, Stage, Values } from "./protocol.ts";
import { operationName, StageProgram, UNSEEN } from "./stage-program.ts";

/** What a run needs of the device that it is on. */
export interface Host {
  withVariables<T>(handles: readonly Handle[], callback: (variables: Tensor[]) => T): T;
  /** Gives the runs whose gradients this one is to apply. */
  meet?(meets: NonNullable<Stage["meets"]>): Promise<number[]>;
  /** Called after each stage, before other devices hear of it. */
  flush?(): Promise<void> | undefined;
}

interface Loaded {
  readonly part: Part;
  readonly constants: ReadonlyMap<string, Tensor>;
  readonly programs: readonly StageProgram[];
}

/** What has come for a run, which may be before its order. */
class Inbox {
  readonly values = new Map<string, Tensor>();
  readonly reported = new Set<number>();
  offers: Part["offers"] = {};
  #failure: { error: unknown } | undefined;
  wake: (() => void) | undefined;

  fail(error: unknown): void {
    this.#failure ??= { error };
    this.wake?.();
  }

  take(values: Values): void {
    for (const [name, packed] of Object.entries(values)) this.values.set(name, unpack(packed));
  }

  async waitFor(stages: Iterable<number>): Promise<void> {
    while (!this.#failure && ![...stages].every((id) => this.reported.has(id))) {
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
    if (this.#failure) throw this.#failure.error;
  }
}

export async function packAll(
  names: Iterable<string>,
  values: ReadonlyMap<string, Tensor>,
): Promise<Values> {
  const pairs = [...names].map(async (name) => [name, await pack(values.get(name)!)] as const);
  return Object.fromEntries(await Promise.all(pairs));
}

export function bytesIn(values: Values): number {
  return Object.values(values).reduce((total, packed) => total + sizeInBytes(packed), 0);
}

export function unpackAll(values: Values): Map<string, Tensor> {
  const named = Object.entries(values);
  return new Map(named.map(([name, packed]) => [name, unpack(packed, operationName(name))]));
}

export class Executor implements Peer {
  /** By device. */
  readonly peers = new Map<string, Peer>();
  readonly #plans = new Map<number, Loaded>();
  readonly #inboxes = new Map<number, Inbox>();
  #latestRun = 0;

  #inboxOf(runId: number): Inbox | undefined {
    if (runId > this.#latestRun && !this.#inboxes.has(runId)) this.#inboxes.set(runId, new Inbox());
    return this.#inboxes.get(runId);
  }

  report(runId: number, stageId: number, values: Values): void {
    const inbox = this.#inboxOf(runId);
    try {
      inbox?.take(values);
      inbox?.reported.add(stageId);
      inbox?.wake?.();
    } catch (error) {
      inbox?.fail(error);
    }
  }

  abort(runId: number): void {
    this.#inboxes.get(runId)?.fail(new Error("The run has failed on another device."));
  }

  forget(planId: number): void {
    this.#plans.delete(planId);
  }

  #join(key: string, members: readonly number[]): Tensor {
    const offers = members.map((runId) => {
      const inbox = this.#inboxes.get(runId);
      const offer = inbox?.values.get(inbox.offers[key]);
      if (offer !== undefined) return offer;
      throw new FailedPreconditionError(
        `SyncReplicasOptimizer: a replica sent no gradient for "${operationName(key)}" to this task. ` +
          `Every replica must put each variable on the same server, as replicaDeviceSetter does.`,
      );
    });
    return withContext(UNSEEN, () => concat(offers, 0));
  }

  /** Returns false if it is part of an update that another replica runs. */
  #compute(
    stage: Stage,
    program: StageProgram,
    { constants }: Loaded,
    { values }: Inbox,
    host: Host,
  ): boolean {
    const members = stage.members && (values.get(stage.members)!.store().readSync() as Int32Array);
    if (members && members.length === 0) return false;
    for (const [name, key] of Object.entries(stage.joins))
      values.set(name, this.#join(key, [...(members as Int32Array)]));
    if (stage.instructions.length === 0) return true;
    const outputs = host.withVariables(stage.variables, (variables) =>
      program.run(
        [...stage.inputs].map((name) => values.get(name)!),
        () => [
          ...[...stage.constants].map((name) => [name, constants.get(name)!] as const),
          ...stage.variables.map(({ name }, i) => [name, variables[i]] as const),
        ],
      ),
    );
    for (const [i, name] of [...stage.outputs].entries()) values.set(name, outputs[i]);
    return true;
  }

  async run({ runId, planId, part, feeds }: Order, host: Host): Promise<Outcome> {
    const inbox = this.#inboxOf(runId)!;
    this.#latestRun = runId;
    try {
      if (part !== undefined) {
        const programs = part.stages.map((stage) => new StageProgram(stage));
        const constants = unpackAll(part.constants);
        this.#plans.set(planId, { part: { ...part, constants: {} }, constants, programs });
      }
      const loaded = this.#plans.get(planId)!;
      inbox.offers = loaded.part.offers;
      inbox.take(feeds);
      const bytesSent: Outcome["bytesSent"] = {};
      for (const [i, stage] of loaded.part.stages.entries()) {
        await inbox.waitFor(stage.waitsFor);
        if (stage.meets !== undefined) {
          const members = Int32Array.from(await host.meet!(stage.meets));
          const list = tensorFromElements("int32", [members.length], members);
          for (const name of stage.outputs) inbox.values.set(name, list);
        }
        const hasRun = this.#compute(stage, loaded.programs[i], loaded, inbox, host);
        await host.flush?.();
        for (const [device, names] of Object.entries(stage.reports)) {
          const values = hasRun ? await packAll(names, inbox.values) : {};
          bytesSent[device] = (bytesSent[device] ?? 0) + bytesIn(values);
          void this.peers.get(device)!.report(runId, stage.id, values);
        }
      }
      return { fetched: await packAll(loaded.part.fetches, inbox.values), bytesSent };
    } finally {
      this.#inboxes.delete(runId);
      await host.flush?.();
    }
  }
}
