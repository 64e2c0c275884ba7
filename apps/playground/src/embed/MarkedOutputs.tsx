import type { CodeCell } from "@halfstep/kernel/notebook";
import type { ReactNode } from "react";
import { RunStale } from "../cells/RunStale.tsx";
import { Outputs } from "../outputs/Outputs.tsx";
import { errorParts } from "@halfstep/export/shared";
import { useSessionState } from "../session/context.ts";
import { indexOfCell } from "../session/state.ts";
import type { SessionState } from "../session/state.ts";

/** The nearest error above a cell. It may be a screen away from the result that it left behind. */
function errorAbove(state: SessionState, cellId: string): string | undefined {
  const error = state.cells
    .slice(0, indexOfCell(state, cellId))
    .flatMap((cell) => (cell.cell_type === "code" && state.runs.has(cell.id) ? cell.outputs : []))
    .findLast((output) => output.output_type === "error");
  return error && errorParts(error).heading;
}

function StaleNote({ cellId }: { cellId: string }): ReactNode {
  const error = useSessionState((state) => errorAbove(state, cellId));
  return (
    <div role="note" className="stale-note">
      <p>
        <strong>Stale</strong> This result is from earlier settings.
        {error !== undefined && ` A step above it ended with ${error}`}
      </p>
      <RunStale />
    </div>
  );
}

/** A cell's outputs, marked when they are not current. With the code hidden, nothing else says so. */
export function MarkedOutputs({ cell }: { cell: CodeCell }): ReactNode {
  const cellId = cell.id;
  const phase = useSessionState((state) => {
    if (state.runningId === cellId) return "running";
    if (state.queuedIds.includes(cellId)) return "queued";
    return state.staleIds.has(cellId) ? "stale" : "rest";
  });
  return (
    <div className={`result ${phase}`} aria-busy={phase === "running" || phase === "queued"}>
      <Outputs cellId={cellId} outputs={cell.outputs} />
      {phase === "stale" && <StaleNote cellId={cellId} />}
    </div>
  );
}
