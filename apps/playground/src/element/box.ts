import { onPageThemeChange, pageTheme, PROBE_STYLES } from "./page-theme.ts";
import type { Options, Size } from "./protocol.ts";

// The view scrolls only if the page limits the element's height.
// The frame fills its container. Its 800px count only where that shrinks to fit, as a flex item does.
const STYLES = `
:host { display: block; min-width: 0; max-width: 100%; margin-block: 1em; }
:host([hidden]) { display: none; }
div { all: initial; display: block; visibility: inherit; color-scheme: inherit; }
.view { height: inherit; max-height: inherit; overflow: hidden auto; scrollbar-width: thin; }
.box { position: relative; height: 96px; overflow: clip; font: 15px/1.4 system-ui, sans-serif; }
.box:not([data-state="fitted"]) { border-radius: 10px; background: light-dark(#fdfcfa, #17181b);
  box-shadow: inset 0 0 0 1px light-dark(#e4e1d9, #34363c); }
[data-state="loading"]::before { content: "Loading the notebook"; position: absolute;
  inset: 38px 0 auto; text-align: center; color: light-dark(#68655f, #a09e99); animation: wait 0.6s; }
@keyframes wait { from, to { visibility: hidden; } }
iframe { display: block; width: 800px; min-width: 100%; max-width: 100%; height: 100%;
  border: 0; opacity: 0; }
p { margin: 0; padding: 14px 16px; color: light-dark(#ad2a22, #f49a90); overflow-wrap: anywhere; }
button { margin: 0 16px 14px; padding: 4px 12px; font: inherit; cursor: pointer; }
${PROBE_STYLES}`;

interface BoxListeners {
  onPageThemeChange: () => void;
  onRetry: () => void;
}

const division = (className: string): HTMLElement =>
  Object.assign(document.createElement("div"), { className });

/** The element's shadow tree. Its styles go through the object model, which no policy forbids. */
export class Box {
  readonly #view = division("view");
  readonly #box = division("box");
  readonly #message = document.createElement("p");
  readonly #retry = document.createElement("button");
  readonly #probe = division("probe");

  constructor(host: HTMLElement, listeners: BoxListeners) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    const root = host.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    // In a page with no doctype, 100% of an automatic height would be the window's.
    if (document.compatMode === "CSS1Compat") this.#view.style.height = "100%";
    root.append(this.#view, this.#probe);
    this.#view.append(this.#box);
    this.#message.role = "alert";
    this.#retry.textContent = "Try again";
    this.#retry.onclick = listeners.onRetry;
    onPageThemeChange(this.#probe, listeners.onPageThemeChange);
  }

  get pageTheme(): "light" | "dark" {
    return pageTheme(this.#probe);
  }

  /** The box keeps its height until the new frame gives its own, so the page does not jump. */
  hold(iframe: HTMLIFrameElement): void {
    if (this.#box.dataset.state === "failed") this.#box.style.height = "";
    this.#box.dataset.state = "loading";
    this.#box.replaceChildren(iframe);
  }

  /** A frame is transparent only while its colour scheme is that of its element. */
  setTheme(theme: Options["theme"]): void {
    this.#view.style.colorScheme = theme === "system" ? "light dark" : theme;
  }

  /** The frame's spare room is clipped away, but for a popup, which lies over the page below. */
  fit(iframe: HTMLIFrameElement, { height, room, overhang }: Size): void {
    const hasPopup = overhang > 0;
    this.#message.remove();
    this.#retry.remove();
    this.#box.dataset.state = "fitted";
    Object.assign(this.#box.style, {
      height: `${height}px`,
      overflow: hasPopup ? "visible" : "",
      zIndex: hasPopup ? "1" : "",
    });
    this.#view.style.overflow = hasPopup && this.#view.offsetHeight >= height ? "visible" : "";
    Object.assign(iframe.style, {
      height: `${height + room}px`,
      clipPath: `inset(0 0 ${room - overhang}px)`,
      opacity: "1",
    });
  }

  explain(message: string, { canRetry }: { canRetry: boolean }): void {
    this.#message.textContent = message;
    this.#box.dataset.state = "failed";
    this.#box.style.height = "auto";
    // The frame stays, since one that is only slow may yet answer.
    this.#box.querySelector("iframe")?.style.setProperty("height", "0");
    this.#retry.hidden = !canRetry;
    this.#box.append(this.#message, this.#retry);
  }
}
