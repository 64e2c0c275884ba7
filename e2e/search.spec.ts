import { expect, markdown, test } from "./helpers.ts";

test("find goes through every cell, and Replace all is one step", async ({ app, page }) => {
  const filler = markdown("Text.\n\n".repeat(40));
  await app.open(["const lr = 2;", filler, markdown("The **lr** is small."), "lr * lr"]);
  await app.press("ControlOrMeta+f");
  await page.keyboard.type("lr");
  const bar = page.getByRole("search");
  await expect(bar).toContainText("1 of 4");
  await app.press("Enter");
  await expect(app.cells.nth(2).locator(".match.current")).toBeInViewport();
  await expect(page.getByRole("textbox", { name: "Find" })).toBeFocused();
  await app.fill(page.getByRole("textbox", { name: "Replace with" }), "rate");
  await app.button("Replace").click();
  await expect(app.cells.nth(2).locator("strong")).toHaveText("rate");
  await expect(bar).toContainText("2 of 3");
  expect(await app.accessibilityFindings()).toEqual([]);
  await app.button("Replace all").click();
  await app.sources().toEqual(["const rate = 2;", "rate * rate"]);
  await app.press("Escape", "z");
  await expect(bar).toHaveCount(0);
  await app.sources().toEqual(["const lr = 2;", "lr * lr"]);
});

test("Ctrl+F in Monaco searches the notebook, and Escape leaves the caret at the match", async ({
  app,
  page,
}) => {
  await app.open(["const width = 2;", "3 * width"]);
  await app.edit(1, { rich: true });
  await app.press("ControlOrMeta+f");
  await page.keyboard.type("width");
  await expect(page.getByRole("search")).toContainText("2 of 2");
  await expect(app.cells.nth(1).locator(".monaco-editor .match.current")).toBeVisible();
  await app.press("Escape");
  await page.keyboard.type("-");
  await expect(app.cells.nth(1).locator(".view-lines")).toHaveText("3 * -width");
});
