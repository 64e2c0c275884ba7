import { useEffect, useState } from "react";
import type { ReactNode } from "react";
import type { Workspace } from "../workspace/workspace.ts";

/** Takes files dropped anywhere on the page. */
export function DropTarget({ workspace }: { workspace: Workspace }): ReactNode {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const on = (
      type: "dragover" | "dragleave" | "drop",
      then: (event: DragEvent) => void,
    ): void => {
      const listener = (event: DragEvent): void => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation();
        then(event);
      };
      addEventListener(type, listener, { signal: listening.signal, capture: true });
    };
    on("dragover", () => setOver(true));
    on("dragleave", ({ relatedTarget }) => setOver(relatedTarget !== null));
    on("drop", ({ dataTransfer }) => {
      setOver(false);
      void workspace.receive([...dataTransfer!.files]);
    });
    return () => listening.abort();
  }, [workspace]);
  return (
    isOver && (
      <div className="drop-target">
        <p>Drop a notebook to open it, or data for its cells to read.</p>
      </div>
    )
  );
}
