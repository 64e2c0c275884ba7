import type { Session } from "../../session/session.ts";
import { findCell } from "../../session/state.ts";
import { monaco } from "./monaco.ts";

type Model = monaco.editor.ITextModel;

export interface CellModel {
  session: Session;
  id: string;
  model: Model;
}

/** The cells that have an editor, or an undo history from one. */
export const cellModels = new Map<Model, CellModel>();

export const findModel = (session: Session, id: string): Model | undefined =>
  [...cellModels.values()].find((cell) => cell.session === session && cell.id === id)?.model;

/** The cell's model. It follows the store, as when a cell is split or another tab edits it. */
export function modelOf(session: Session, id: string): Model {
  const known = findModel(session, id);
  if (known !== undefined) return known;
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
    const text = sourceNow();
    if (text === undefined || text === source) return;
    source = text;
    isFollowing = true;
    model.pushStackElement();
    model.pushEditOperations(null, [{ range: model.getFullModelRange(), text }], () => null);
    isFollowing = false;
  });
  cellModels.set(model, { session, id, model });
  model.onWillDispose(() => {
    unsubscribe();
    cellModels.delete(model);
  });
  return model;
}
