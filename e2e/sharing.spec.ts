import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import type { TestInfo } from "@playwright/test";
import { expect, ipynb, markdown, test } from "./helpers.ts";
import type { Playground } from "./helpers.ts";

const READS_DATA = "await files.text('a.csv')";
const TITLE = "Week 3: fp16 / why?";

const title = ({ page }: Playground) => page.getByRole("textbox", { name: "Notebook title" });
const link = ({ page }: Playground) => page.getByRole("textbox", { name: "Link", exact: true });

function onDisk(info: TestInfo, name: string, contents: string | Uint8Array) {
  writeFileSync(info.outputPath(name), contents);
  return info.outputPath(name);
}

async function pick(app: Playground, ...paths: string[]) {
  await app.button("Notebooks").click();
  await app.page.getByRole("dialog").locator("input[type=file]").setInputFiles(paths);
}

/** A drop as the browser gets it from the desktop. */
async function dropFromDisk({ page }: Playground, ...files: string[]) {
  const devtools = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await devtools.send("Input.dispatchDragEvent", { type, x: 600, y: 400, data });
  }
}

/** Gives what the page has put on the clipboard. A headless browser may have none to read. */
async function watchClipboard({ page }: Playground) {
  const copied = await page.evaluateHandle(() => {
    const texts: string[] = [];
    navigator.clipboard.writeText = async (text) => void texts.push(text);
    return texts;
  });
  return () => copied.jsonValue();
}

/** Data that no compression shortens. */
const picture = (bytes: number) => ({
  "image/png": createHash("shake256", { outputLength: bytes }).digest("base64"),
});
const withPicture = (bytes: number) =>
  markdown("Photo ![](attachment:p.png)", { attachments: { "p.png": picture(bytes) } });

test("files open and download whole; a broken one leaves the open notebook", async ({
  app,
  page,
}, info) => {
  await app.open([markdown("before")]);
  await app.drop("broken.ipynb", '{"cells": [');
  await expect(page.getByRole("alert")).toContainText(/broken\.ipynb.*not valid JSON/);
  await expect(app.cells.first()).toHaveText("before");

  const unknown = {
    output_type: "display_data",
    data: { "application/x-new+json": { a: 1 } },
    metadata: {},
  };
  const malformed = {
    ...unknown,
    data: { "application/vnd.halfstep.progress.v1+json": null, "text/plain": "plain" },
  };
  const error = { output_type: "error", ename: "E", evalue: "old", traceback: ["\u001b[31mred"] };
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3" }, mine: [1] };
  const cell = { source: "print(1)", outputs: [unknown, malformed, error] };
  await pick(app, onDisk(info, "snake.ipynb", ipynb([cell], metadata)));
  await expect(page.getByRole("note")).toContainText("This is a Python notebook");
  await expect(app.outputs(0)).toHaveText(/application\/x-new\+json.*plainE: oldred$/);

  const { name, bytes } = await app.download(() => app.menu("Download as .ipynb"));
  expect(name).toBe("snake.ipynb");
  const written = JSON.parse(String(bytes));
  expect(written).toMatchObject({ nbformat: 4, nbformat_minor: 5, metadata });
  expect(written.cells[0].outputs[0]).toEqual(unknown);
});

for (const [how, open] of [
  ["the Open button", pick],
  ["a real drop @chromium", dropFromDisk],
] as const) {
  test(`a lesson's copy is downloaded, deleted and reopened whole by ${how}`, async ({
    app,
    page,
  }, info) => {
    app.site.extras.set("lessons/index.json", JSON.stringify([{ slug: "short", title: "Short" }]));
    app.site.extras.set("lessons/short.ipynb", ipynb(["'as given'"]));
    await app.visit().finally(() => app.site.extras.delete("lessons/index.json"));
    await app.write(0, READS_DATA);
    await app.fill(title(app), TITLE);
    await app.drop("a.csv", "größe,1");
    await app.button("More").click();
    await page.getByLabel("Allow network").check();
    await app.press("Escape");
    const { name, bytes } = await app.download(() => app.menu("Download as .ipynb"));
    await expect(page.getByRole("note").last()).toContainText('holds the data too: "a.csv"');
    await app.button("Notebooks").click();
    await app.button(`Delete ${TITLE}`).click();
    await app.button("Delete for good").click();
    await app.button("Close").click();

    await open(app, onDisk(info, name.replace(".ipynb", " (1).ipynb"), bytes));
    await expect(title(app)).toHaveValue(TITLE);
    await expect(page.getByRole("img", { name: "The network is allowed" })).toHaveCount(0);
    await app.runAll();
    await expect(app.outputs(0)).toContainText("größe,1");
    await app.button("Reset to original").click();
    await expect(app.cells.first()).toContainText(/as\sgiven/);
  });

  test(`two notebooks and their data open by ${how}`, async ({ app, page }, info) => {
    await app.open([markdown("before")]);
    const notebooks = ["One", "Two"].map((name) =>
      onDisk(info, `${name}.ipynb`, ipynb([READS_DATA])),
    );
    await open(app, ...notebooks, onDisk(info, "a.csv", "shared data"));
    await expect(title(app)).toHaveValue("One");
    await app.runAll();
    await expect(app.outputs(0)).toContainText("shared data");
    await app.button("Open Two").click();
    await expect(title(app)).toHaveValue("Two");
    await app.runAll();
    await expect(app.outputs(0)).toContainText("shared data");
    await app.button("Notebooks").click();
    await expect(page.getByRole("list", { name: "Saved notebooks" }).getByRole("link")).toHaveCount(
      2,
    );
  });
}

