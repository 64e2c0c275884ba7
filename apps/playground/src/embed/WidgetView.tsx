import type { Cell } from "@halfstep/kernel/notebook";
import { ExternalLinkIcon } from "lucide-react";
import { memo } from "react";
import type { ReactNode } from "react";
import { useStore } from "zustand";
import { CodeCell } from "../cells/CodeCell.tsx";
import { IconButton } from "../cells/IconButton.tsx";
import { KernelButtons } from "../cells/KernelButtons.tsx";
import { KernelStatus } from "../cells/KernelStatus.tsx";
import { NotebookView } from "../cells/NotebookView.tsx";
import { Notices } from "../cells/Notices.tsx";
import { RunStale } from "../cells/RunStale.tsx";
import { Listing } from "../editor/Listing.tsx";
import { Markup } from "../markup/Markup.tsx";
import { SessionContext, useSession, useSessionState } from "../session/context.ts";
import { openInPlayground } from "./open-in-playground.ts";
import { MarkedOutputs } from "./MarkedOutputs.tsx";
import type { Widget } from "./widget.ts";

function Bar({ site }: { site: string | undefined }): ReactNode {
  const session = useSession();
  const isOnGpu = useSessionState((state) => state.backend.name === "webgpu");
  return (
    <header className="widget-bar">
      <KernelButtons onRunAll={() => session.runAll()} />
      <RunStale />
      <span className="spacer" />
      {isOnGpu && <span className="backend-name quiet">WebGPU</span>}
      <KernelStatus />
      {site !== undefined && (
        <IconButton
          icon={ExternalLinkIcon}
          label="Open in Halfstep"
          className="quiet"
          onClick={() => void openInPlayground(session, site)}
        />
      )}
    </header>
  );
}

const FixedCell = memo(function FixedCell(props: {
  cell: Cell;
  label: string;
  hideCode: boolean;
}): ReactNode {
  const { cell, label, hideCode } = props;
  if (cell.cell_type === "markdown") {
    return (
      <div className="prose">
        <Markup syntax="markdown" source={cell.source} attachments={cell.attachments} />
      </div>
    );
  }
  if (cell.cell_type !== "code") return !hideCode && <Listing label={label} source={cell.source} />;
  if (hideCode) return cell.outputs.length > 0 && <MarkedOutputs cell={cell} />;
  return <CodeCell cell={cell} label={label} isReadOnly />;
});

const showsWithoutCode = (cell: Cell): boolean =>
  cell.cell_type === "code" ? cell.outputs.length > 0 : cell.cell_type === "markdown";

/** Cells that run, and whose controls move, but that cannot be edited. */
function FixedNotebook({ hideCode }: { hideCode: boolean }): ReactNode {
  const cells = useSessionState((state) => state.cells);
  if (hideCode && !cells.some(showsWithoutCode)) {
    return <p className="nothing quiet">Nothing to show yet.</p>;
  }
  return (
    <div className={`notebook ${hideCode ? "without-code" : ""}`}>
      {cells.map((cell, index) => (
        <div key={cell.id} className={`cell ${cell.cell_type}-cell`}>
          <FixedCell cell={cell} label={`Source of cell ${index + 1}`} hideCode={hideCode} />
        </div>
      ))}
    </div>
  );
}

export function WidgetView({
  widget,
  site,
}: {
  widget: Widget;
  site: string | undefined;
}): ReactNode {
  const { options, session, problem } = useStore(widget.store);
  if (problem !== undefined) {
    return (
      <div className="widget problem">
        <p role="alert">{problem}</p>
        <button className="button outlined" onClick={() => location.reload()}>
          Try again
        </button>
      </div>
    );
  }
  if (session === undefined) return <p className="loading quiet">Loading the notebook</p>;
  const { readOnly, hideCode } = options;
  return (
    <SessionContext value={session}>
      <div className="widget">
        <Bar site={site} />
        <Notices />
        <main>
          {readOnly || hideCode ? <FixedNotebook hideCode={hideCode} /> : <NotebookView />}
        </main>
      </div>
    </SessionContext>
  );
}
