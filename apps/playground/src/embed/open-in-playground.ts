import { serializeNotebook, withoutOutputs, withRunsInOrder } from "@halfstep/kernel/notebook";
import { saveAs } from "../save-as.ts";
import type { Session } from "../session/session.ts";
import { dismiss, messageOf, notify } from "../session/state.ts";
import { packNotebook } from "../storage/share.ts";
import { addressOf } from "../workspace/places.ts";

const NOTICE = "open-in-playground";

/** The playground gets the cells in a link, and saves them only if the reader edits them there. */
export async function openInPlayground(session: Session, site: string): Promise<void> {
  const { metadata, cells } = session.state;
  dismiss(session.store, NOTICE);
  try {
    const value = await packNotebook(
      withRunsInOrder({ metadata, cells: cells.map(withoutOutputs) }),
    );
    open(addressOf({ kind: "share", value }, site), "_blank", "noopener");
  } catch (error) {
    const download = (): void =>
      saveAs("notebook.ipynb", serializeNotebook(withRunsInOrder(session.state)));
    notify(session.store, {
      id: NOTICE,
      tone: "problem",
      text: `${messageOf(error)}`,
      actions: [
        { label: "Download the notebook", run: download },
        { label: "Go to Halfstep", run: () => void open(site, "_blank", "noopener") },
      ],
    });
  }
}
