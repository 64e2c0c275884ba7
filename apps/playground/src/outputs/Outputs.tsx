import { errorParts } from "@halfstep/export/shared";
import type { ErrorOutput, Output } from "@halfstep/kernel";
import { memo, useState } from "react";
import type { ReactNode } from "react";
import { formatCount } from "../format.ts";
import { useSession, useSessionState } from "../session/context.ts";
import { indexOfCell } from "../session/state.ts";
import { Fallback } from "./Fallback.tsx";
import { RichOutput } from "./RichOutput.tsx";
import { TextOutput } from "./TextOutput.tsx";

const PAGE = 100;

/** How Chromium, Firefox and WebKit word a request that the sandbox has refused. */
const REFUSED_REQUEST =
  /^TypeError: (Failed to fetch|NetworkError|Load failed|.*dynamically imported)/;

/** Saved outputs make cells look as if they had run, and then a name of theirs is missing. */
function UnrunAbove({ cellId }: { cellId: string }): ReactNode {
  const session = useSession();
  const hasUnrun = useSessionState(
    (state) =>
      state.runs.has(cellId) &&
      state.cells
        .slice(0, indexOfCell(state, cellId))
        .some(({ id, cell_type }) => cell_type === "code" && !state.runs.has(id)),
  );
  const run = (): void =>
    session.runner.run(session.state.cells.slice(0, indexOfCell(session.state, cellId) + 1));
  return (
    hasUnrun && (
      <button className="button more" onClick={run}>
        Run from the top to here
      </button>
    )
  );
}

function ErrorView({ cellId, error }: { cellId: string; error: ErrorOutput }): ReactNode {
  const { heading, trace } = errorParts(error);
  const { networkHint } = useSession();
  const isRefused =
    useSessionState((state) => !state.allowNetwork) && REFUSED_REQUEST.test(heading);
  return (
    <div role="alert" className="error">
      <TextOutput text={heading} tone="heading" />
      {trace !== "" && <TextOutput text={trace} tone="trace" />}
      {error.ename === "ReferenceError" && <UnrunAbove cellId={cellId} />}
      {isRefused && <TextOutput text={`The network is off. ${networkHint}`} tone="trace" />}
    </div>
  );
}

const OutputView = memo(function OutputView(props: { cellId: string; output: Output }): ReactNode {
  const { cellId, output } = props;
  if (output.output_type === "stream") return <TextOutput text={output.text} tone={output.name} />;
  if (output.output_type === "error") return <ErrorView cellId={cellId} error={output} />;
  return (
    <Fallback subject={output} instead={<p className="quiet">This output cannot be shown.</p>}>
      <RichOutput cellId={cellId} data={output.data} metadata={output.metadata} />
    </Fallback>
  );
});

interface OutputsProps {
  cellId: string;
  outputs: readonly Output[];
}

export const Outputs = memo(function Outputs({ cellId, outputs }: OutputsProps): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  if (outputs.length === 0) return null;
  const view = (index: number): ReactNode => (
    <OutputView key={index} cellId={cellId} output={outputs[index]} />
  );
  // The last output always shows: it is the result, or the error.
  const shown = Math.min(limit, outputs.length - 1);
  const hidden = outputs.length - 1 - shown;
  const more = hidden > 0 && (
    <button key="more" className="button more" onClick={() => setLimit(2 * limit)}>
      Show more of {formatCount(hidden)} outputs
    </button>
  );
  const first = Array.from({ length: shown }, (_, index) => view(index));
  return <div className="outputs">{[...first, more, view(outputs.length - 1)]}</div>;
});
