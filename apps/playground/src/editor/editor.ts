import { createContext } from "react";
import type { RefObject } from "react";
import type { Match } from "../session/matches.ts";

/** What a cell asks of its editor, whichever kind that is. */
export interface EditorHandle {
  hasFocus(): boolean;
  focus(selection?: [start: number, end: number]): void;
  selection(): [start: number, end: number];
  /** Scrolls to a match, and leaves the keyboard where it is. */
  reveal(match: Match): void;
}

export interface EditorEvents {
  /** The caret has been moved past the first line (-1) or the last (1). */
  onLeave: (direction: -1 | 1) => void;
}

/** The matches of a search in one cell. */
export interface Highlights {
  matches: readonly Match[];
  current: Match | undefined;
}

/** Through this, a cell's editor tells the cell's toolbar where the caret is. */
export const CaretContext = createContext<RefObject<(() => number) | null>>({ current: null });

/** The style sheet gives plain editors the same, so that nothing moves when Monaco takes over. */
export const METRICS = { fontSize: 13.5, lineHeight: 21, paddingY: 12, paddingX: 16 };
