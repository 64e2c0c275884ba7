import type { MouseEvent } from "react";

/**
 * For `onClickCapture`. The second click of a double click would do the thing again, or land on
 * whatever the first has put in its place.
 */
export function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}
