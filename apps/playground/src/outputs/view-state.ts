import type { MimeBundle, Output } from "@halfstep/kernel";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { indexOfCell } from "../session/state.ts";
import type { SessionStore } from "../session/state.ts";

/**
 * Keeps what the reader has done to a view in the metadata of its output, the one with this `data`.
 * It is not an edit: it does not copy a lesson, and undo passes over it.
 */
export function saveViewState(
  store: SessionStore,
  cellId: string,
  data: MimeBundle,
  state: unknown,
): void {
  const { cells } = store.getState();
  const index = indexOfCell({ cells }, cellId);
  const cell = cells[index];
  if (cell?.cell_type !== "code") return;
  const amend = (output: Output): Output =>
    "data" in output && output.data === data
      ? { ...output, metadata: { ...output.metadata, [VIEW_MIME_TYPE]: state } }
      : output;
  store.setState({ cells: cells.with(index, { ...cell, outputs: cell.outputs.map(amend) }) });
}
