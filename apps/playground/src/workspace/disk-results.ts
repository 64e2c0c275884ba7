import { hasResult, isMarkedStale, markStale } from "@halfstep/kernel/notebook";
import type { Cell, CodeCell, Notebook, Output } from "@halfstep/kernel/notebook";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { dequal } from "dequal/lite";
import { isCode, provenances } from "../session/provenance.ts";
import { findCell } from "../session/state.ts";
import type { SessionState, SessionStore } from "../session/state.ts";

const hasFailed = (cell: Cell | undefined): boolean =>
  cell?.cell_type === "code" && cell.outputs.some(({ output_type }) => output_type === "error");

/** What a save leaves as it is. It draws a view's pictures afresh. */
function resultOf({ execution_count, outputs }: CodeCell): unknown {
  const contentsOf = (output: Output): unknown =>
    "data" in output ? (output.data[VIEW_MIME_TYPE] ?? output.data) : output;
  return JSON.parse(JSON.stringify([execution_count, outputs.map(contentsOf)]));
}

/**
 * A text editor changes the code in a file, and leaves the results. Those that the page has shown
 * keep what is known of their origin, so that they are marked if they no longer fit.
 */
export function recognizeResults(loaded: Notebook, shown: Notebook): void {
  const withResults = ({ cells }: Notebook): CodeCell[] => cells.filter(isCode).filter(hasResult);
  const known = withResults(shown).map((cell) => ({ cell, result: resultOf(cell) }));
  for (const cell of withResults(loaded).toReversed()) {
    const result = resultOf(cell);
    const equals = known.filter((each) => dequal(each.result, result)).map((each) => each.cell);
    const same = equals.find(({ id }) => id === cell.id) ?? equals[0];
    // The program that made a new result has also run the cells above it.
    if (same === undefined) return;
    // A copy, since with the same object a missing mark would count as one that another tab lifted.
    if (!isMarkedStale(cell)) provenances.set(cell.outputs, { ...provenances.get(same.outputs)! });
  }
}

interface EarlierResult {
  cell: CodeCell;
  /** How many of the latest run's reads have not got through to the folder. */
  blockedReads: number;
  /** The command would not serve a file, such as "../data.csv", that `halfstep run` can read. */
  wasRefusedFile: boolean;
}

/**
 * Keeps a cell's result in the file until a run has a better one. A run that was refused the
 * folder, or interrupted while it waited, says nothing about the cell.
 */
export class EarlierResults {
  readonly close: () => void;
  readonly #store: SessionStore;
  readonly #results = new Map<string, EarlierResult>();

  constructor(store: SessionStore) {
    this.#store = store;
    this.close = store.subscribe((state, before) => this.#follow(state, before));
  }

  get #running(): EarlierResult | undefined {
    return this.#results.get(this.#store.getState().runningId ?? "");
  }

  noteRefusedFile(): void {
    if (this.#running) this.#running.wasRefusedFile = true;
  }

  /** Counts a read of the running cell as blocked, until the function that it gives is called. */
  block(): () => void {
    const result = this.#running;
    if (result === undefined) return () => undefined;
    result.blockedReads++;
    return () => result.blockedReads--;
  }

  /** The cell as the file should have it. */
  restore(cell: Cell): Cell {
    const earlier = this.#results.get(cell.id)?.cell;
    if (earlier === undefined || cell.cell_type !== "code" || !hasResult(cell)) return cell;
    const { outputs, execution_count } = earlier;
    const restored = { ...cell, outputs, execution_count };
    return isMarkedStale(earlier) || earlier.source !== cell.source
      ? markStale(restored)
      : restored;
  }

  forget(): void {
    this.#results.clear();
  }

  #follow({ runningId }: SessionState, before: SessionState): void {
    if (runningId === before.runningId) return;
    const ended = before.runningId ?? "";
    const { blockedReads, wasRefusedFile } = this.#results.get(ended) ?? {};
    const isKept = blockedReads || (wasRefusedFile && hasFailed(findCell(before, ended)));
    if (!isKept) this.#results.delete(ended);
    const present = findCell(before, runningId ?? "");
    const cell = present && this.restore(present);
    if (cell?.cell_type !== "code") return;
    if (hasResult(cell) && !hasFailed(cell))
      this.#results.set(cell.id, { cell, blockedReads: 0, wasRefusedFile: false });
    else this.#results.delete(cell.id);
  }
}
