import type { TextCell as Model } from "@halfstep/kernel/notebook";
import { useDeferredValue } from "react";
import type { ReactNode } from "react";
import { CellEditor } from "../editor/CellEditor.tsx";
import { Markup } from "../markup/Markup.tsx";
import { Fallback } from "../outputs/Fallback.tsx";
import { useSession, useSessionState } from "../session/context.ts";

/** Markdown reads as prose, and keeps a live preview while it is edited. Raw text stays as typed. */
export function TextCell({ cell, label }: { cell: Model; label: string }): ReactNode {
  const { id, source } = cell;
  const { editing } = useSession();
  const isEditing = useSessionState((state) => state.selectedId === id && state.mode === "edit");
  const preview = useDeferredValue(source);
  const isRaw = cell.cell_type === "raw";
  return (
    <>
      {(isEditing || isRaw) && (
        <div className="code">
          <CellEditor id={id} label={label} source={source} language={undefined} />
        </div>
      )}
      {!isRaw && (
        <div className="prose" onDoubleClick={() => editing.select(id, "edit", source.length)}>
          {source.trim() === "" && !isEditing && <p className="quiet">Double-click to write.</p>}
          <Fallback subject={preview} instead={<pre>{preview}</pre>}>
            <Markup syntax="markdown" source={preview} attachments={cell.attachments} />
          </Fallback>
        </div>
      )}
    </>
  );
}
