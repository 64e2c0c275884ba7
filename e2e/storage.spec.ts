import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { expect, ipynb, markdown, Playground, test } from "./helpers.ts";

const errorOutput = {
  output_type: "error",
  ename: "E",
  evalue: "old",
  traceback: ["\u001b[31mred"],
};

test("editing a lesson makes a copy; the lesson stays fresh, and Reset brings it back", async ({
  app,
  page,
}) => {
  await app.visit();
  const heading = await page.getByRole("heading", { level: 1 }).textContent();
  await app.write(0, "# Mine");
  await app.saved();
  await app.visit();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(heading!);
  await app.button("Open my copy").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Mine");
  await app.button("Reset to original").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(heading!);
  await app.button("Undo").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Mine");
});

test("a reload keeps a change that IndexedDB had no time to take", async ({ app, page }) => {
  await app.open([markdown("first")]);
  await app.write(0, "second");
  await app.saved();
  // An endless transaction holds back every other, until its page is gone.
  await page.evaluate(async () => {
    const request = indexedDB.open("halfstep");
    await new Promise((resolve) => (request.onsuccess = resolve));
    const heads = request.result.transaction("heads", "readwrite").objectStore("heads");
    const spin = () => void (heads.count().onsuccess = spin);
    spin();
  });
  await app.write(0, "third");
  await expect(page.locator(".saving")).toHaveText("Saving");
  await page.reload();
  await expect(app.cells.first()).toHaveText("third");
});

test("a killed tab loses nothing, and the list opens, renames and deletes", async ({
  app,
  page,
  context,
}) => {
  await app.open([markdown("first")]);
  await page.getByRole("textbox", { name: "Notebook title" }).fill("My notes");
  await app.write(0, "kept");
  await app.saved();
  const crashed = page.waitForEvent("crash");
  void (await context.newCDPSession(page)).send("Page.crash").catch(() => undefined);
  await crashed;

  const next = new Playground(await context.newPage(), app.site);
  await next.open([markdown("other")]);
  await next.button("Notebooks").click();
  await next.page.getByRole("link", { name: "My notes" }).click();
  await expect(next.cells.first()).toHaveText("kept");
  await next.page.goBack();
  await expect(next.cells.first()).toHaveText("other");
  await next.button("Notebooks").click();
  await next.button("Delete My notes").click();
  await next.button("Delete for good").click();
  await expect(next.page.getByRole("link", { name: "My notes" })).toHaveCount(0);
});

test("two tabs on one notebook follow each other", async ({ app, page, context }) => {
  await app.open([markdown("one"), markdown("two")]);
  await app.write(0, "from the first tab");
  await app.saved();
  const second = new Playground(await context.newPage(), app.site);
  await second.visit(page.url());
  await second.write(1, "from the second tab");
  await expect(app.cells.nth(1)).toHaveText("from the second tab");
  await app.write(0, "and again");
  await expect(second.cells.first()).toHaveText("and again");
  expect(second.page.url()).toBe(page.url());
});

test("a full quota is reported, and the work is saved once there is room", async ({
  app,
  page,
  context,
}) => {
  await app.open([markdown("first")]);
  const devtools = await context.newCDPSession(page);
  const { origin } = new URL(app.site.url);
  await devtools.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 1 });
  await app.write(0, "precious");
  await expect(page.getByRole("alert")).toContainText("storage is full");
  await expect(page.locator(".saving")).toHaveText("Not saved");
  await devtools.send("Storage.overrideQuotaForOrigin", { origin });
  await app.button("Try again").click();
  await app.saved();
  await page.reload();
  await expect(app.cells.first()).toHaveText("precious");
});

test("files open and download whole; a broken one leaves the open notebook", async ({
  app,
  page,
}) => {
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
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3" }, mine: [1] };
  const cell = { source: "print(1)", outputs: [unknown, malformed, errorOutput] };
  await app.button("Notebooks").click();
  await page.locator("input[type=file]").setInputFiles({
    name: "snake.ipynb",
    mimeType: "application/json",
    buffer: Buffer.from(ipynb([cell], metadata)),
  });
  await expect(page.getByRole("note")).toContainText("This is a Python notebook");
  await expect(app.outputs(0)).toHaveText(/application\/x-new\+json.*plainE: oldred$/);

  const downloading = page.waitForEvent("download");
  await app.menu("Download as .ipynb");
  const download = await downloading;
  expect(download.suggestedFilename()).toBe("snake.ipynb");
  const written = JSON.parse(readFileSync(await download.path(), "utf8"));
  expect(written).toMatchObject({ nbformat: 4, nbformat_minor: 5, metadata });
  expect(written.cells[0].outputs[0]).toEqual(unknown);
});

test("`halfstep notebook.ipynb` saves back, and never over another program's edit", async ({
  app,
  page,
}, info) => {
  const file = info.outputPath("notes.ipynb");
  writeFileSync(file, ipynb([markdown("first")]));
  const { bin } = JSON.parse(readFileSync("package.json", "utf8"));
  const command = spawn(process.execPath, [bin.halfstep, file, "--port", "0", "--no-open"]);
  try {
    const [printed] = await once(command.stdout, "data");
    await app.visit(/http:\S+/.exec(String(printed))![0]);
    await app.write(0, "second");
    await expect.poll(() => readFileSync(file, "utf8")).toContain("second");
    await app.saved();

    writeFileSync(file, ipynb([markdown("theirs")]));
    await app.write(0, "third");
    await expect(page.getByRole("alert")).toContainText("not saved");
    expect(readFileSync(file, "utf8")).toContain("theirs");
    await app.button("Overwrite the file").click();
    await expect.poll(() => readFileSync(file, "utf8")).toContain("third");
  } finally {
    command.kill();
  }
});
