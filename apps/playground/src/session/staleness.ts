import { hasResult, isMarkedStale, markStale, withoutStaleMark } from "@halfstep/kernel/notebook";
import type { Cell, CodeCell } from "@halfstep/kernel/notebook";
import { findDependencies, findInputs } from "./dependencies.ts";
import type { Analyze, Dependencies } from "./dependencies.ts";
import {
  isCode,
  kernelInputs,
  outdated,
  presentInputs,
  provenances,
  savedProvenance,
} from "./provenance.ts";
import type { Provenance } from "./provenance.ts";
import { findCell } from "./state.ts";
import type { CellInputs, Run, SessionState, SessionStore } from "./state.ts";

/** How long the cells that depend on a change may wait for their mark. */
const DELAY_MS = 100;

const isSameCode = (then: CellInputs, now: CellInputs): boolean =>
  !then.isUnknown && then.source === now.source && then.controls === now.controls;

function isSameInputs(then: CellInputs, now: CellInputs, analyze: Analyze): boolean {
  if (!isSameCode(then, now)) return false;
  if (then.files === now.files) return true;
  const { files } = analyze(now.source);
  const names = files === "any" ? [...then.files.keys(), ...now.files.keys()] : files;
  return names.every((name) => then.files.get(name) === now.files.get(name));
}

/** A cell and all that it depends on, in the notebook's order. */
function lineageOf(id: string, notebook: readonly CellInputs[], all: Dependencies): CellInputs[] {
  const ids = findInputs([id], all);
  return notebook.filter((inputs) => ids.has(inputs.id));
}

/** The runs whose values in the kernel are out of date, whether or not they show a result. */
function findOutdatedRuns(state: SessionState, analyze: Analyze): Set<Run> {
  const found = new Set<Run>();
  const dependencies = findDependencies(kernelInputs(state), analyze);
  for (const cell of state.cells.filter(isCode)) {
    const run = state.runs.get(cell.id);
    if (run === undefined) continue;
    const hasChanged = (id: string): boolean => {
      const input = state.runs.get(id);
      if (input === undefined) return false;
      // An input that failed has left the values of an earlier run in the kernel.
      return found.has(input) || input.order > run.order || input.isIncomplete;
    };
    const isEdited = !isSameInputs(run, presentInputs(cell, state.fileVersions), analyze);
    if (isEdited || [...dependencies.get(cell.id)!].some(hasChanged)) found.add(run);
  }
  return found;
}

/** Saving a figure's state replaces its output, and leaves the data as it was. */
function isSameResult(a: CodeCell, b: CodeCell): boolean {
  const contents = ({ outputs }: CodeCell): unknown[] =>
    outputs.map((output) => ("data" in output ? output.data : output));
  const others = contents(b);
  const isSameRun = a.execution_count === b.execution_count && a.outputs.length === others.length;
  return isSameRun && contents(a).every((each, index) => each === others[index]);
}

/** Keeps a mark on each result that the notebook's code, controls and data would no longer give. */
export class Staleness {
  readonly #store: SessionStore;
  readonly #loadAnalyzer: () => Promise<Analyze>;
  readonly #unsubscribe: () => void;
  readonly #lineages = new WeakMap<Provenance, { analyze: Analyze; lineage: CellInputs[] }>();
  #outdatedRuns = new Set<Run>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isMarking = false;

  constructor(store: SessionStore, loadAnalyzer: () => Promise<Analyze>) {
    this.#store = store;
    this.#loadAnalyzer = loadAnalyzer;
    this.#follow({ cells: [] });
    this.#publish(() => true);
    if (this.#state.staleIds.size > 0) this.#checkSoon();
    this.#unsubscribe = store.subscribe(({ cells, runs, fileVersions }, before) => {
      const isSame =
        cells === before.cells && runs === before.runs && fileVersions === before.fileVersions;
      if (isSame || this.#isMarking) return;
      this.#follow(before);
      // A cell that has run is current at once. One that was edited shows its mark with its dependents.
      this.#publish((id) => this.#state.staleIds.has(id));
      this.#checkSoon();
    });
  }

