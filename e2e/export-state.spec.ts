// What a reader does to a figure reaches every export, and outlasts a reload.
import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import type { Locator } from "@playwright/test";
import { SITE_FOLDER } from "../scripts/serve-site.js";
import { expect, markdown, type Playground, test } from "./helpers.ts";

const button = (view: Locator, name: string) => view.getByRole("button", { name, exact: true });

async function exported(app: Playground, view: Locator, format: string) {
  await button(view, "Export").click();
  const { bytes } = await app.download(() => button(view, format).click());
  return bytes.toString();
}

const saved = async (app: Playground, item: string) =>
  (await app.download(() => app.menu(item))).bytes.toString();

async function command(...args: string[]) {
  await promisify(execFile)(process.execPath, [path.join(SITE_FOLDER, "../cli.js"), ...args]);
}

const displays = (file: string) =>
  JSON.parse(file).cells.flatMap(({ outputs = [] }: any) => outputs);

test("figures keep their state in exports, downloads, the command's page and a reload", async ({
  app,
  page,
}) => {
  await app.open([
    "viz.plot({ kept: [1, 2], unwanted: [2, 1] });",
    "viz.tensor(tf.range(0, 10_000).reshape([100, 10, 10]));",
    `viz.trajectories("bowl", { steps: 20, optimizers: { SGD: () => new tf.train.GradientDescentOptimizer(0.001) } });`,
    "viz.bits(NaN);",
  ]);
  await app.runAll();
  const [plot, tensor, race, bits] = [0, 1, 2, 3].map((at) => app.outputs(at).getByRole("figure"));
  await button(plot, "unwanted").click();
  await button(tensor, "Values").click();
  await tensor.getByRole("slider", { name: "Axis 0" }).fill("73");
  await expect(tensor.getByRole("cell", { name: "7399" })).toBeVisible();
  await race.getByRole("slider", { name: "Learning rate of SGD" }).fill("20");
  await race.getByRole("slider", { name: "Step" }).fill("7");
  await expect(race).toHaveAccessibleDescription(/At step 7 of 20.*SGD 0\.01\b/);
  await button(bits, "mantissa bit 0: 0").click();

  expect(await exported(app, plot, "SVG")).not.toContain("unwanted");
  expect(await exported(app, tensor, "SVG")).toMatch(/Slice \[73, :, :\].*>7399</s);
  expect(await exported(app, race, "CSV")).toMatch(/\nSGD,float32,7,.*,0\.01\n$/);
  expect(await exported(app, bits, "CSV")).toContain("float16,NaN,0,0 11111 1000000001");
  await expect(page.locator(".saving")).not.toHaveText(/^Saved/);

  const html = await saved(app, "Download as a web page");
  expect([html.includes(">kept</text>"), html.includes(">unwanted</text>")]).toEqual([true, false]);
  expect(html).toMatch(/Slice \[73, :, :\].*>7399<\/td>/s);
  expect(html).toMatch(/At step 7 of 20.*SGD 0\.01<.*slots at step 7<\/summary><table/s);

  const notebook = await saved(app, "Download as .ipynb");
  const outputs = displays(notebook);
  expect(outputs.map(({ data }: any) => data["image/png"].slice(0, 5))).toEqual(
    Array(4).fill("iVBOR"),
  );
  expect(outputs[1].data["image/svg+xml"].join("")).toContain(">7399<");
  const file = test.info().outputPath("state.ipynb");
  await writeFile(file, notebook);
  await command("export", file);
  expect((await readFile(file.replace(/ipynb$/, "html"), "utf8")) === html).toBe(true);

  // An edit makes it the reader's own copy, which is saved from then on.
  await app.write(3, "viz.bits(1);");
  await race.getByRole("slider", { name: "Step" }).fill("5");
  await expect(app.cells.nth(3).getByText("Stale")).toBeVisible();
  await app.saved();
  await page.reload();
  await expect(button(plot, "unwanted")).toHaveAttribute("aria-pressed", "false");
  await expect(tensor.getByRole("cell", { name: "7399" })).toBeVisible();
  await expect(race).toHaveAccessibleDescription(/At step 5 of 20.*SGD 0\.01\b/);
  await expect(page.getByText("This needs the kernel")).toHaveCount(0);
  expect(await saved(app, "Download as a web page")).toContain("<b>Stale</b>");

  await app.runAll();
  await expect(race).toHaveAccessibleDescription(/At step 20 of 20.*SGD 0\.001/);
  expect(await saved(app, "Download as a web page")).toContain("At step 20 of 20");
});

