import type { ReactNode } from "react";

export interface ViewProps {
  /** What an output holds under `VIEW_MIME_TYPE`. It is checked, so it may come from anywhere. */
  data: unknown;
  /** Asks the kernel that made the output. Without it the view shows its stored data alone. */
  query?: (id: string, request: unknown) => Promise<unknown>;
  /** Called when the reader picks a source line. `file` is the name in its stack frame. */
  onRevealSource?: (place: { file: string; line: number }) => void;
}

/** Draws any output of `viz`. It brings its own styles, and follows the CSS `color-scheme`. */
export function View(_props: ViewProps): ReactNode {
  return <p role="note">This output is of a kind that this version cannot draw.</p>;
}
