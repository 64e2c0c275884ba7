// What the user is told about a notebook that is saved in the library.
import type { Notice } from "../session/state.ts";
import { causeOf } from "./wording.ts";

export const DELETED_NOTICE = "deleted";

export function deletedNotice(restore: () => void): Notice {
  const text = "This notebook has been deleted, so it is not saved. Editing it also restores it.";
  return {
    id: DELETED_NOTICE,
    tone: "problem",
    text,
    actions: [{ label: "Restore it", run: restore }],
  };
}

export function forkNotice(title: string, openOther: () => void): Notice {
  const text = `Another tab changed the same text, so your version is saved apart as "${title}".`;
  const actions = [{ label: "Open the other version", run: openOther }];
  return { id: "fork", tone: "problem", text, actions };
}

export function recoveredNotice(id: string, title: string, open: () => void): Notice {
  const text = `A tab closed while another changed its notebook, so its version is saved apart as "${title}".`;
  return { id, tone: "problem", text, actions: [{ label: "Open it", run: open }] };
}

export function unsavedFileNotice(name: string, error: unknown): Notice {
  const text = `"${name}" is not saved with the notebook. ${causeOf(error)} Cells can read it until you leave.`;
  return { id: `unsaved ${name}`, tone: "info", text };
}

export function renamedFileNotice(from: string, to: string): Notice {
  const text = `Another tab also added "${from}", so yours is now "${to}".`;
  return { id: `renamed ${from}`, tone: "problem", text };
}
