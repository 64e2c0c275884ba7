import { readFileSync } from "node:fs";
import path from "node:path";
import { serveSite, SITE_FOLDER } from "../scripts/serve-site.js";
import { expect, Playground, test } from "./helpers.ts";

const built = (file: string) => readFileSync(path.join(SITE_FOLDER, file), "utf8");

test.describe("with a service worker", () => {
  test.use({ serviceWorkers: "allow" });

  test("one visit is enough to work offline, and a new release still arrives", async ({ page }) => {
    const site = await serveSite();
    const app = new Playground(page, site);
    try {
      await app.visit();
      await page.waitForFunction(() => navigator.serviceWorker.controller !== null);

      site.extras.set(
        "index.html",
        built("index.html").replace("<html", '<html data-release="next"'),
      );
      site.extras.set(
        "service-worker.js",
        built("service-worker.js").replace('RELEASE = "', 'RELEASE = "next'),
      );
      await page.addInitScript(() => {
        navigator.serviceWorker?.addEventListener(
          "controllerchange",
          () => (document.body.dataset.updated = "yes"),
        );
      });
      await page.reload();
      await expect(page.locator("html")).toHaveAttribute("data-release", "next");
      await expect(page.locator("body")).toHaveAttribute("data-updated", "yes");
    } finally {
      await site.close();
    }

    await app.visit("?offline");
    await expect(page.locator("html")).toHaveAttribute("data-release", "next");
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    await app.button("Notebooks").click();
    await app.button("New notebook").click();
    await expect(app.cells).toHaveCount(1);
    await app.edit(0, { rich: true });
    await app.write(0, "typeof await datasets.mnist()");
    await app.runAll();
    await expect(app.outputs(0)).toHaveText("'object'");
  });
});
