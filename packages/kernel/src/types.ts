import type { Output } from "./outputs.ts";

/** "dead" is a kernel that was disposed, or whose worker could not be started again. */
export type KernelStatus = "starting" | "idle" | "busy" | "dead";

export interface KernelOptions {
  /** Lets cells in a page reach the network. Off by default. Cells in Node always can. */
  allowNetwork?: boolean;
}

export interface ExecuteOptions {
  /**
   * Called with each new output while the cell runs, and afterwards for what its timers and
   * promises print or throw. Console text arrives in pieces.
   */
  onOutput?: (output: Output) => void;
  /**
   * Called with all of the cell's outputs whenever they change, with console text joined and
   * live figures up to date. The list is new each time; unchanged outputs keep their identity.
   */
  onOutputsChange?: (outputs: readonly Output[]) => void;
}

export interface CellError {
  name: string;
  message: string;
  /** Where in the executed cell, counted from 1. */
  line: number;
  column: number;
}

export interface ExecuteReply {
  status: "ok" | "error" | "interrupted";
  /** Counts from 1 since the last restart; `null` for a cell that was cancelled in the queue. */
  executionCount: number | null;
  outputs: Output[];
  error?: CellError;
}

export interface VariableInfo {
  name: string;
  /** "Tensor", "Variable", a class's name, or what `typeof` gives. */
  type: string;
  /** One short line. */
  preview: string;
  /** This and the rest are given for tensors, variables and typed arrays. */
  dtype?: string;
  /** As `staticShape`: in a graph, `null` stands for what is unknown. */
  shape?: readonly (number | null)[] | null;
  bytes?: number;
  nanCount?: number;
  infinityCount?: number;
}

export interface Kernel {
  readonly status: KernelStatus;
  /** Runs a cell after those already queued. A failure of the cell is a reply, not a rejection. */
  execute(code: string, options?: ExecuteOptions): Promise<ExecuteReply>;
  /**
   * Stops the running cell, cancels the queued ones and keeps the variables. Gives `false` when
   * the cell has not stopped after a second, so that only `restart` will end it.
   */
  interrupt(): Promise<boolean>;
  /** The names that cells have declared, oldest first. It waits while a cell is computing. */
  variables(): Promise<VariableInfo[]>;
  /** Replaces the worker. Variables are lost, and unfinished cells end as "interrupted". */
  restart(): Promise<void>;
  dispose(): Promise<void>;
}
