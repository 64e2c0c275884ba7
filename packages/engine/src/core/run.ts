// A run is one execution of a notebook's cell. Outside a notebook, the whole program is one run.
import { abandonOpenContexts } from "./context.ts";

// Only the host knows where a run begins, so no callback can hold this.
let runCount = 0;

/** Marks the start of a run. It inherits no open context, and may replace earlier runs' variables. */
export function startRun(): void {
  abandonOpenContexts();
  runCount++;
}

export function currentRun(): number {
  return runCount;
}
