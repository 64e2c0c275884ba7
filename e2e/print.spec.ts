import { writeFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { expect, markdown, test } from "./helpers.ts";

const list = (count: number, item: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => item(at));
const row = (count: number, cell: (at: number) => string) => `|${list(count, cell).join("|")}|\n`;
const table = (count: number) =>
  row(count, (at) => `column${at}`) + row(count, () => "-") + row(count, (at) => `${at}.0625`);
const TERMS = list(40, (at) => `x_{${at}}`);
const LONG_LINE = `const sizes = [${list(60, (at) => `${at * 1000}`).join(", ")}];`;

const CELLS = [
  markdown(
    `# Paper\n\n${table(14)}\n${table(40)}\n|name|meaning|\n|-|-|\n|float16|${"Half precision. ".repeat(30)}|`,
  ),
  markdown(`$$${TERMS.join(" + ")}$$\n\n$$\\begin{pmatrix}${TERMS.join("&")}\\\\1\\end{pmatrix}$$`),
  markdown(
    `$$\\begin{aligned}a &= ${TERMS.slice(0, 25).join(" + ")}\\\\ b &= 1\\end{aligned}$$\n\n\`\`\`ts\n${LONG_LINE}\n\`\`\``,
  ),
  `${LONG_LINE}
for (const count of [14, 40]) viz.table([Object.fromEntries(sizes.slice(0, count).map((size) => ["size" + size, size]))]);
viz.tensor(tf.range(1, 121).cast("float64").sqrt().reshape([12, 10]), { as: "values" });
viz.trajectories("rosenbrock", { steps: 20, dtypes: ["float64", "float16"] });
for (let at = 0; at < 30; at++) console.log(at);`,
];

/** What sticks out of an A4 page, or out of a box that would scroll on screen. */
async function cutOff(page: Page) {
  await page.setViewportSize({ width: 718, height: 1000 });
  await page.emulateMedia({ media: "print" });
  await page.evaluate(() =>
    document.fonts.ready.then(() => dispatchEvent(new Event("beforeprint"))),
  );
  return page.locator("main").evaluate((main) =>
    Array.from(
      main.querySelectorAll("td, th, pre, .katex .base, .hsv-scroll, figure svg:not(svg svg)"),
    )
      .filter((element) => {
        const { right, width } = element.getBoundingClientRect();
        const limit = element.closest(".markup, .cell")!.getBoundingClientRect().right;
        const scrolls =
          element.matches("td, th, pre, .hsv-scroll") &&
          (element.scrollWidth > element.clientWidth + 1 ||
            element.scrollHeight > element.clientHeight + 1);
        return width > 0 && (scrolls || right > limit + (element.matches("svg") ? 13 : 1));
      })
      .map((element) => `${element.localName}: ${element.textContent.slice(0, 40)}`),
  );
}

test("the notebook and its exported page print wide tables, formulas and code whole", async ({
  app,
  page,
}) => {
  await app.open(CELLS);
  await app.runAll();
  await expect(page.getByRole("figure")).toHaveCount(4);
  await expect(page.locator(".katex")).toHaveCount(3);
  await app.edit(3, { rich: true });
  const { bytes } = await app.download(() => app.menu("Download as a web page"));
  expect.soft(await cutOff(page)).toEqual([]);
  await expect(app.cells.nth(3).locator(".code pre:visible")).toContainText(LONG_LINE);
  await expect(page.locator(".monaco-editor:visible")).toHaveCount(0);

  const file = test.info().outputPath("page.html");
  await writeFile(file, bytes);
  await page.goto(pathToFileURL(file).href);
  await expect(page.locator("table")).toHaveCount(7);
  expect(await cutOff(page)).toEqual([]);
});
