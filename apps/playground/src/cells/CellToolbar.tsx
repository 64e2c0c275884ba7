import type { Cell } from "@halfstep/kernel/notebook";
import {
  ArrowDownIcon,
  ArrowUpIcon,
  BetweenHorizontalStartIcon,
  ClipboardPasteIcon,
  CodeIcon,
  CopyIcon,
  ListChecksIcon,
  PencilIcon,
  PlusIcon,
  ScissorsIcon,
  SeparatorHorizontalIcon,
  Trash2Icon,
  TypeIcon,
} from "lucide-react";
import type { LucideIcon } from "lucide-react";
import { use } from "react";
import type { MouseEvent, ReactNode } from "react";
import { CaretContext } from "../editor/editor.ts";
import { CELL_COMMANDS } from "../session/commands.ts";
import type { Command } from "../session/commands.ts";
import { useSession, useSessionState } from "../session/context.ts";
import type { Session } from "../session/session.ts";
import { notifyUntilEdit, selectedCells } from "../session/state.ts";
import { IconButton } from "./IconButton.tsx";

const { edit, toMarkdown, toCode, moveUp, moveDown, cut, copy, paste, remove } = CELL_COMMANDS;

const insertAbove: Command = {
  ...CELL_COMMANDS.insertAbove,
  run: ({ editing }) => editing.insert("above", "code", "edit"),
};

const insertBelow: Command = {
  ...CELL_COMMANDS.insertBelow,
  run: ({ editing }) => editing.insert("below", "code", "edit"),
};

const selectSeveral: Command = {
  label: "Select several cells",
  keys: [],
  run({ store, editing, state: { isExtending, selectedId } }) {
    editing.select(selectedId);
    store.setState({ isExtending: !isExtending });
  },
};

/** With no keyboard at hand, the way back has to be on the screen. */
const removeWithUndo: Command = {
  ...remove,
  run({ store, editing, state }) {
    const { length } = selectedCells(state);
    editing.remove();
    const text = length === 1 ? "The cell is deleted." : `${length} cells are deleted.`;
    const actions = [{ label: "Undo", run: () => editing.undo() }];
    notifyUntilEdit(store, { id: "deleted cells", tone: "info", text, actions });
  },
};

function splitAt(caret: number | undefined, { store, editing, state }: Session): void {
  if (state.mode === "edit" && caret !== undefined) return editing.split(caret);
  editing.select(state.selectedId, "edit");
  const text = "Put the caret where the second cell should begin, and press Split again.";
  notifyUntilEdit(store, { id: "split", tone: "info", text });
}

/** The commands, for a mouse or a finger. The keyboard has keys for them, so it passes them by. */
export function CellToolbar({ type }: { type: Cell["cell_type"] }): ReactNode {
  const session = useSession();
  const caret = use(CaretContext);
  const isExtending = useSessionState((state) => state.isExtending);
  const split: Command = {
    label: "Split at the caret",
    keys: [],
    run: () => splitAt(caret.current?.(), session),
  };

  function onClick(command: Command, { detail }: MouseEvent): void {
    // The next cell's toolbar comes up under the pointer, and would take a double click's second half.
    if (detail > 1 && (command === removeWithUndo || command === cut)) return;
    command.run(session);
    if (command !== selectSeveral) session.store.setState({ isExtending: false });
  }

  const button = (icon: LucideIcon, command: Command): ReactNode => {
    const { label, keys } = command;
    return (
      <IconButton
        icon={icon}
        label={label}
        title={keys.length === 0 || keys[0].includes("+") ? label : `${label} (${keys[0]})`}
        aria-pressed={command === selectSeveral ? isExtending : undefined}
        tabIndex={-1}
        onMouseDown={(event) => event.preventDefault()}
        onClick={(event) => onClick(command, event)}
      />
    );
  };
  return (
    <div className="cell-toolbar">
      {isExtending && <span className="hint">Now tap the last cell to select</span>}
      {type === "markdown" && button(PencilIcon, edit)}
      {type === "code" ? button(TypeIcon, toMarkdown) : button(CodeIcon, toCode)}
      {button(SeparatorHorizontalIcon, split)}
      {button(ListChecksIcon, selectSeveral)}
      <span className="divider" />
      {button(ScissorsIcon, cut)}
      {button(CopyIcon, copy)}
      {button(ClipboardPasteIcon, paste)}
      <span className="divider" />
      {button(ArrowUpIcon, moveUp)}
      {button(ArrowDownIcon, moveDown)}
      {button(BetweenHorizontalStartIcon, insertAbove)}
      {button(PlusIcon, insertBelow)}
      {button(Trash2Icon, removeWithUndo)}
    </div>
  );
}
