import type { MimeBundle, Output } from "@halfstep/kernel";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { changeCell } from "../session/state.ts";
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
  const amend = (output: Output): Output =>
    "data" in output && output.data === data
      ? { ...output, metadata: { ...output.metadata, [VIEW_MIME_TYPE]: state } }
      : output;
  changeCell(store, cellId, (cell) => ({ ...cell, outputs: cell.outputs.map(amend) }));
}
