// Runs one device's share of each run. Every task has one, and so has the program that started them.
import { withContext } from "../core/context.ts";
import { tensorFromElements } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import { FailedPreconditionError } from "../numeric/errors.ts";
import { concat } from "../ops/join.ts";
import { pack, sizeInBytes, unpack } from "./packed.ts";
import type { Handle, Outcome, Partition, Peer, RunRequest, Stage, Values } from "./protocol.ts";
import { EAGER_CONTEXT, operationName, StageProgram } from "./stage-program.ts";

/** What a run needs of the device that it is on. */
export interface Host {
  withVariables<T>(handles: readonly Handle[], callback: (variables: Tensor[]) => T): T;
  /** Gives the runs whose gradients this one is to apply. */
  passBarrier?(atBarrier: NonNullable<Stage["atBarrier"]>): Promise<number[]>;
  /** Called after each stage, before other devices hear of it. */
  flush?(): Promise<void> | undefined;
}

interface Loaded {
  readonly partition: Partition;
  readonly constants: ReadonlyMap<string, Tensor>;
  readonly programs: readonly StageProgram[];
}

/** What has come for a run, which may be before its request. */
class Inbox {
  readonly values = new Map<string, Tensor>();
  readonly reported = new Set<number>();
  contributions: Partition["contributions"] = {};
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
    const contributions = members.map((runId) => {
      const inbox = this.#inboxes.get(runId);
      const contribution = inbox?.values.get(inbox.contributions[key]);
      if (contribution !== undefined) return contribution;
      throw new FailedPreconditionError(
        `SyncReplicasOptimizer: a replica sent no gradient for "${operationName(key)}" to this task. ` +
          `Every replica must put each variable on the same server, as replicaDeviceSetter does.`,
      );
    });
    return withContext(EAGER_CONTEXT, () => concat(contributions, 0));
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

  async run({ runId, planId, partition, feeds }: RunRequest, host: Host): Promise<Outcome> {
    const inbox = this.#inboxOf(runId)!;
    this.#latestRun = runId;
    try {
      if (partition !== undefined) {
        const programs = partition.stages.map((stage) => new StageProgram(stage));
        const constants = unpackAll(partition.constants);
        this.#plans.set(planId, {
          partition: { ...partition, constants: {} },
          constants,
          programs,
        });
      }
      const loaded = this.#plans.get(planId)!;
      inbox.contributions = loaded.partition.contributions;
      inbox.take(feeds);
      const bytesSent: Outcome["bytesSent"] = {};
      for (const [i, stage] of loaded.partition.stages.entries()) {
        await inbox.waitFor(stage.waitsFor);
        if (stage.atBarrier !== undefined) {
          const members = Int32Array.from(await host.passBarrier!(stage.atBarrier));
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
      return { fetched: await packAll(loaded.partition.fetches, inbox.values), bytesSent };
    } finally {
      this.#inboxes.delete(runId);
      await host.flush?.();
    }
  }
}
