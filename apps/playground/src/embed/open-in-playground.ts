import { serializeNotebook, withoutOutputs, withRunsInOrder } from "@halfstep/kernel/notebook";
import { saveAs } from "../save-as.ts";
import type { Session } from "../session/session.ts";
import { dismiss, messageOf, notify } from "../session/state.ts";
import { packDataFiles } from "../storage/data-files.ts";
import { shareLink } from "../storage/share.ts";

const NOTICE = "open-in-playground";

async function download({ state, files }: Session): Promise<void> {
  const notebook = await packDataFiles(withRunsInOrder(state), files.getState());
  saveAs("notebook.ipynb", serializeNotebook(notebook));
}

/** Offers the notebook as a file, where a link would not bring all of it. */
function offerDownload(session: Session, reason: string, site: string): void {
  notify(session.store, {
    id: NOTICE,
    tone: "problem",
    text: `${reason} Download the notebook, and drop the file on Halfstep.`,
    actions: [
      { label: "Download the notebook", run: () => void download(session) },
      { label: "Go to Halfstep", run: () => void open(site, "_blank", "noopener") },
    ],
  });
}

/** The playground gets the cells in a link, and saves them only if the reader edits them there. */
export async function openInPlayground(session: Session, site: string): Promise<void> {
  const { metadata, cells } = session.state;
  dismiss(session.store, NOTICE);
  try {
    const bare = withRunsInOrder({ metadata, cells: cells.map(withoutOutputs) });
    open(await shareLink(bare, site), "_blank", "noopener");
    if (session.files.getState().length > 0)
      offerDownload(session, "A link holds no data files.", site);
  } catch (error) {
    offerDownload(session, messageOf(error), site);
  }
}
