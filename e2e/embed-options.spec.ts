import { expect, ipynb, markdown } from "./helpers.ts";
import { inline, test, widgetIn } from "./host.ts";

test("a widget follows its page's colour scheme, unless its theme says otherwise", async ({
  host,
  page,
}) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await host.open(`${host.script}<main>${inline(["1"])}</main>`);
  const widget = widgetIn(page);
  const expectScheme = (scheme: string) =>
    expect(widget.frame.locator("html")).toHaveCSS("color-scheme", scheme);
  const style = (selector: string, properties: object) =>
    page
      .locator(selector)
      .first()
      .evaluate((e: HTMLElement, p) => void Object.assign(e.style, p), properties);

  // A page that declares nothing is light, whatever the reader's system prefers.
  await expectScheme("light");
  await widget.frame.getByRole("textbox").evaluate((box) => (box.dataset.kept = "yes"));
  await style("html", { colorScheme: "dark" });
  await expectScheme("dark");
  await style("main", { colorScheme: "light" });
  await expectScheme("light");
  await style("main", { colorScheme: "light dark" });
  await expectScheme("dark");
  await page.emulateMedia({ colorScheme: "light" });
  await expectScheme("light");

  await style("main", { display: "none" });
  await page.evaluate(
    () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))),
  );
  await style("main", { colorScheme: "dark", display: "" });
  await expectScheme("dark");
  await widget.set({ theme: "light" });
  await expectScheme("light");
  await widget.set({ theme: "system" });
  await expectScheme("light dark");
  await widget.set({ theme: null });
  await expectScheme("dark");

  await style("html", { colorScheme: "" });
  await style("main", { colorScheme: "" });
  await expectScheme("light");
  await style("body", { background: "#111", color: "#ddd" });
  await expectScheme("dark");
  await expect(widget.frame.getByRole("textbox")).toHaveAttribute("data-kept", "yes");

  await host.open(`<meta name="color-scheme" content="dark">${host.script}${inline(["1"])}`);
  await expectScheme("dark");
});

test("Share's options reach the widget, by script and by frame", async ({
  app,
  host,
  page,
  site,
}) => {
  site.extras.set("options.ipynb", ipynb([markdown("# Options"), "6 * 7"]));
  await app.visit("?notebook=options.ipynb");
  await app.button("Share").click();
  const options = page.getByRole("group", { name: "Options of the widget" });
  await expect(options).toBeVisible();
  for (const option of await options.getByRole("checkbox").all()) await option.check();
  const code = page.getByRole("textbox", { name: "Embed code" });
  await expect(code).toHaveValue(
    /<halfstep-notebook autorun hide-code readonly allow-network backend="webgpu" loading="lazy" title/,
  );
  await options.getByLabel("WebGPU").uncheck();
  await options.getByLabel("Theme").selectOption("Dark");
  expect(await app.accessibilityFindings()).toEqual([]);
  const script = await code.inputValue();
  expect(script).not.toContain("backend");
  await page.getByLabel("allows no scripts").check();
  await host.open(script + (await code.inputValue()));
  for (const at of [0, 1]) {
    const frame = page.locator("iframe").nth(at).contentFrame();
    await expect(frame.locator(".outputs")).toHaveText("42");
    await expect(frame.locator(".code")).toHaveCount(0);
    await expect(frame.locator("html")).toHaveCSS("color-scheme", "dark");
  }
});
