import type { KernelStatus } from "@halfstep/kernel";
import { Box } from "./box.ts";
import { Frame, pageOfSite } from "./frame.ts";
import type { FramePage } from "./frame.ts";
import { readOptions } from "./protocol.ts";
import type { FrameEvent, Options } from "./protocol.ts";
import { cellsIn, fetchSource } from "./source.ts";
import type { HalfstepNotebookEventMap, RunResult } from "./types.ts";

const TAG = "halfstep-notebook";

/** The attribute that each property reflects. */
const ATTRIBUTES = {
  src: "src",
  site: "site",
  loading: "loading",
  theme: "theme",
  backend: "backend",
  autorun: "autorun",
  readOnly: "readonly",
  hideCode: "hide-code",
  allowNetwork: "allow-network",
};

let defaultPage: () => FramePage;

// A server that renders the page has no elements, and must still be able to import this.
const Base = globalThis.HTMLElement ?? (Object as unknown as typeof HTMLElement);

/** `<halfstep-notebook>`: a live notebook in a frame of its own. */
export class HalfstepNotebook extends Base {
  /** @internal */
  static readonly observedAttributes = [...Object.values(ATTRIBUTES), "title"];

  /** The address of an .ipynb file, or a link from "Share". It wins over inline cells. */
  declare src: string;
  /** The folder of the Halfstep site that serves the frame. */
  declare site: string;
  /** With "lazy", nothing loads until the element is near the view. */
  declare loading: "eager" | "lazy";
  /** "auto" follows the page's colour scheme, and "system" the reader's own preference. */
  declare theme: "auto" | "system" | "light" | "dark";
  declare backend: "cpu" | "webgpu";
  declare autorun: boolean;
  declare readOnly: boolean;
  declare hideCode: boolean;
  declare allowNetwork: boolean;

  declare addEventListener: Listening & HTMLElement["addEventListener"];
  declare removeEventListener: Listening & HTMLElement["removeEventListener"];

