import type { TextCell as Model } from "@halfstep/kernel/notebook";
import { useDeferredValue, useState } from "react";
import type { ReactNode } from "react";
import { useStore } from "zustand";
import { CellEditor } from "../editor/CellEditor.tsx";
import { Markup } from "../markup/Markup.tsx";
import { useSession, useSessionState } from "../session/context.ts";
import { usePointerDown } from "./use-pointer-down.ts";

/** Markdown reads as prose, and keeps a live preview while it is edited. Raw text stays as typed. */
export function TextCell({ cell, label }: { cell: Model; label: string }): ReactNode {
  const { id, source } = cell;
  const { editing, search } = useSession();
  const isTyping = useSessionState((state) => state.selectedId === id && state.mode === "edit");
  // A match is in the Markdown, which the prose does not show.
  const isFound = useStore(search.store, (state) => state.target?.id === id);
  const isEditing = isTyping || isFound;
  // Closing the editor moves the cells below, so it waits for the click on them to end.
  const [isOpen, setOpen] = useState(isEditing);
  const isHeld = usePointerDown(isOpen);
  if (isOpen !== isEditing && !isHeld) setOpen(isEditing);
  const preview = useDeferredValue(source);
  const isRaw = cell.cell_type === "raw";
  return (
    <>
      {(isOpen || isRaw) && (
        <div className="code">
          <CellEditor id={id} label={label} source={source} language={undefined} />
        </div>
      )}
      {!isRaw && (
        <div className="prose" onDoubleClick={() => editing.select(id, "edit", source.length)}>
          {source.trim() === "" && !isOpen && <p className="quiet">Double-click to write.</p>}
          <Markup syntax="markdown" source={preview} attachments={cell.attachments} />
        </div>
      )}
    </>
  );
}
