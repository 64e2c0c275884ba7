import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { serveSite, type Site } from "../scripts/serve-site.js";

export { expect };

/** A string is a code cell. An object is an nbformat cell, with defaults for what it leaves out. */
export type CellSpec = string | Record<string, unknown>;

export const markdown = (source: string, rest = {}) => ({ cell_type: "markdown", source, ...rest });

export function ipynb(cells: CellSpec[], metadata = {}) {
  const complete = (cell: CellSpec) => ({
    cell_type: "code",
    metadata: {},
    ...(typeof cell === "string" ? { source: cell } : cell),
  });
  return JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata, cells: cells.map(complete) });
}

/** Monaco and TypeScript cost more than the rest of a test, so cells keep plain editors. */
const MONACO = /rich-editor/;

/** For a page from another server. The `site` fixture holds Monaco back until it is asked for. */
export async function holdBackMonaco(page: Pick<Page, "route">) {
  await page.route(MONACO, () => undefined);
}

/** Firefox's driver sometimes misses a page's load event, so tests wait for what they need. */
const NAVIGATION = { waitUntil: "commit" } as const;

let served = 0;

/** The playground in one tab, as its user sees it. */
export class Playground {
  readonly page: Page;
  readonly site: Omit<Site, "holdBack" | "released">;

  constructor(page: Page, site: Playground["site"]) {
    this.page = page;
    this.site = site;
  }

