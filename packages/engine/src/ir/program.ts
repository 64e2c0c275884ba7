import type { ScalarType } from "../numeric/dtype.ts";
import type { Kernel } from "./kernel.ts";
import type { Store } from "./store.ts";

export interface BufferSpec {
  readonly type: ScalarType;
  readonly length: number;
}

export interface Step {
  readonly kernel: Kernel;
  /** Positions in the program's `buffers`. */
  readonly buffers: readonly number[];
  /** How many of them, from the first, are only read. */
  readonly readCount: number;
  /** The written buffers whose earlier contents are of no more use. */
  readonly fresh: readonly number[];
}

export interface Program {
  /** The inputs first. The rest are temporaries, already shared between values that never meet. */
  readonly buffers: readonly BufferSpec[];
  readonly inputCount: number;
  readonly steps: readonly Step[];
  readonly outputs: readonly number[];
  /** The inputs that the program overwrites. */
  readonly updated: readonly number[];
  /** The first step that overwrites an input. From there on nothing may throw or be interrupted. */
  readonly commitStep: number;
}

/** Runs a program. An output that is one of the inputs comes back as that very store. */
export type Executable = (inputs: readonly Store[]) => Store[];

export interface Backend {
  readonly name: string;
  /** Keys the program caches. Two devices of one kind have different keys. */
  readonly key: string;
  /** Without it, ops on float32 and narrower do their sums and their functions in float32. */
  readonly hasFloat64: boolean;
  prepare(program: Program): Executable;
}
