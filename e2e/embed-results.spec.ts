// A widget's results belong to its settings, or are marked, and the settings travel with it.
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { expect, ipynb, markdown, Playground } from "./helpers.ts";
import { inline, test, widgetIn } from "./host.ts";

const CELLS = [
  'const mode = ui.select("Mode", ["quick", "broken", "endless"]);',
  `if (mode === "broken") throw new RangeError("No such mode");
  if (mode === "endless" && !globalThis.hasLooped) {
    globalThis.hasLooped = true;
    console.log("looping");
    while (true);
  }
  const result = mode;`,
  "`result of ${result}`",
];

for (const attribute of ["hide-code", "readonly"]) {
  test(`with ${attribute}, a result that an error or an interrupt left behind is marked`, async ({
    host,
    page,
  }) => {
    await host.open(host.script + inline(CELLS, `${attribute} autorun`));
    const widget = widgetIn(page);
    const last = widget.frame.locator(".cell").last();
    const mark = last.getByText("Stale", { exact: true });
    await expect(last).toContainText("result of quick");
    await expect(mark).toHaveCount(0);

    await widget.frame.getByLabel("Mode").selectOption("broken");
    await expect(widget.frame.getByRole("alert")).toContainText("No such mode");
    await expect(mark).toBeVisible();
    if (attribute === "hide-code") await expect(last).toContainText("RangeError: No such mode");
    await widget.frame.getByLabel("Mode").selectOption("quick");
    await expect(mark).toHaveCount(0);
    await expect(widget.status).toHaveText("Idle");

    await widget.frame.getByLabel("Mode").selectOption("endless");
    await expect(widget.outputs.nth(1)).toContainText("looping");
    await widget.button("Interrupt").click();
    await expect(mark).toBeVisible();
    await expect(last).toContainText("result of quick");
    await widget.button("Run stale").last().click();
    await expect(last).toContainText("result of endless");
    await expect(mark).toHaveCount(0);
    await expect(widget.button("Run stale")).toHaveCount(0);
  });
}

test("Open in Halfstep keeps the controls' values, and any cell runs there first", async ({
  host,
  page,
  site,
}) => {
  const cells = ['const times = ui.select("Times", [2, 3]);', "const base = 10", "base * times"];
  await host.open(host.script + inline(cells, "hide-code autorun"));
  const widget = widgetIn(page);
  await widget.frame.getByLabel("Times").selectOption("3");
  await expect(widget.outputs.last()).toHaveText("30");
  const opened = page.context().waitForEvent("page");
  await widget.button("Open in Halfstep").click();
  const app = new Playground(await opened, site);
  await app.cells.nth(2).getByRole("button", { name: "Run this cell" }).click();
  await expect(app.outputs(2)).toHaveText("30");
});

test("a notebook too big for a link says so, and can be downloaded", async ({ host, page }) => {
  const attachments = { "noise.png": { "image/png": randomBytes(900_000).toString("base64") } };
  host.files.set("big.ipynb", ipynb([markdown("# Big", { attachments })]));
  await host.open(host.script + inline([], 'src="big.ipynb"'));
  const widget = widgetIn(page);
  await widget.button("Open in Halfstep").click();
  await expect(widget.frame.getByRole("alert")).toContainText("too large for a link");
  const download = page.waitForEvent("download");
  await widget.button("Download the notebook").click();
  expect(await readFile(await (await download).path(), "utf8")).toContain(
    attachments["noise.png"]["image/png"],
  );
});
