import { snapshotOf } from "../session/file-snapshots.ts";
import type { Session } from "../session/session.ts";
import { dismiss, notify } from "../session/state.ts";

/** Offers to bring back each data file that the user has just removed or replaced. */
export function offerFileUndo(session: Session, before: readonly File[]): void {
  const files = session.files.getState();
  for (const file of before.filter((each) => !files.includes(each))) {
    const id = `undo ${file.name}`;
    // Read now, since a file from the library may not outlast its record there.
    const reading = snapshotOf(file).catch(() => undefined);
    const undo = async (): Promise<void> => {
      await reading;
      // The same object, by which the results that were made from it know it.
      session.addFiles([file]);
      dismiss(session.store, id);
    };
    const isReplaced = files.some(({ name }) => name === file.name);
    const text = `"${file.name}" has been ${isReplaced ? "replaced" : "removed"}.`;
    const actions = [{ label: "Undo", run: () => void undo() }];
    notify(session.store, { id, tone: "info", text, actions });
  }
}
