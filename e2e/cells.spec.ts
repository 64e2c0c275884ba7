import { expect, markdown, Playground, test } from "./helpers.ts";

test("command keys work before any click, and from the top bar", async ({ app }) => {
  await app.open(["1"]);
  await app.press("b");
  await app.sources().toEqual(["1", ""]);
  await app.runAll();
  await app.press("z");
  await app.sources().toEqual(["1"]);
});

test("Shift and a click extend the selection, over Monaco too", async ({ app, page }) => {
  await app.open(["1", "2", "3", "4"]);
  await app.edit(0, { rich: true });
  await app.cells
    .nth(2)
    .locator(".view-lines")
    .click({ modifiers: ["Shift"] });
  await expect(page.locator(".cell.selected")).toHaveCount(3);
  await app.button("Delete").click();
  await expect(page.locator(".editor")).toHaveText([/^4/]);
});

for (const how of ["click", "tap"] as const) {
  test.describe(`with a ${how}`, { tag: how === "tap" ? "@chromium" : [] }, () => {
    if (how === "tap")
      test.use({ viewport: { width: 320, height: 700 }, hasTouch: true, isMobile: true });

    test("cells are added, split, selected, cut, copied and pasted", async ({ app, page }) => {
      await app.open(["1\n2", "3"]);
      const use = async (name: string) => {
        await expect(app.button(name)).toBeInViewport({ ratio: 1 });
        await app.button(name)[how]();
      };
      const editor = (index: number) => app.cells.nth(index).locator("textarea");
      await editor(0)[how]({ position: { x: 100, y: 22 } });
      await use("Split at the caret");
      await app.sources().toEqual(["1", "2", "3"]);
      await use("Add a cell above");
      await page.keyboard.type("a");
      await use("Add a cell below");
      await page.keyboard.type("b");
      await app.sources().toEqual(["1", "a", "b", "2", "3"]);
      await use("Select several cells");
      await editor(3)[how]();
      await use("Cut");
      await app.sources().toEqual(["1", "a", "3"]);
      await use("Paste below");
      await use("Copy");
      await editor(0)[how]();
      await use("Paste below");
      await app.sources().toEqual(["1", "2", "a", "3", "b", "2"]);
    });
  });
}

test("cells go through the system's clipboard to another tab, and as text", async ({
  app,
  page,
  context,
}) => {
  await app.open(["6 * 7", "'<b>&amp;\"'"]);
  await app.runAll();
  await app.select(0);
  await app.press("Shift+J", "c");
  const other = new Playground(await context.newPage(), app.site);
  await other.open(["0"]);
  await other.press("ControlOrMeta+v");
  await other.sources().toEqual(["0", "6 * 7", "'<b>&amp;\"'"]);
  await expect(other.outputs(1)).toHaveText("42");
  await expect(other.cells.nth(1).locator(".phase")).toHaveText("Stale");

  await other.edit(0);
  await other.press("ControlOrMeta+v");
  await other.sources().toContain("06 * 7\n\n'<b>&amp;\"'");
  await other.press("Shift+Home", "ControlOrMeta+c");
  await page.bringToFront();
  await app.press("ControlOrMeta+v");
  await app.sources().toEqual(["6 * 7", "'<b>&amp;\"'", "'<b>&amp;\"'"]);
});

test("V pastes what another tab has cut", { tag: "@chromium" }, async ({ app, context }) => {
  await context.grantPermissions(["clipboard-read"]);
  await app.open(["1"]);
  await app.press("c");
  const other = new Playground(await context.newPage(), app.site);
  await other.open(["2", "3"]);
  await other.press("ControlOrMeta+x");
  await other.saved();
  await app.press("v");
  await app.sources().toEqual(["1", "2"]);
});

test("command keys work after a cell's own button, and never behind a dialog", async ({
  app,
  page,
}) => {
  await app.open(["1"]);
  await app.button("Run this cell").click();
  await app.press("b");
  await app.sources().toEqual(["1", ""]);
  await app.button("Notebooks").click();
  // As when the button that has the keyboard is removed.
  await page.locator("dialog :focus").blur();
  await app.press("ControlOrMeta+z", "ControlOrMeta+f", "Escape");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect(page.getByRole("search")).toHaveCount(0);
  await app.sources().toEqual(["1", ""]);
});

test("a plain click on the last of the selected cells selects it alone", async ({ app, page }) => {
  await app.open([markdown("One"), markdown("Two")]);
  await app.cells.getByText("Two").click({ modifiers: ["Shift"] });
  await expect(page.locator(".cell.selected")).toHaveCount(2);
  await app.cells.getByText("Two").click();
  await expect(page.locator(".cell.selected")).toHaveCount(1);
});
