import type { Session } from "../../session/session.ts";
import { findCell } from "../../session/state.ts";
import { findChange } from "../../session/text-change.ts";
import { monaco } from "./monaco.ts";

type Model = monaco.editor.ITextModel;

export interface CellModel {
  session: Session;
  id: string;
  model: Model;
}

/** The cells that have an editor. */
export const cellModels = new Map<Model, CellModel>();

export const rangeBetween = (model: Model, start: number, end: number): monaco.Range =>
  monaco.Range.fromPositions(model.getPositionAt(start), model.getPositionAt(end));

/** A model of the cell. It follows the store, as when a step is undone or another tab edits it. */
export function createModel(session: Session, id: string): Model {
  const sourceNow = (): string | undefined => findCell(session.state, id)?.source;
  let source = sourceNow() ?? "";
  const model = monaco.editor.createModel(source, "typescript");
  model.setEOL(monaco.editor.EndOfLineSequence.LF);
  model.updateOptions({ tabSize: 2, insertSpaces: true });
  let isFollowing = false;
  model.onDidChangeContent(() => {
    if (!isFollowing) session.editing.setSource(id, (source = model.getValue()));
  });
  const unsubscribe = session.store.subscribe(() => {
    const wanted = sourceNow();
    if (wanted === undefined || wanted === source) return;
    source = wanted;
    // Only what differs is replaced, so that the caret stays where it was.
    const { start, end, text } = findChange(model.getValue(), wanted);
    isFollowing = true;
    model.applyEdits([{ range: rangeBetween(model, start, end), text }]);
    isFollowing = false;
  });
  cellModels.set(model, { session, id, model });
  model.onWillDispose(() => {
    unsubscribe();
    cellModels.delete(model);
  });
  return model;
}
