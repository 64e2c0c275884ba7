import { PAGE_ASSETS_FILE, type PageAssets } from "@halfstep/export/assets";
import { hasNeverRun } from "@halfstep/kernel/notebook";
import { saveAs } from "../save-as.ts";
import { dismiss, messageOf } from "../session/state.ts";
import type { OpenNotebook } from "../workspace/open-notebook.ts";

const NOTICE = "export";

async function save(open: OpenNotebook): Promise<void> {
  dismiss(open.session.store, NOTICE);
  try {
    const [{ renderPage }, response] = await Promise.all([
      import("@halfstep/export"),
      fetch(PAGE_ASSETS_FILE),
    ]);
    if (!response.ok) throw new Error(`The server answered ${response.status}.`);
    const assets = (await response.json()) as PageAssets;
    const { readPicture, foldedIds } = open.session.state;
    saveAs(
      `${open.fileName}.html`,
      renderPage(open.work, open.work.title, assets, readPicture, foldedIds),
    );
  } catch (error) {
    open.notify({
      id: NOTICE,
      tone: "problem",
      text: `The page could not be made. ${messageOf(error)}`,
    });
  }
}

function runAndSave(open: OpenNotebook): void {
  const { session } = open;
  dismiss(session.store, NOTICE);
  session.runAll();
  const unsubscribe = session.store.subscribe(({ runningId, runs }) => {
    if (runningId !== undefined) return;
    unsubscribe();
    // With none, the kernel was restarted or the notebook closed.
    if (runs.size > 0) void save(open);
  });
}

/** Saves the notebook as one HTML file. Cells run only if the reader says so. */
export function downloadPage(open: OpenNotebook): void {
  if (!hasNeverRun(open.work)) return void save(open);
  const actions = [
    { label: "Run, then download", run: () => runAndSave(open) },
    { label: "Download as it is", run: () => void save(open) },
  ];
  const text = "This notebook has not run, so its page would have no results or figures.";
  open.notify({ id: NOTICE, tone: "info", text, actions });
}