test("a series hidden during a run stays hidden in the page that is downloaded after it", async ({
  app,
}) => {
  await app.open([
    `const plot = viz.plot();
    for (let at = 0; ; at++) {
      for (const end = Date.now() + 20; Date.now() < end; );
      plot.add("kept", at, at); plot.add("unwanted", at, -at); console.log(at);
    }`,
  ]);
  await app.button("Run all").click();
  await button(app.page.getByRole("figure"), "unwanted").click();
  await app.button("Interrupt").click();
  await app.idle();
  const html = await saved(app, "Download as a web page");
  expect([html.includes(">kept</text>"), html.includes(">unwanted</text>")]).toEqual([true, false]);
});

test("a drawing stays whole on screen and in a page, and has a PNG in a notebook", async ({
  app,
  page,
}) => {
  const drawing = `<svg width="40" height="20"><style>rect { fill: green }</style>
    <defs><rect id="a" width="20" height="20"/></defs><use xlink:href="#a" x="20"/></svg>`;
  await app.open(["html", "svg"].map((form) => `display.${form}(\`${drawing}\`)`));
  await app.runAll();
  const colors = () =>
    page.locator(".outputs img").evaluateAll((pictures: HTMLImageElement[]) =>
      Promise.all(
        pictures.map(async (picture) => {
          await picture.decode();
          const context = new OffscreenCanvas(40, 20).getContext("2d")!;
          context.drawImage(picture, 0, 0);
          return context.getImageData(30, 10, 1, 1).data.join();
        }),
      ),
    );
  const green = Array(2).fill("0,128,0,255");
  await expect.poll(colors).toEqual(green);
  const [, output] = displays(await saved(app, "Download as .ipynb"));
  expect(output.data["image/png"]).toMatch(/^iVBOR/);
  const file = test.info().outputPath("page.html");
  await writeFile(file, await saved(app, "Download as a web page"));
  await page.goto(pathToFileURL(file).href);
  expect(await colors()).toEqual(green);
});

test("text that is too complex to format is shown as it was written", async ({ app, page }) => {
  await app.open([markdown("*a ".repeat(10_000)), markdown(`$${"x+".repeat(6000)}y$ and $z$`)]);
  await expect(app.cells.first()).toContainText("too complex to format");
  await expect(app.cells.first()).toContainText("*a *a *a");
  await expect(page.getByTitle("This formula is too complex to typeset.")).toBeVisible();
  await expect(page.locator(".katex")).toHaveCount(1);
});

test("the page and its export keep the same parts of a stranger's HTML", async ({ app, page }) => {
  const html = `<font color="red">a</font><marquee>b</marquee><button>c</button><textarea>d</textarea>
    <svg viewBox="0 0 9 9" width="9"><title>e</title><rect width="9" height="9" fill="url(far)" onclick="f()"/></svg>
    <math><mi>g</mi></math><p role="alert" data-x="h" style="color: blue">i</p><input value="j">`;
  const outline = () =>
    page
      .locator(".markup.html")
      .evaluate((root) => [
        root.textContent,
        ...Array.from(
          root.querySelectorAll("*"),
          (each) => `${each.localName} ${each.getAttributeNames().toSorted().join()}`,
        ),
      ]);
  const outputs = [{ output_type: "display_data", data: { "text/html": html }, metadata: {} }];
  await app.open([{ source: "", execution_count: 1, outputs }]);
  const onScreen = await outline();
  expect(onScreen).toContain("rect height,width");
  const file = test.info().outputPath("page.html");
  await writeFile(file, await saved(app, "Download as a web page"));
  await page.goto(pathToFileURL(file).href);
  expect(await outline()).toEqual(onScreen);
});
