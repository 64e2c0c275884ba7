// What each result was made from.
import {
  controlPositions,
  controlValues,
  isMarkedStale,
  shownControlValues,
  withControlValues,
} from "@halfstep/kernel/notebook";
import type { Cell, CodeCell, ControlValues, Output } from "@halfstep/kernel/notebook";
import type { CellInputs, FileVersions, SessionState } from "./state.ts";

/** A text that has run, which stack traces name by its execution count. */
export interface Script {
  id: string;
  count: number | null;
  source: string;
  /** The cell was stale when it was saved, so this may not be the text that ran. */
  isUncertain?: boolean;
}

export interface Provenance {
  /** The cell that made the result. A pasted copy has another id. */
  id: string;
  /** Every code cell as it stood then. */
  notebook: readonly CellInputs[];
  scripts: readonly Script[];
  /** The `Run.order` of the run, if it took place in this tab. */
  order?: number;
}

/** By a cell's list of outputs, so that it goes wherever they do: into the history, or a paste. */
export const provenances = new WeakMap<readonly Output[], Provenance>();

export const isCode = (cell: Cell): cell is CodeCell => cell.cell_type === "code";

export function describeControls(values: ControlValues): string {
  return JSON.stringify(Object.entries(values).sort(([a], [b]) => (a < b ? -1 : 1)));
}

const controlsByCell = new WeakMap<Cell, string>();

/** What the cell would run with now. */
export function presentInputs(cell: CodeCell, files: FileVersions): CellInputs {
  const controls = controlsByCell.get(cell) ?? describeControls(controlValues(cell));
  controlsByCell.set(cell, controls);
  return { id: cell.id, source: cell.source, controls, files };
}

/** The code cells as the kernel knows them: what counts is what ran, not what was typed since. */
export function kernelInputs({ cells, runs, fileVersions }: SessionState): CellInputs[] {
  return cells.filter(isCode).map((cell) => runs.get(cell.id) ?? presentInputs(cell, fileVersions));
}

/** Results from a file or from another tab are taken to fit the notebook, unless they are marked. */
export function savedProvenance({ cells, fileVersions }: SessionState): Omit<Provenance, "id"> {
  const code = cells.filter(isCode);
  const ranWith = (cell: CodeCell): CodeCell =>
    withControlValues(cell, { ...controlPositions(cell), ...shownControlValues(cell) });
  return {
    notebook: code.map((cell) => ({
      ...presentInputs(ranWith(cell), fileVersions),
      isUnknown: isMarkedStale(cell),
    })),
    scripts: code.map((cell) => ({
      id: cell.id,
      count: cell.execution_count,
      source: cell.source,
      isUncertain: isMarkedStale(cell),
    })),
  };
}

/** The provenance of a result that no edit can make current again. */
export function outdated(provenance: Provenance): Provenance {
  const notebook = provenance.notebook.map((inputs) =>
    inputs.id === provenance.id ? { ...inputs, isUnknown: true } : inputs,
  );
  return { ...provenance, notebook };
}
