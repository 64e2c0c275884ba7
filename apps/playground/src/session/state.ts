import type { BackendState, ControlValue, KernelStatus } from "@halfstep/kernel";
import { createCell } from "@halfstep/kernel/notebook";
import type { Cell, Notebook } from "@halfstep/kernel/notebook";
import { createStore } from "zustand/vanilla";
import type { StoreApi } from "zustand/vanilla";

/** A cell's latest run on the present kernel. */
export interface Run {
  /** Larger for a later run. */
  order: number;
  source: string;
  milliseconds: number;
  wasInterrupted: boolean;
  /** The line that threw. */
  errorLine?: number;
}

export interface Notice {
  /** A new notice replaces the one with its id. */
  id: string;
  tone: "info" | "problem";
  text: string;
  actions?: { label: string; run: () => void }[];
}

export interface SessionState extends Notebook {
  /** Counts the user's edits. Running a cell is not one. */
  edits: number;
  selectedId: string;
  /** The other end of the selection, which is `selectedId` when one cell is selected. */
  anchorId: string;
  /** Whether keys go to the selected cell's editor or to command mode. */
  mode: "command" | "edit";
  /** A new object asks the selected cell to take the keyboard, with the caret at that offset. */
  focusRequest: { caret?: number } | undefined;
  status: KernelStatus;
  runningId: string | undefined;
  queuedIds: readonly string[];
  runs: ReadonlyMap<string, Run>;
  staleIds: ReadonlySet<string>;
  /** The cells whose outputs are folded away. */
  foldedIds: ReadonlySet<string>;
  /** Where the reader has moved the controls, by cell and control. */
  controls: ReadonlyMap<string, Readonly<Record<string, ControlValue>>>;
  allowNetwork: boolean;
  /** The `data:` URL of a picture beside the notebook. It is replaced when one has been read. */
  readPicture?: (address: string) => string | undefined;
  backend: BackendState;
  notices: readonly Notice[];
}

export type SessionStore = StoreApi<SessionState>;

/** A notebook always has a cell to select. */
export const atLeastOne = (cells: readonly Cell[]): readonly Cell[] =>
  cells.length > 0 ? cells : [createCell("code")];

export function createSessionStore(notebook: Notebook, allowNetwork = false): SessionStore {
  const cells = atLeastOne(notebook.cells);
  return createStore<SessionState>(() => ({
    metadata: notebook.metadata,
    cells,
    edits: 0,
    selectedId: cells[0].id,
    anchorId: cells[0].id,
    mode: "command",
    focusRequest: undefined,
    status: "starting",
    runningId: undefined,
    queuedIds: [],
    runs: new Map(),
    staleIds: new Set(),
    foldedIds: new Set(),
    controls: new Map(),
    allowNetwork,
    backend: { name: "cpu" },
    notices: [],
  }));
}

const positions = new WeakMap<readonly Cell[], Map<string, number>>();

/** A cell's position, or -1. Every cell's selectors ask at every key press, so it is indexed. */
export function indexOfCell({ cells }: Pick<Notebook, "cells">, id: string): number {
  let index = positions.get(cells);
  if (index === undefined) {
    index = new Map(cells.map((cell, position) => [cell.id, position]));
    positions.set(cells, index);
  }
  return index.get(id) ?? -1;
}

export const findCell = (notebook: Pick<Notebook, "cells">, id: string): Cell | undefined =>
  notebook.cells[indexOfCell(notebook, id)];

/** The selected cells, as arguments for `slice`. */
export function selectedRange(state: SessionState): [start: number, end: number] {
  const ends = [indexOfCell(state, state.selectedId), indexOfCell(state, state.anchorId)];
  return [Math.min(...ends), Math.max(...ends) + 1];
}

export const selectedCells = (state: SessionState): Cell[] =>
  state.cells.slice(...selectedRange(state));

export function dismiss(store: SessionStore, id: string): void {
  const { notices } = store.getState();
  if (notices.some((notice) => notice.id === id)) {
    store.setState({ notices: notices.filter((notice) => notice.id !== id) });
  }
}

export function notify(store: SessionStore, notice: Notice): void {
  const others = store.getState().notices.filter(({ id }) => id !== notice.id);
  store.setState({ notices: [...others, notice] });
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message || error.name : String(error);
