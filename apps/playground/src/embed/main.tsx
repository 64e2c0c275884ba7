// The widget's page, embed.html. An element drives it over a port, or else its own address does.
import { startKernel } from "@halfstep/kernel";
import { createRoot } from "react-dom/client";
import { ELEMENT_MARK, GREETING, readOptions } from "../element/protocol.ts";
import type { FromFrame, Options, Source, ToFrame } from "../element/protocol.ts";
import type { RunResult } from "../element/types.ts";
import { messageOf } from "../session/state.ts";
import "../styles/embed.css";
import { showTheme } from "../theme.ts";
import { followLink, openSource, sourceAt } from "./open.ts";
import { restoreStyles } from "./restore-styles.ts";
import { watchSize } from "./size.ts";
import { pinViewportUnits } from "./viewport-units.ts";
import { Widget } from "./widget.ts";
import { WidgetView } from "./WidgetView.tsx";

/** A frame that a bundle has filled has no site behind it. */
const site = location.protocol === "about:" ? undefined : new URL(".", location.href).href;
const root = document.getElementById("root")!;
let port: MessagePort | undefined;

const send = (message: FromFrame): void => port?.postMessage(message);
const widget = new Widget(startKernel, send);

function configure(options: Options): void {
  showTheme(options.theme);
  widget.configure(options);
}

function open(source: Source): void {
  // The notebook's links and pictures are relative to it, and not to this page.
  if (/^https?:/.test(source.url)) {
    document.head.append(Object.assign(document.createElement("base"), { href: source.url }));
  }
  // An element hears what the cells print, so its page must not borrow the reader's cookies.
  void widget.open(openSource(source, port === undefined ? "same-origin" : "omit"));
}

function answer(id: number, call: Promise<RunResult | void>): void {
  call.then(
    (result) => send({ type: "answer", id, result: result ?? undefined }),
    (error: unknown) => send({ type: "answer", id, problem: messageOf(error) }),
  );
}

function receive(message: ToFrame): void {
  if (message.type === "options") configure(message.options);
  else if (message.type === "open") open(followLink(message.source, site));
  else if (message.type === "run") answer(message.id, widget.run());
  else if (message.type === "interrupt") answer(message.id, widget.interrupt());
}

function onGreeting({ source, data, ports }: MessageEvent): void {
  if (source !== parent || data !== GREETING || ports.length !== 1) return;
  removeEventListener("message", onGreeting);
  [port] = ports;
  port.onmessage = ({ data: message }) => receive(message as ToFrame);
  send({ type: "hello" });
  watchSize(root, (size) => send({ type: "size", size }));
}

/** A link to a lesson means the playground, and must not take this frame away. */
function aimLink({ target }: Event): void {
  const link = (target as Element).closest("a[href^='?'], area[href^='?']");
  if (link === null) return;
  if (site !== undefined) link.setAttribute("href", site + link.getAttribute("href")!);
  link.setAttribute("target", "_blank");
}

restoreStyles();
if (site === undefined || location.hash === ELEMENT_MARK) {
  document.documentElement.className = "fitted";
  pinViewportUnits(root);
  addEventListener("message", onGreeting);
} else {
  const parameters = new URLSearchParams(location.search);
  configure(readOptions((name) => parameters.get(name)));
  open(sourceAt(location.href));
  addEventListener("hashchange", () => location.reload());
}
for (const type of ["click", "auxclick", "contextmenu"]) addEventListener(type, aimLink);
createRoot(root).render(<WidgetView widget={widget} site={site} />);
