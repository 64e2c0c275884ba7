import { createStore } from "zustand/vanilla";
import type { Editing } from "./editing.ts";
import { findMatches, replaceAll, replaceMatch } from "./matches.ts";
import type { Match, Query } from "./matches.ts";
import { findCell, indexOfCell, messageOf, notifyUntilEdit } from "./state.ts";
import type { SessionStore } from "./state.ts";

export interface SearchState {
  /** Set while the search bar is open. A new object gives it the keyboard. */
  request: object | undefined;
  query: Query;
  replacement: string;
  matches: readonly Match[];
  /** The match that Replace would change. */
  current: Match | undefined;
  /** A new object asks its cell to bring it into view. */
  target: Match | undefined;
  /** Why the query cannot be used. */
  problem: string | undefined;
}

const NOTHING = { matches: [], current: undefined, target: undefined, problem: undefined };

/** Find and replace, across the text of every cell. */
export class Search {
  readonly store = createStore<SearchState>(() => ({
    request: undefined,
    query: { text: "" },
    replacement: "",
    ...NOTHING,
  }));
  readonly #notebook: SessionStore;
  readonly #editing: Editing;

  constructor(notebook: SessionStore, editing: Editing) {
    this.#notebook = notebook;
    this.#editing = editing;
    notebook.subscribe(({ cells }, before) => {
      if (this.#state.request === undefined || cells === before.cells) return;
      const isSameText = cells.every(({ id, source }, index) => {
        return id === before.cells[index]?.id && source === before.cells[index].source;
      });
      if (!isSameText || cells.length !== before.cells.length) this.#refresh();
    });
  }

  get #state(): SearchState {
    return this.store.getState();
  }

  open(): void {
    this.store.setState({ request: {} });
    this.#refresh();
  }

  /** Leaves the caret at the current match. */
  close(): void {
    const { current } = this.#state;
    this.store.setState({ request: undefined, ...NOTHING });
    if (current === undefined) this.#editing.select(this.#notebook.getState().selectedId);
    else this.#editing.select(current.id, "edit", current.start);
  }

  setQuery(change: Partial<Query>): void {
    this.store.setState({ query: { ...this.#state.query, ...change } });
    this.#refresh();
    this.step(0);
  }

  setReplacement(replacement: string): void {
    this.store.setState({ replacement });
  }

  /** Shows the match that is so many on, going round at the ends. */
  step(count: number): void {
    const { matches, current } = this.#state;
    if (current === undefined) return;
    const next = matches.at((matches.indexOf(current) + count) % matches.length)!;
    this.store.setState({ current: next, target: { ...next } });
  }

  replace(): void {
    const { query, replacement, current } = this.#state;
    if (current === undefined) return;
    const { id, start, end } = current;
    const { source } = findCell(this.#notebook.getState(), id)!;
    const replaced = replaceMatch(source, current, query, replacement);
    this.#editing.setSources(new Map([[id, replaced]]));
    // What was put in may match too, and so may an empty match again. Neither is next.
    this.#refresh({ id, start: end + replaced.length - source.length + (start === end ? 1 : 0) });
    this.step(0);
  }

  replaceAll(): void {
    const { query, replacement, matches } = this.#state;
    if (matches.length === 0) return;
    const sources = replaceAll(this.#notebook.getState().cells, query, replacement);
    if (sources.size === 0) return;
    this.#editing.setSources(sources);
    const text =
      matches.length === 1 ? "1 match is replaced." : `${matches.length} matches are replaced.`;
    const actions = [{ label: "Undo", run: () => this.#editing.undo() }];
    notifyUntilEdit(this.#notebook, { id: "replaced", tone: "info", text, actions });
  }

  /** Searches again. The current match is the first at or after `from`. */
  #refresh(from: Pick<Match, "id" | "start"> | undefined = this.#state.current): void {
    const notebook = this.#notebook.getState();
    const { id, start } = from ?? { id: notebook.selectedId, start: 0 };
    const isAhead = (match: Match): boolean =>
      match.id === id
        ? match.start >= start
        : indexOfCell(notebook, match.id) > indexOfCell(notebook, id);
    try {
      const matches = findMatches(notebook.cells, this.#state.query);
      const current = matches.find(isAhead) ?? matches[0];
      this.store.setState({ matches, current, problem: undefined });
    } catch (error) {
      this.store.setState({ ...NOTHING, problem: messageOf(error) });
    }
  }
}
