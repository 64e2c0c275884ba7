// The notices that lead from an original to its edited copy, and back.
import { COPY_NOTICE } from "./open-notebook.ts";
import type { OpenNotebook } from "./open-notebook.ts";
import { haveSameOriginal } from "./originals.ts";
import type { Workspace } from "./workspace.ts";

export const describeOriginal = ({ lesson }: OpenNotebook): string =>
  lesson === undefined ? "the original notebook" : "the original lesson";

export async function mentionCopies(workspace: Workspace, original: OpenNotebook): Promise<void> {
  const heads = await workspace.library.list().catch(() => []);
  if (original.id !== undefined) return;
  const copies = heads.filter((head) => haveSameOriginal(head, original.work));
  if (copies.length === 0) return original.dismiss(COPY_NOTICE);
  const run = (): void => void workspace.go({ kind: "saved", value: copies[0].id });
  const have =
    copies.length === 1
      ? "an edited copy"
      : `${copies.length} edited copies, and the latest is "${copies[0].title}"`;
  const text = `This is ${describeOriginal(original)}. You also have ${have}.`;
  original.notify({
    id: COPY_NOTICE,
    tone: "info",
    text,
    actions: [{ label: "Open my copy", run }],
  });
}

/** `hash` is that of the original as it is now. */
export function mentionUpdate(workspace: Workspace, copy: OpenNotebook, hash?: number): void {
  if (hash === undefined || hash === copy.work.originalHash) return;
  const run = (): void => {
    copy.noteOriginalSeen(hash);
    void workspace.openOriginal();
  };
  const text = `This is your copy, and ${describeOriginal(copy)} has changed since you made it.`;
  const actions = [{ label: "See the new version", run }];
  copy.notify({ id: COPY_NOTICE, tone: "info", text, actions });
}
