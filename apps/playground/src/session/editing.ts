import { createCell, newCellId, withoutOutputs } from "@halfstep/kernel/notebook";
import type { Cell, Notebook } from "@halfstep/kernel/notebook";
import { atLeastOne, findCell, indexOfCell, selectedCells, selectedRange } from "./state.ts";
import type { SessionState, SessionStore } from "./state.ts";

type Mode = SessionState["mode"];

interface Snapshot {
  cells: readonly Cell[];
  selectedId: string;
  /** The cells that the step rewrote. The others keep what has been typed and run since. */
  rewritten: ReadonlySet<string>;
  /** Those of them whose text it changed. A change of type or of outputs leaves the text alone. */
  reworded: ReadonlySet<string>;
}

const HISTORY_LIMIT = 200;

/** Shared by the page's notebooks, so that cells can be carried from one to the next. */
let clipboard: readonly Cell[] = [];

/** Selection, and every change to the cells that a user makes by hand. */
export class Editing {
  readonly #store: SessionStore;
  #past: Snapshot[] = [];
  #future: Snapshot[] = [];

  constructor(store: SessionStore) {
    this.#store = store;
  }

  get #state(): SessionState {
    return this.#store.getState();
  }

  /** Records where the keyboard already is. */
  noteFocus(id: string, mode: Mode): void {
    if (this.#state.selectedId === id && this.#state.mode === mode) return;
    this.#store.setState({ selectedId: id, anchorId: id, mode, focusRequest: undefined });
  }

  noteBlur(id: string): void {
    if (this.#state.selectedId === id) this.noteFocus(id, "command");
  }

  /** Selects a cell and gives it the keyboard. */
  select(id: string, mode: Mode = "command", caret?: number): void {
    this.#store.setState({ selectedId: id, anchorId: id, mode, focusRequest: { caret } });
  }

  extendSelection(id: string, anchorId = this.#state.anchorId): void {
    this.#store.setState({ selectedId: id, anchorId, mode: "command", focusRequest: {} });
  }

  /** Selects the cell above (-1) or below (1), if there is one. */
  step(direction: -1 | 1, how: Mode | "extend" = "command"): void {
    const next = this.#state.cells[indexOfCell(this.#state, this.#state.selectedId) + direction];
    if (next === undefined) return;
    if (how === "extend") this.extendSelection(next.id);
    else this.select(next.id, how, direction < 0 ? next.source.length : 0);
  }

  setSource(id: string, source: string): void {
    const { cells, edits } = this.#state;
    const cell = findCell(this.#state, id);
    if (cell === undefined || cell.source === source) return;
    const changed = cells.with(indexOfCell(this.#state, id), { ...cell, source });
    this.#store.setState({ cells: changed, edits: edits + 1 });
  }

  insert(side: "above" | "below", type: Cell["cell_type"] = "code", mode: Mode = "command"): void {
    this.insertAt(selectedRange(this.#state)[side === "above" ? 0 : 1], type, mode);
  }

  insertAt(index: number, type: Cell["cell_type"], mode: Mode): void {
    const cell = createCell(type);
    this.#commit(this.#state.cells.toSpliced(index, 0, cell), cell.id, mode);
  }

  remove(): void {
    const [start, end] = selectedRange(this.#state);
    const cells = atLeastOne(this.#state.cells.toSpliced(start, end - start));
    this.#commit(cells, cells[Math.min(start, cells.length - 1)].id);
  }

  copy(): void {
    clipboard = selectedCells(this.#state);
  }

  paste(side: "above" | "below"): void {
    if (clipboard.length === 0) return;
    const copies = clipboard.map((cell) => ({ ...cell, id: newCellId() }));
    const index = selectedRange(this.#state)[side === "above" ? 0 : 1];
    this.#commit(this.#state.cells.toSpliced(index, 0, ...copies), copies.at(-1)!.id);
  }

  move(direction: -1 | 1): void {
    const { cells, selectedId, anchorId } = this.#state;
    const [start, end] = selectedRange(this.#state);
    if (start + direction < 0 || end + direction > cells.length) return;
    const rest = cells.toSpliced(start, end - start);
    this.#commit(rest.toSpliced(start + direction, 0, ...cells.slice(start, end)), selectedId);
    this.#store.setState({ anchorId });
  }

  setType(type: Cell["cell_type"]): void {
    const changing = new Set(selectedCells(this.#state).filter((cell) => cell.cell_type !== type));
    if (changing.size === 0) return;
    // Attachments ride along on a code cell, so that they are still there when it turns back.
    const convert = (cell: Cell): Cell => ({
      ...("attachments" in cell && { attachments: cell.attachments }),
      ...createCell(type, cell.source),
      id: cell.id,
      metadata: cell.metadata,
    });
    const cells = this.#state.cells.map((cell) => (changing.has(cell) ? convert(cell) : cell));
    this.#commit(cells, this.#state.selectedId);
  }

  split(offset: number): void {
    const index = indexOfCell(this.#state, this.#state.selectedId);
    const cell = this.#state.cells[index];
    const before = cell.source.slice(0, offset).replace(/\n+$/, "");
    const after = cell.source.slice(offset).replace(/^\n+/, "");
    const upper = { ...withoutOutputs(cell), id: newCellId(), source: before };
    const cells = this.#state.cells.toSpliced(index, 1, upper, { ...cell, source: after });
    this.#commit(cells, cell.id, "edit", 0);
  }

  /** Joins the selected cells, or the one selected cell and the next. */
  merge(): void {
    const [start, end] = selectedRange(this.#state);
    const parts = this.#state.cells.slice(start, Math.max(end, start + 2));
    if (parts.length < 2) return;
    const sources = parts.map(({ source }) => source).filter((source) => source !== "");
    const attachments = parts.flatMap((part) =>
      "attachments" in part ? Object.entries(part.attachments ?? {}) : [],
    );
    const merged = {
      ...withoutOutputs(parts[0]),
      ...(attachments.length > 0 && { attachments: Object.fromEntries(attachments) }),
      source: sources.join("\n\n"),
    };
    this.#commit(this.#state.cells.toSpliced(start, parts.length, merged), merged.id);
  }

  toggleOutputs(ids = selectedCells(this.#state).map(({ id }) => id)): void {
    const foldedIds = new Set(this.#state.foldedIds);
    for (const id of ids) if (!foldedIds.delete(id)) foldedIds.add(id);
    this.#store.setState({ foldedIds });
  }

  clearOutputs(): void {
    this.#commit(this.#state.cells.map(withoutOutputs), this.#state.selectedId);
  }

  undo(): void {
    this.#travel(this.#past, this.#future);
  }

  redo(): void {
    this.#travel(this.#future, this.#past);
  }

  /** Takes over a newer copy of this notebook. That is no edit, and it cannot be undone. */
  adopt(notebook: Notebook): void {
    this.#past = [];
    this.#future = [];
    const cells = atLeastOne(notebook.cells);
    const selectedId = (findCell({ cells }, this.#state.selectedId) ?? cells[0]).id;
    this.#store.setState({ metadata: notebook.metadata, cells, selectedId, anchorId: selectedId });
  }

  #commit(cells: readonly Cell[], selectedId: string, mode?: Mode, caret?: number): void {
    const before = this.#state;
    const changed = cells.filter((cell) => (findCell(before, cell.id) ?? cell) !== cell);
    const withNewText = changed.filter(({ id, source }) => findCell(before, id)!.source !== source);
    const snapshot = {
      cells: before.cells,
      selectedId: before.selectedId,
      rewritten: new Set(changed.map(({ id }) => id)),
      reworded: new Set(withNewText.map(({ id }) => id)),
    };
    this.#past = [...this.#past.slice(1 - HISTORY_LIMIT), snapshot];
    this.#future = [];
    this.#show(cells, selectedId, mode, caret);
  }

  #travel(from: Snapshot[], to: Snapshot[]): void {
    const snapshot = from.pop();
    if (snapshot === undefined) return;
    const now = this.#state;
    to.push({ ...snapshot, cells: now.cells, selectedId: now.selectedId });
    const restore = (cell: Cell): Cell => {
      const present = findCell(now, cell.id);
      if (present === undefined || snapshot.reworded.has(cell.id)) return cell;
      return snapshot.rewritten.has(cell.id) ? { ...cell, source: present.source } : present;
    };
    this.#show(snapshot.cells.map(restore), snapshot.selectedId);
  }

  #show(cells: readonly Cell[], id: string, mode: Mode = "command", caret?: number): void {
    const selection = { selectedId: id, anchorId: id, mode, focusRequest: { caret } };
    this.#store.setState({ cells, edits: this.#state.edits + 1, ...selection });
  }
}