  get #isFirefox() {
    return this.page.context().browser()?.browserType().name() === "firefox";
  }

  get status() {
    return this.page.getByRole("status", { name: "Kernel status" });
  }

  get cells() {
    return this.page.locator(".notebook > .cell");
  }

  /** Each cell's text, as the page holds it. Text cells must be open, and editors plain. */
  sources() {
    const texts = () =>
      this.cells.locator("textarea").evaluateAll((all) => all.map((each: any) => each.value));
    return expect.poll(texts);
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  outputs(index: number) {
    return this.cells.nth(index).locator(".outputs");
  }

  /** Opens an address relative to the site, such as "?lesson=slug", and waits for the kernel. */
  async visit(address = "") {
    await this.page.goto(new URL(address, this.site.url).href, NAVIGATION);
    await this.idle();
  }

  async reload() {
    await this.page.reload(NAVIGATION);
    await this.cells.first().waitFor();
  }

  /** Opens a notebook of these cells through `?notebook=`. */
  async open(cells: CellSpec[], metadata = {}) {
    const name = `test-${++served}.ipynb`;
    this.site.extras.set(name, ipynb(cells, metadata));
    await this.visit(`?notebook=${name}`);
  }

  async idle() {
    await expect(this.status).toHaveText("Idle");
  }

  /** The status turns to "Busy" within the click, so "Idle" after it means that all has run. */
  async runAll() {
    await this.button("Run all").click();
    await this.idle();
  }

  async menu(item: string) {
    await this.button("More").click();
    await this.button(item).click();
  }

  /** Gives a cell the keyboard, in command mode. */
  async select(index: number) {
    await this.cells.nth(index).focus();
  }

  async press(...keys: string[]) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Puts the caret at the end of a cell. With `rich`, it waits for Monaco to take over first. */
  async edit(index: number, { rich = false } = {}) {
    if (rich) this.site.release();
    await this.select(index);
    await this.press("Enter");
    if (rich)
      await expect(this.cells.nth(index).locator(".monaco-editor textarea").first()).toBeFocused();
    await this.press("ControlOrMeta+End");
  }

  /** Replaces a cell's text, as a paste would. */
  async write(index: number, source: string) {
    await this.edit(index);
    await this.press("ControlOrMeta+A");
    await this.insert(source);
  }

  /** Puts text in at the caret. In Firefox, Playwright's own `insertText` passes React by. */
  async insert(text: string) {
    await this.page.evaluate((text) => document.execCommand("insertText", false, text), text);
  }

  /** Replaces a field's text, in a way that reaches React in every browser. */
  async fill(field: Locator, text: string) {
    await field.selectText();
    await this.insert(text);
  }

  /** Two clicks at one point. The second hits whatever the first has brought there. */
  async doubleClick(target: Locator) {
    if (!this.#isFirefox) return target.dblclick({ delay: 100 });
    // Firefox's driver counts each click as a first one, so the second is made in the page.
    await target.hover();
    const { x, y, width, height } = (await target.boundingBox())!;
    await target.click();
    await this.page.evaluate(
      async (point) => {
        await new Promise((resolve) => setTimeout(resolve, 100));
        const under = document.elementFromPoint(point.clientX, point.clientY)!;
        for (const type of ["mousedown", "mouseup", "click", "dblclick"]) {
          const init = { ...point, bubbles: true, cancelable: true, detail: 2 };
          under.dispatchEvent(new MouseEvent(type, init));
        }
      },
      { clientX: x + width / 2, clientY: y + height / 2 },
    );
  }

  async saved() {
    await expect(this.page.locator(".saving")).toHaveText(/^Saved/);
  }

  /** The file that `action` makes the page save. */
  async download(action: () => Promise<unknown>) {
    const { page } = this;
    if (!this.#isFirefox) {
      const [download] = await Promise.all([page.waitForEvent("download"), action()]);
      return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
    }
    // Firefox does not tell its driver of a blob's download, so the link is read as it is clicked.
    const clicked = await page.evaluateHandle(() => {
      const { promise, resolve } = Promise.withResolvers<HTMLAnchorElement>();
      HTMLAnchorElement.prototype.click = function () {
        resolve(this);
      };
      return { promise };
    });
    await action();
    const { name, base64 } = await clicked.evaluate(async ({ promise }) => {
      const { download, href } = await promise;
      return { name: download, base64: (await (await fetch(href)).bytes()).toBase64() };
    });
    return { name, bytes: Buffer.from(base64, "base64") };
  }

  async drop(name: string, contents: string) {
    const dataTransfer = await this.page.evaluateHandle(
      ([name, contents]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([contents], name));
        return transfer;
      },
      [name, contents],
    );
    await this.page.locator("main").dispatchEvent("drop", { dataTransfer });
  }

  /** What axe rates serious or critical on the page as it is. */
  async accessibilityFindings() {
    // Evaluated, because a page's policy may forbid a script element.
    await this.page.evaluate(createRequire(import.meta.url)("axe-core").source);
    return this.page.evaluate(async () => {
      const { violations } = await (window as any).axe.run({
        iframes: false,
        resultTypes: ["violations"],
      });
      return violations
        .filter(({ impact }: any) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }: any) =>
          nodes.map(({ html }: any) => `${id}: ${html.slice(0, 200)}`),
        );
    });
  }
}

/** `app` is the playground on the production build. An uncaught error in its page fails the test. */
export const test = base.extend<{ app: Playground; plainEditors: void }, { site: Site }>({
  site: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
    async ({}, provide) => {
      const site = await serveSite();
      await provide(site);
      await site.close();
    },
    { scope: "worker" },
  ],
  plainEditors: [
    async ({ site, context, browserName }, provide) => {
      site.holdBack(MONACO);
      // Firefox stalls other requests behind one that the server leaves open, so its driver holds it.
      if (browserName === "firefox") {
        await context.route(MONACO, async (route) => {
          await site.released();
          // The page may be gone by then.
          await route.continue().catch(() => undefined);
        });
      }
      await provide();
      site.release();
    },
    { auto: true },
  ],
  async app({ page, site }, provide) {
    const errors: string[] = [];
    // Cells throw on purpose, and their worker is not the page.
    page.on("pageerror", ({ message, stack }) => stack?.includes(site.url) && errors.push(message));
    await provide(new Playground(page, site));
    expect(errors).toEqual([]);
  },
});
