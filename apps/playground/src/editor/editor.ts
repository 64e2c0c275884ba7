/** What a cell asks of its editor, whichever kind that is. */
export interface EditorHandle {
  hasFocus(): boolean;
  focus(selection?: [start: number, end: number]): void;
  selection(): [start: number, end: number];
}

export interface EditorEvents {
  /** The caret has been moved past the first line (-1) or the last (1). */
  onLeave: (direction: -1 | 1) => void;
}

/** The style sheet gives plain editors the same, so that nothing moves when Monaco takes over. */
export const METRICS = { fontSize: 13.5, lineHeight: 21, paddingY: 12, paddingX: 16 };
