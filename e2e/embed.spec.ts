import { readFileSync } from "node:fs";
import path from "node:path";
import { SITE_FOLDER } from "../scripts/serve-site.js";
import { expect, ipynb, markdown } from "./helpers.ts";
import { examples, inline, kernelsOf, test, widgetIn } from "./host.ts";

const saved = (source: string, text: string) => ({
  source,
  outputs: [{ output_type: "stream", name: "stdout", text }],
});

test("the manual's pages work under its policy, with no CORS", async ({ host, page, site }) => {
  host.files.set("demo.ipynb", ipynb([markdown("# Demo"), saved("6 * 7", "from before")]));
  await host.open(examples("html", site).join(""));
  const [file, cells] = [widgetIn(page, 0), widgetIn(page, 1)];
  await expect(file.outputs).toHaveText("from before");
  await expect(cells.frame.locator("strong")).toHaveText("largest");
  await expect(cells.outputs).toHaveText("65504");

  const plain = page.getByTitle("What a float is").contentFrame();
  await expect(plain.getByRole("heading", { level: 1 })).toHaveText("What a float is");
  await expect(plain.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(plain.locator(".code")).toHaveCount(0);
  expect(kernelsOf(page)).toBe(1);

  const logged: string[] = [];
  page.on("console", (message) => message.type() === "log" && logged.push(message.text()));
  await page.evaluate(`(async () => { ${examples("js")[0]} })()`);
  await expect.poll(() => logged).toEqual(["1 ok", "The run ended: ok"]);
  await expect(file.outputs).toHaveText("42");
});

test("ten widgets load no kernel until one runs, share nothing, and end when removed", async ({
  host,
  page,
}) => {
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  const widgets = Array.from({ length: 10 }, (_, at) =>
    inline([`const only${at} = 1; typeof only0`]),
  );
  await host.open(host.script + host.script + widgets.join(""));
  for (const at of widgets.keys()) await expect(widgetIn(page, at).status).toHaveText("Idle");
  expect(requests.filter((url) => /worker|rich-editor/.test(url))).toEqual([]);

  const [first, second] = [widgetIn(page, 0), widgetIn(page, 1)];
  const started = page.waitForEvent("worker");
  await first.button("Run all").click();
  await expect(first.outputs).toHaveText("'number'");
  const worker = await started;
  await second.run();
  await expect(second.outputs).toHaveText("'undefined'");
  expect(kernelsOf(page)).toBe(2);

  await Promise.all([worker.waitForEvent("close"), first.element.evaluate((e) => e.remove())]);
  await expect.poll(() => kernelsOf(page)).toBe(1);
  expect(requests.filter((url) => /rich-editor/.test(url))).toEqual([]);
});

test("cells reach no page or storage, and an interrupt keeps their variables", async ({
  host,
  page,
  site,
}) => {
  const probe = `const tries = [() => indexedDB.open("halfstep"), () => indexedDB.databases(),
    () => caches.keys(),
    () => fetch("${host.origin}/blog/post.html", { mode: "no-cors" }),
    () => fetch("${site.url}", { mode: "no-cors" })];
  const ends = await Promise.allSettled(tries.map(async (attempt) => attempt()));
  console.log(origin, typeof document, typeof localStorage, ...ends.map((end) => end.status));`;
  const loop = "let turns = 0; console.log('looping'); while (true) turns++;";
  await host.open(host.script + inline([probe, loop, "turns > 0"], "autorun"));
  const widget = widgetIn(page);
  await expect(widget.outputs).toHaveText([
    `null undefined undefined${" rejected".repeat(5)}`,
    "looping",
  ]);
  await expect(widget.status).toHaveText("Busy");
  await widget.button("Interrupt").click();
  await expect(widget.status).toHaveText("Idle");
  await widget.button("Run this cell").last().click();
  await expect(widget.outputs.last()).toHaveText("true");

  const running = widget.run();
  await expect(widget.status).toHaveText("Busy");
  await widget.element.evaluate((notebook: any) => notebook.interrupt());
  expect((await running).status).toBe("interrupted");

  await widget.frame.getByRole("textbox").first().fill("1;\nnope");
  expect(await widget.run()).toMatchObject({
    status: "error",
    error: { name: "ReferenceError", line: 2 },
  });
  await expect(widget.frame.getByRole("alert")).toContainText("nope is not defined");

  await widget.set({ allowNetwork: true });
  await expect(widget.outputs.first()).toHaveText(/^null .*( rejected){3} fulfilled fulfilled$/);
});

test("a script can make a widget, run it at once, change it and move it", async ({
  host,
  page,
  site,
}) => {
  const cells = ["const base = 10", 'base * ui.select("Times", [2, 3])'];
  host.files.set("first.ipynb", ipynb([markdown("[Prose](?lesson=sums)"), ...cells]));
  host.files.set("second.ipynb", ipynb([saved("while (true);", "second")]));
  await host.open(host.script);
  const events = await page.evaluate(async () => {
    const notebook: any = document.createElement("halfstep-notebook");
    const heard: string[] = [];
    for (const type of ["ready", "status", "cell", "done"]) {
      notebook.addEventListener(type, ({ detail }: any) =>
        heard.push(`${type} ${detail.cellCount ?? detail.index ?? detail.status}`),
      );
    }
    const running = notebook.run();
    document.body.append(notebook);
    notebook.src = "first.ipynb";
    await running;
    return heard.join(", ");
  });
  expect(events).toBe(
    "ready 3, status starting, status busy, cell 1, cell 2, status idle, done ok",
  );

  const widget = widgetIn(page);
  const link = widget.frame.getByRole("link", { name: "Prose" });
  await link.dispatchEvent("contextmenu");
  await expect(link).toHaveAttribute("href", `${site.url}?lesson=sums`);

  await widget.set({ readOnly: true, theme: "dark" });
  await expect(widget.frame.getByRole("textbox")).toHaveCount(0);
  await widget.frame.getByRole("group", { name: "Source of cell 2" }).press("Tab");
  await expect(widget.button("Run this cell").first()).toBeFocused();
  await expect(widget.frame.getByText("const base")).toBeVisible();
  await expect(widget.frame.locator("html")).toHaveCSS("color-scheme", "dark");
  await widget.set({ hideCode: true, backend: "webgpu" });
  await expect(widget.frame.getByText("const base")).toHaveCount(0);
  await expect(widget.frame.getByText("Prose")).toBeVisible();
  await expect(widget.frame.getByRole("banner")).toContainText("WebGPU");
  await widget.frame.getByLabel("Times").selectOption("3");
  await expect(widget.outputs.locator(".text")).toHaveText("30");

  // A fresh start would have no outputs, since the file has none.
  await widget.element.evaluate((notebook) => (document.body as any).moveBefore(notebook, null));
  await widget.frame.getByLabel("Times").selectOption("2");
  await expect(widget.outputs.locator(".text")).toHaveText("20");

  await widget.set({ src: "second.ipynb", backend: "cpu" });
  await expect(widget.outputs).toHaveText("second");
  const moved = await widget.element.evaluate(async (notebook: any) => {
    const heard: string[] = [];
    for (const type of ["status", "done"]) {
      notebook.addEventListener(type, ({ detail }: any) => heard.push(detail.status));
    }
    notebook.addEventListener("status", () => document.body.prepend(notebook), { once: true });
    const ready = new Promise((resolve) => notebook.addEventListener("ready", resolve));
    return [(await Promise.all([notebook.run(), ready]))[0], heard];
  });
  expect(moved).toEqual([{ status: "interrupted" }, ["starting", "idle", "interrupted"]]);
  await expect(widget.outputs).toHaveText("second");
  await expect(widget.status).toHaveText("Idle");
});

test("a missing or broken notebook is a message, an event and a rejection", async ({
  host,
  page,
  site,
}) => {
  host.files.set("broken.ipynb", '{ "cells": [');
  const faults = {
    'src="broken.ipynb"': /not valid JSON/,
    "": /no notebook to show/,
  };
  const elements = Object.keys(faults).map((attributes) => inline([], attributes));
  const stored = `<iframe title="Saved" src="${site.url}embed.html?saved=1"></iframe>`;
  await host.open(host.script + elements.join("") + stored);
  for (const [at, message] of Object.values(faults).entries()) {
    await expect(widgetIn(page, at).frame.getByRole("alert")).toHaveText(message);
    await expect(widgetIn(page, at).run()).rejects.toThrow(message);
  }
  await expect(page.getByTitle("Saved").contentFrame().getByRole("alert")).toHaveText(faults[""]);

  const widget = widgetIn(page);
  const change = (properties: object, type: string) =>
    widget.element.evaluate(
      (notebook, [values, name]: any) =>
        new Promise((resolve) => {
          Object.assign(notebook, values).addEventListener(name, (event: any) =>
            resolve(event.detail),
          );
        }),
      [properties, type],
    );
  expect(await change({ src: "lost.ipynb" }, "error")).toEqual({
    message: expect.stringContaining("lost.ipynb. The server answered 404"),
  });
  await change({ site: "ftp://localhost/" }, "error");
  await expect(widget.element.getByRole("alert")).toContainText('"site" attribute');
  site.extras.set("on-site.ipynb", ipynb(["1", "2"]));
  expect(await change({ site: null, src: `${site.url}?notebook=on-site.ipynb` }, "ready")).toEqual({
    cellCount: 2,
  });

  await page.clock.install();
  const failed = change({ site: `${site.url}nowhere` }, "error");
  await expect(async () => {
    await page.clock.fastForward(10_000);
    expect(await widget.element.getByRole("alert").textContent({ timeout: 100 })).toContain(
      "did not load",
    );
  }).toPass();
  expect(await failed).toEqual({ message: expect.stringContaining("nowhere/embed.html") });
});

test("only the frame's parent can drive it", async ({ host, page, site }) => {
  await host.open(
    `<iframe src="${site.url}embed.html#element"></iframe><iframe src="${site.url}lessons/index.json"></iframe>`,
  );
  const greet = (_: Element, source: string) => {
    const { port1, port2 } = new MessageChannel();
    top!.frames[0].postMessage("halfstep-embed 1", "*", [port2]);
    const cells = [{ type: "markdown", source }];
    port1.postMessage({ type: "open", source: { url: location.href, cells } });
  };
  await page.frameLocator("iframe >> nth=1").locator("html").evaluate(greet, "sibling");
  await page.locator("html").evaluate(greet, "parent");
  await expect(page.frameLocator("iframe >> nth=0").locator(".prose")).toHaveText("parent");
});

test("the code from Share shows the notebook, by script and by frame", async ({
  app,
  host,
  page,
}) => {
  // For the playground's second tab too.
  const title = '"></iframe> & <b>';
  await app.open([saved("'</script>'", "kept")], { title });
  await app.button("Share").click();
  const code = page.getByRole("textbox", { name: "Embed code" });
  const bare = await code.inputValue();
  await page.getByLabel("Include the outputs").check();
  await expect(code).not.toHaveValue(bare);
  const script = await code.inputValue();
  await page.getByLabel("allows no scripts").check();
  await host.open(script + (await code.inputValue()));
  for (const at of [0, 1]) {
    await expect(page.locator("iframe").nth(at)).toHaveAttribute("title", title);
    await expect(page.locator("iframe").nth(at).contentFrame().locator(".outputs")).toHaveText(
      "kept",
    );
  }
  const [playground] = await Promise.all([
    page.context().waitForEvent("page"),
    widgetIn(page).button("Open in Halfstep").click(),
  ]);
  await expect(playground.getByRole("textbox", { name: "Source of code cell 1" })).toHaveValue(
    "'</script>'",
  );
});

test("the article shows what it says, with the script as a module too", async ({
  app,
  page,
  site,
}) => {
  const article = readFileSync(path.join(SITE_FOLDER, "article.html"), "utf8");
  site.extras.set("modular.html", article.replace("<script defer", '<script type="module"'));
  await page.goto(`${site.url}modular.html`);
  const [bits, digits, descent] = [0, 1, 2].map((at) => widgetIn(page, at));
  await expect(bits.outputs).toContainText("0.0999755859375");
  await expect(digits.outputs.getByRole("cell", { name: /^(89\.[5-9]|90\.[0-4])%$/ })).toHaveCount(
    2,
  );
  expect(kernelsOf(page)).toBe(0);
  expect(await app.accessibilityFindings()).toEqual([]);

  const { cells } = JSON.parse(
    readFileSync(path.join(SITE_FOLDER, "article/descent.ipynb"), "utf8"),
  );
  expect(JSON.stringify(cells)).toContain("float16: 601 points, from 1 to 0.09766");
  const ended = descent.element.evaluate(
    (notebook) =>
      new Promise((resolve) => notebook.addEventListener("cell", (e: any) => resolve(e.detail))),
  );
  await descent.frame.getByLabel("Master weights").click();
  expect(JSON.stringify(await ended)).toContain("float16: 601 points, from 1 to 0.001953");

  // These frames share the playground's origin, and have left its storage alone.
  const stored = async () => [localStorage.length, (await indexedDB.databases()).length];
  expect(await page.evaluate(stored)).toEqual([0, 0]);

  await page.goto(`${site.url}embed.html?notebook=article/descent.ipynb&readonly`);
  await expect(page.getByLabel("Master weights")).toBeVisible();
  expect(await app.accessibilityFindings()).toEqual([]);
});
