import type { ExecuteReply, Output } from "@halfstep/kernel";
import {
  controlValues,
  isMarkedStale,
  markStale,
  withAcceptedControls,
  withControlValues,
  withoutStaleMark,
} from "@halfstep/kernel/notebook";
import type { CodeCell, ControlValues } from "@halfstep/kernel/notebook";
import { kernelInputs, outdated, presentInputs, provenances } from "./provenance.ts";
import type { Provenance, Script } from "./provenance.ts";
import { changeCell } from "./state.ts";
import type { CellInputs, Run, SessionStore } from "./state.ts";

/** Numbers the runs of every notebook in the tab, since a paste can carry a result between them. */
let runCount = 0;

/** One run of one cell. It puts the outputs in the notebook, with what they were made from. */
export class CellRun {
  readonly controls: ControlValues;
  readonly #store: SessionStore;
  readonly #cell: CodeCell;
  readonly #scripts: Script[];
  readonly #order = ++runCount;
  /** Whether it is to replace values in the kernel that are from other code or settings. */
  readonly #isUpdate: boolean;
  #notebook: readonly CellInputs[];
  #inputs: CellInputs;
  #provenance: Provenance;
  /** That of the outputs which this run last put in the cell. */
  #shown: Provenance | undefined;
  /** Outputs of the run before, which stay until new ones take their places. */
  #leftovers: readonly Output[];
  #latest: readonly Output[] = [];
  #startedAt = performance.now();

  constructor(store: SessionStore, cell: CodeCell, scripts: Script[], isReactive: boolean) {
    this.controls = controlValues(cell);
    this.#store = store;
    this.#cell = cell;
    this.#scripts = scripts;
    this.#notebook = kernelInputs(store.getState());
    this.#inputs = presentInputs(cell, store.getState().fileVersions);
    this.#provenance = this.#describe();
    const previous = store.getState().runs.get(cell.id);
    const isBehind = previous !== undefined && (previous.isIncomplete || isMarkedStale(cell));
    this.#isUpdate = isReactive || isBehind;
    this.#leftovers = isReactive ? cell.outputs : [];
  }

  start(count: number): void {
    const { id, source } = this.#cell;
    this.#startedAt = performance.now();
    this.#scripts.push({ id, count, source });
    // A value that only the old outputs hold must outlast them.
    this.#put((cell) => ({ ...withAcceptedControls(cell, {}), execution_count: count }));
  }

  show(outputs: readonly Output[]): void {
    this.#latest = outputs;
    this.#put();
  }

  /** With `hasSuccessor`, the leftovers stay for the next run to replace. */
  end({ status, error }: ExecuteReply, hasSuccessor: boolean): Run {
    const ran = withControlValues({ ...this.#cell, outputs: this.#latest }, this.controls);
    this.#inputs = presentInputs(withAcceptedControls(ran, this.controls), this.#inputs.files);
    if (status === "ok") this.#doubtUnrunCells();
    this.#provenance = this.#describe();
    if (!hasSuccessor) {
      this.#leftovers = [];
      this.#put((cell) => withAcceptedControls({ ...cell, outputs: this.#latest }, this.controls));
    }
    this.#leftovers = [];
    return {
      ...this.#inputs,
      order: this.#order,
      milliseconds: performance.now() - this.#startedAt,
      wasInterrupted: status === "interrupted",
      isIncomplete: status === "error" || (status === "interrupted" && this.#isUpdate),
      errorLine: status === "error" ? error?.line : undefined,
    };
  }

  /** If this cell has found a name from code that never ran, other code has left that value. */
  #doubtUnrunCells(): void {
    const { runs } = this.#store.getState();
    const position = this.#notebook.findIndex(({ id }) => id === this.#cell.id);
    // A cell that was split off or pasted has run under another id.
    const hasRun = ({ id, source }: CellInputs): boolean =>
      runs.has(id) || this.#scripts.some((script) => script.source.includes(source));
    this.#notebook = this.#notebook.map((inputs, index) =>
      index >= position || hasRun(inputs) ? inputs : { ...inputs, isUnknown: true },
    );
  }

  #describe(): Provenance {
    const { id } = this.#cell;
    const notebook = this.#notebook.map((inputs) => (inputs.id === id ? this.#inputs : inputs));
    return { id, notebook, scripts: this.#scripts, order: this.#order };
  }

  #put(change = (cell: CodeCell): CodeCell => cell): void {
    const outputs = [...this.#latest, ...this.#leftovers.slice(this.#latest.length)];
    const isMixed = outputs.length > this.#latest.length;
    const provenance = isMixed ? outdated(this.#provenance) : this.#provenance;
    const isNew = provenance !== this.#shown;
    this.#shown = provenance;
    provenances.set(outputs, provenance);
    changeCell(this.#store, this.#cell.id, (before) => {
      const cell = { ...change(before), outputs };
      if (isMixed) return markStale(cell);
      return isNew ? withoutStaleMark(cell) : cell;
    });
  }
}
