import type { Cell } from "@halfstep/kernel/notebook";
import {
  ArrowDownIcon,
  ArrowUpIcon,
  CodeIcon,
  PencilIcon,
  PlusIcon,
  Trash2Icon,
  TypeIcon,
} from "lucide-react";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { CELL_COMMANDS } from "../session/commands.ts";
import type { Command } from "../session/commands.ts";
import { useSession } from "../session/context.ts";
import { IconButton } from "./IconButton.tsx";

/** The commonest commands, for the pointer. The keyboard has keys for them, so it passes them by. */
export function CellToolbar({ type }: { type: Cell["cell_type"] }): ReactNode {
  const session = useSession();
  const button = (icon: LucideIcon, { label, keys, run }: Command): ReactNode => (
    <IconButton
      icon={icon}
      label={label}
      title={keys[0].includes("+") ? label : `${label} (${keys[0]})`}
      tabIndex={-1}
      onMouseDown={(event) => event.preventDefault()}
      onClick={() => run(session)}
    />
  );
  return (
    <div className="cell-toolbar">
      {type === "markdown" && button(PencilIcon, CELL_COMMANDS.edit)}
      {type === "code"
        ? button(TypeIcon, CELL_COMMANDS.toMarkdown)
        : button(CodeIcon, CELL_COMMANDS.toCode)}
      {button(ArrowUpIcon, CELL_COMMANDS.moveUp)}
      {button(ArrowDownIcon, CELL_COMMANDS.moveDown)}
      {button(PlusIcon, CELL_COMMANDS.insertBelow)}
      {button(Trash2Icon, CELL_COMMANDS.remove)}
    </div>
  );
}
