import { startKernel } from "@halfstep/kernel";
import { createRoot } from "react-dom/client";
import { loadMonaco } from "./editor/monaco-loader.ts";
import { saveAs } from "./save-as.ts";
import { App } from "./shell/App.tsx";
import { Library } from "./storage/library.ts";
import "./styles/index.css";
import { Workspace } from "./workspace/workspace.ts";

/** How long the kernel has to rest before the page loads what it can do without. */
const REST_MS = 1500;

const otherTabs = new BroadcastChannel("halfstep");
const workspace = new Workspace({
  library: new Library(),
  startKernel,
  saveAs,
  address: () => location.href,
  setAddress: (address, how) => history[`${how}State`](null, "", address),
  confirm: (question) => confirm(question),
  broadcast: (id) => otherTabs.postMessage(id),
});

otherTabs.onmessage = ({ data }) => void workspace.noteChange(String(data));
addEventListener("popstate", () => void workspace.followAddress());
addEventListener("pagehide", () => workspace.open?.rescue());
addEventListener("beforeunload", (event) => {
  if (workspace.open?.rescue() === false) event.preventDefault();
});
// A hidden tab may be killed, or frozen so that it misses what the others say.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) void workspace.open?.flush();
  else void workspace.noteChange(workspace.open?.id ?? "");
});

function whenAtRest(work: () => void): void {
  const isIdle = (): boolean => workspace.open?.session.state.status === "idle";
  let wasIdle = false;
  const timer = setInterval(() => {
    if (wasIdle && isIdle()) {
      clearInterval(timer);
      work();
    }
    wasIdle = isIdle();
  }, REST_MS / 2);
}

createRoot(document.getElementById("root")!).render(<App workspace={workspace} />);
void workspace.start();
whenAtRest(() => {
  loadMonaco();
  if (!import.meta.env.PROD) return;
  // Plain HTTP and some private windows have no service workers, and so no offline copy.
  navigator.serviceWorker?.register("service-worker.js").catch(() => undefined);
});