  readonly #box = new Box(this, {
    onPageThemeChange: () => this.#update(),
    onRetry: () => this.#retryIfFailed(),
  });
  readonly #retryIfFailed = (): void => {
    if (!this.#frame?.hasFailed) return;
    this.#close();
    this.#update();
  };
  readonly #children = new MutationObserver(() => this.#update());
  #frame: Frame | undefined;
  /** All that takes a new frame when it changes. */
  #identity: string | undefined;
  #status: KernelStatus = "idle";
  #problem = "The element is not in the document.";

  static {
    for (const [property, name] of Object.entries(ATTRIBUTES)) {
      Object.defineProperty(this.prototype, property, {
        get(this: HalfstepNotebook) {
          if (property === "loading") return this.getAttribute(name) === "lazy" ? "lazy" : "eager";
          if (property === "theme" && this.#followsPage) return "auto";
          const options = readOptions((each) => this.getAttribute(each));
          return options[property as keyof Options] ?? this.getAttribute(name) ?? "";
        },
        set(this: HalfstepNotebook, value?: string | boolean | null) {
          if (value === undefined || value === null || value === false) this.removeAttribute(name);
          else this.setAttribute(name, value === true ? "" : value);
        },
      });
    }
  }

  /** The kernel's status. One that has not been needed yet is "idle". */
  get status(): KernelStatus {
    return this.#status;
  }

  /** Runs every cell, once the notebook has loaded. It rejects only if that cannot load. */
  async run(): Promise<RunResult> {
    this.#retryIfFailed();
    const frame = await this.#settledFrame();
    if (frame === undefined) throw new Error(this.#problem);
    frame.iframe.loading = "eager";
    return frame.call("run");
  }

  /** Stops the running cell and cancels those that wait. The variables are kept. */
  async interrupt(): Promise<void> {
    const frame = await this.#settledFrame();
    const stopping = frame?.call("interrupt").catch(() => undefined);
    // A lazy frame may never load, and then has nothing to stop.
    if (frame?.iframe.loading !== "lazy" || this.#status !== "idle") await stopping;
  }

  /** @internal */
  connectedCallback(): void {
    // A property set before the element was defined hides the class's own.
    for (const property of Object.keys(ATTRIBUTES).filter((key) => Object.hasOwn(this, key))) {
      const value: unknown = Reflect.get(this, property);
      Reflect.deleteProperty(this, property);
      Reflect.set(this, property, value);
    }
    this.#children.observe(this, { childList: true, characterData: true, subtree: true });
    addEventListener("online", this.#retryIfFailed);
    if (document.readyState === "loading") {
      document.addEventListener("readystatechange", () => this.#update(), { once: true });
    }
    this.attributeChangedCallback();
  }

  /** @internal */
  disconnectedCallback(): void {
    this.#children.disconnect();
    removeEventListener("online", this.#retryIfFailed);
    this.#close();
  }

  /** @internal With this here, `moveBefore` keeps the frame and its kernel. */
  connectedMoveCallback(): void {}

  /** @internal */
  attributeChangedCallback(): void {
    // A script may set several attributes and add the cells, in any order.
    queueMicrotask(() => this.#update());
  }

  get #followsPage(): boolean {
    return !/^(system|light|dark)$/i.test(this.getAttribute("theme") ?? "");
  }

  /** The frame cannot see the page, so it is given the theme that "auto" comes to. */
  get #options(): Options {
    const options = readOptions((name) => this.getAttribute(name));
    return this.#followsPage ? { ...options, theme: this.#box.pageTheme } : options;
  }

  /** Whether the page's parser may still add inline cells. */
  get #isIncomplete(): boolean {
    return document.readyState === "loading" && this.src === "";
  }

  async #settledFrame(): Promise<Frame | undefined> {
    await Promise.resolve();
    if (this.#isIncomplete) {
      await new Promise((go) => document.addEventListener("readystatechange", go, { once: true }));
    }
    this.#update();
    return this.#frame;
  }

  #update(): void {
    const options = this.#options;
    this.#box.setTheme(options.theme);
    if (!this.isConnected || this.#isIncomplete) return;
    const source = this.src || [...this.querySelectorAll("script")].flatMap(cellsIn);
    const identity = JSON.stringify([source, this.site, options.allowNetwork]);
    const isNew = identity !== this.#identity;
    if (isNew) this.#replaceFrame();
    this.#identity = identity;
    const frame = this.#frame;
    if (frame === undefined) return;
    frame.iframe.title = this.title || "Halfstep notebook";
    if (this.loading === "eager") frame.iframe.loading = "eager";
    frame.send({ type: "options", options });
    if (!isNew) return;
    if (typeof source === "string") {
      void fetchSource(source, frame.signal).then((file) =>
        frame.send({ type: "open", source: file }),
      );
    } else frame.send({ type: "open", source: { url: document.baseURI, cells: source } });
  }

  #replaceFrame(): void {
    this.#close();
    try {
      const frame: Frame = new Frame(this.site === "" ? defaultPage() : pageOfSite(this.site), {
        onEvent: (event) => this.#announce(event),
        onSize: (size) => this.#box.fit(frame.iframe, size),
        onFailure: (message) => this.#fail(message),
        onReload: () => {
          this.#close();
          this.#update();
        },
      });
      frame.iframe.loading = this.loading;
      this.#box.hold(frame.iframe);
      this.#frame = frame;
    } catch (error) {
      const message = `The "site" attribute must name a Halfstep site. ${(error as Error).message}`;
      this.#problem = message;
      this.#fail(message);
    }
  }

  #close(): void {
    this.#frame?.close();
    this.#frame = this.#identity = undefined;
    this.#problem = "The element is not in the document.";
    const lastStatus = this.#status;
    if (lastStatus === "idle") return;
    this.#status = "idle";
    // The frame can no longer say that its run has ended.
    this.#announceSoon({ type: "event", name: "status", detail: { status: "idle" } });
    if (lastStatus === "dead") return;
    this.#announceSoon({ type: "event", name: "done", detail: { status: "interrupted" } });
  }

  #fail(message: string): void {
    this.#box.explain(message, { canRetry: this.#frame !== undefined });
    this.#announceSoon({ type: "event", name: "error", detail: { message } });
  }

  /** A listener may change the element, and must not do so in the middle of an update. */
  #announceSoon(event: FrameEvent): void {
    queueMicrotask(() => this.#announce(event));
  }

  #announce({ name, detail }: FrameEvent): void {
    if (name === "status") this.#status = detail.status;
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

type Listening = <Type extends keyof HalfstepNotebookEventMap>(
  type: Type,
  listener: (this: HalfstepNotebook, event: HalfstepNotebookEventMap[Type]) => unknown,
  options?: boolean | AddEventListenerOptions,
) => void;

/** Defines the element, unless another copy of the script has, or there is no page. */
export function defineElement(page: () => FramePage): void {
  defaultPage = page;
  if (globalThis.customElements !== undefined && customElements.get(TAG) === undefined) {
    customElements.define(TAG, HalfstepNotebook);
  }
}
