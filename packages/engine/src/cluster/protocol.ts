// What the devices of a cluster tell each other. Devices and tensors go by their full names.
import type { Spec } from "../core/op.ts";
import type { BarrierTerms } from "../optim/sync-replicas.ts";
import type { Packed } from "./packed.ts";

/** One use of an op. */
export interface Instruction {
  /** Of the tensor that it makes. */
  readonly name: string;
  readonly type: string;
  readonly label: string;
  readonly attrs: unknown;
  readonly inputs: readonly string[];
}

/** A variable that a stage uses. */
export interface Handle extends Spec {
  readonly name: string;
  /** Whether the stage starts by assigning the whole of it. */
  readonly isReplaced: boolean;
  /** The value of a step count that nobody has initialised. */
  readonly first: number | undefined;
}

/** What one device runs without a pause, as one compiled program. */
export interface Stage {
  readonly id: number;
  /** The stages of other devices that must have reported. */
  readonly waitsFor: Set<number>;
  /** The values that it takes from feeds and earlier stages. */
  readonly inputs: Set<string>;
  readonly constants: Set<string>;
  readonly variables: Handle[];
  readonly instructions: Instruction[];
  /** The values that outlast it. */
  readonly outputs: Set<string>;
  /** The devices that wait for it, each with the values that it is to get. */
  readonly reports: Record<string, Set<string>>;
  /** In an update that replicas share: the value that lists their runs, or is empty in all but one. */
  readonly members: string | undefined;
  /** The inputs that are joined from all those runs, each with the key that they contribute it under. */
  readonly joins: Record<string, string>;
  /** In place of instructions: where a run enters or leaves the barrier that the replicas share. */
  readonly atBarrier: { readonly terms: BarrierTerms; readonly isExit: boolean } | undefined;
}

/** One device's share of a run. */
export interface Partition {
  readonly stages: Stage[];
  readonly constants: Record<string, Packed>;
  readonly feeds: string[];
  readonly fetches: Set<string>;
  /** What it contributes to other replicas' updates: a tensor for each key. */
  readonly contributions: Record<string, string>;
}

export type Values = Record<string, Packed>;

export interface RunRequest {
  /** Each is higher than the last. */
  readonly runId: number;
  readonly planId: number;
  /** Sent with the plan's first run. */
  readonly partition: Partition | undefined;
  readonly feeds: Values;
}

export interface Outcome {
  readonly fetched: Values;
  /** By the device that they went to. */
  readonly bytesSent: Record<string, number>;
}

export interface Peer {
  /** A stage has finished, and these are the values that the receiver needs of it. */
  report(runId: number, stageId: number, values: Values): unknown;
}

/** What a task can ask of the program that started it. */
export interface ClientApi extends Peer {
  print(lines: string[]): void;
}

export interface TaskApi extends Peer {
  connect(ports: Record<string, MessagePort>): void;
  run(request: RunRequest): Promise<Outcome>;
  abort(runId: number): void;
  forget(planId: number): void;
  listVariables(): { name: string; dtype: string; shape: readonly number[] }[];
}