test("a dropped file outlasts changes on the disk, and a folder is refused @chromium", async ({
  app,
  page,
}, info) => {
  await app.open([READS_DATA]);
  mkdirSync(info.outputPath("photos"));
  await dropFromDisk(app, onDisk(info, "a.csv", "old"), info.outputPath("photos"));
  await expect(page.getByRole("alert")).toContainText('A folder cannot be added: "photos"');
  await app.saved();
  onDisk(info, "a.csv", "rewritten");
  await app.runAll();
  await expect(app.outputs(0)).toContainText("old");
  await dropFromDisk(app, info.outputPath("a.csv"));
  await app.button("Undo").click();
  await expect(app.button("Undo")).toHaveCount(0);
  await app.saved();
  await app.reload();
  await app.runAll();
  await expect(app.outputs(0)).toContainText("old");
});

test("a link carries the title and the controls, and names the data that it leaves", async ({
  app,
  page,
}) => {
  await app.open(["const n = ui.slider('n', { min: 1, max: 9, step: 1 })", "n * 100"]);
  await app.fill(title(app), TITLE);
  await app.drop("a.csv", "1");
  await app.runAll();
  await page.getByRole("slider").press("End");
  await expect(app.outputs(1)).toHaveText("900");
  const copied = await watchClipboard(app);
  await app.button("Share").click();
  await expect(app.button("Copied")).toBeVisible();
  await expect(page.getByRole("dialog")).toContainText('not in the link: "a.csv"');

  await app.visit((await copied())[0]);
  await expect(title(app)).toHaveValue(TITLE);
  await expect(page.getByRole("slider")).toHaveCount(0);
  await app.runAll();
  await expect(app.outputs(1)).toHaveText("900");
});

test("the longest link opens, and a longer one is never copied", async ({ app, page }) => {
  const output = { output_type: "display_data", data: picture(900_000), metadata: {} };
  await app.open([withPicture(765_000), { source: "plot()", outputs: [output] }]);
  const copied = await watchClipboard(app);
  await app.button("Share").click();
  await expect(app.button("Copied")).toBeVisible();
  await page.getByLabel("Include the outputs").check();
  await expect(page.getByRole("alert")).toContainText(
    /too large for a link.*Leave out the outputs/,
  );
  await expect(app.button("Copied")).toHaveCount(0);
  const links = await copied();
  expect(links).toHaveLength(1);
  expect(links[0].length).toBeGreaterThan(1_020_000);
  await page.goto("about:blank");
  await app.visit(links[0]);
  await expect(app.cells.first()).toHaveText("Photo");
});

test("a 900 kB picture gets a download in place of a link", async ({ app, page }) => {
  await app.open([withPicture(900_000)]);
  const copied = await watchClipboard(app);
  await app.button("Share").click();
  await expect(page.getByRole("alert")).toContainText("too large for a link");
  await expect(link(app)).toHaveCount(0);
  await expect(page.getByRole("dialog")).not.toContainText("Copied");
  const { bytes } = await app.download(() => app.button("Download the notebook").click());
  expect(JSON.parse(String(bytes)).cells[0].attachments["p.png"]).toEqual(picture(900_000));
  expect(await copied()).toEqual([]);
});

test("a clipboard that refuses is not reported as Copied", async ({ app, page }) => {
  await app.open(["1"]);
  await page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new Error("refused"));
  });
  await app.button("Share").click();
  await expect(page.getByRole("dialog")).toContainText("did not let the page copy");
  await expect(app.button("Copy")).toBeVisible();
});
