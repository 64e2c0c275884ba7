import { PlusIcon } from "lucide-react";
import { useState } from "react";
import type { KeyboardEvent, ReactNode } from "react";
import { useShallow } from "zustand/react/shallow";
import { createKeyReader, keyName } from "../session/commands.ts";
import { useSession, useSessionState } from "../session/context.ts";
import { CellView } from "./CellView.tsx";

/** With more cells than this, the browser lays out and paints only the text that is near the view. */
const LONG = 40;

/** The cells of the session in context, with command mode. */
export function NotebookView(): ReactNode {
  const session = useSession();
  const ids = useSessionState(useShallow((state) => state.cells.map(({ id }) => id)));
  const [readKey] = useState(createKeyReader);

  function onKeyDown(event: KeyboardEvent): void {
    // Keys pressed in an editor, a control or a figure are theirs.
    if (!(event.target as Element).matches(".notebook > .cell")) return;
    const command = readKey(keyName(event), event.timeStamp);
    if (command === undefined) return;
    event.preventDefault();
    command.run(session);
  }

  const append = (type: "code" | "markdown", label: string): ReactNode => (
    <button className="button" onClick={() => session.editing.insertAt(ids.length, type, "edit")}>
      <PlusIcon />
      {label}
    </button>
  );
  return (
    <div
      role="presentation"
      className={`notebook ${ids.length > LONG ? "long" : ""}`}
      onKeyDown={onKeyDown}
    >
      {ids.map((id) => (
        <CellView key={id} id={id} />
      ))}
      <div className="append">
        {append("code", "Add code")}
        {append("markdown", "Add text")}
      </div>
    </div>
  );
}