  get #state(): SessionState {
    return this.#store.getState();
  }

  /** Brings every mark up to date. */
  async check(): Promise<void> {
    if (this.#state.runs.size === 0 && !this.#state.cells.some(hasResult)) return;
    const analyze = await this.#loadAnalyzer();
    const { cells, runs, fileVersions } = this.#state;
    const notebook = cells.filter(isCode).map((cell) => presentInputs(cell, fileVersions));
    const dependencies = findDependencies(notebook, analyze);
    this.#outdatedRuns = findOutdatedRuns(this.#state, analyze);
    this.#mark((cell, provenance) => {
      const then = this.#lineage(provenance, analyze);
      const now = lineageOf(cell.id, notebook, dependencies);
      if (then.length !== now.length) return true;
      if (!then.every((inputs, index) => isSameInputs(inputs, now[index], analyze))) return true;
      const run = runs.get(cell.id);
      if (!run || run.order !== provenance.order || !this.#outdatedRuns.has(run)) return false;
      // The code is the same, so an input has run again. That stays true after a restart.
      provenances.set(cell.outputs, outdated(provenance));
      return true;
    });
    this.#publish(() => true);
  }

  dispose(): void {
    this.#unsubscribe();
    clearTimeout(this.#timer);
  }

  #checkSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      void this.check();
    }, DELAY_MS);
  }

  #lineage(provenance: Provenance, analyze: Analyze): CellInputs[] {
    const known = this.#lineages.get(provenance);
    if (known?.analyze === analyze) return known.lineage;
    const { id, notebook } = provenance;
    const lineage = lineageOf(id, notebook, findDependencies(notebook, analyze));
    this.#lineages.set(provenance, { analyze, lineage });
    return lineage;
  }

  /** Gives new results a provenance, and marks at once, for the next save, a cell that was edited. */
  #follow(before: Pick<SessionState, "cells">): void {
    const { cells, fileVersions } = this.#state;
    let saved: ReturnType<typeof savedProvenance> | undefined;
    const changed = new Set(cells.filter((cell) => cell !== findCell(before, cell.id)));
    for (const cell of [...changed].filter(isCode).filter(hasResult)) {
      const old = findCell(before, cell.id);
      const previous = old && isCode(old) ? old : undefined;
      const inherited = previous && provenances.get(previous.outputs);
      const own = provenances.get(cell.outputs);
      const known = own ?? (previous && isSameResult(previous, cell) ? inherited : undefined);
      // Another tab has set or lifted the mark. Overruling it would start an endless exchange.
      const isOverruled = known === inherited && old && isMarkedStale(old) !== isMarkedStale(cell);
      if (known && !isOverruled) provenances.set(cell.outputs, known);
      else
        provenances.set(cell.outputs, { ...(saved ??= savedProvenance(this.#state)), id: cell.id });
    }
    this.#mark((cell, { id, notebook }) => {
      if (isMarkedStale(cell) || !changed.has(cell)) return isMarkedStale(cell);
      const then = notebook.find((inputs) => inputs.id === id)!;
      return !isSameCode(then, presentInputs(cell, fileVersions));
    });
  }

  #mark(isStale: (cell: CodeCell, provenance: Provenance) => boolean): void {
    const { cells } = this.#state;
    const marked = cells.map((cell): Cell => {
      if (!isCode(cell) || !hasResult(cell)) return cell;
      const wanted = isStale(cell, provenances.get(cell.outputs)!);
      if (wanted === isMarkedStale(cell)) return cell;
      return wanted ? markStale(cell) : withoutStaleMark(cell);
    });
    if (marked.every((cell, index) => cell === cells[index])) return;
    this.#isMarking = true;
    this.#store.setState({ cells: marked });
    this.#isMarking = false;
  }

  #publish(mayShow: (id: string) => boolean): void {
    const { cells, runs, staleIds } = this.#state;
    const isStale = (cell: CodeCell): boolean =>
      isMarkedStale(cell) || this.#outdatedRuns.has(runs.get(cell.id)!);
    const ids = cells
      .filter(isCode)
      .filter(isStale)
      .map(({ id }) => id)
      .filter(mayShow);
    if (ids.length === staleIds.size && ids.every((id) => staleIds.has(id))) return;
    this.#store.setState({ staleIds: new Set(ids) });
  }
}
