// A site as a teacher deploys it, changes it and rebuilds it, and a student who then goes offline.
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, type Page, test as base } from "@playwright/test";
import sirv from "sirv";
import { listen, SITE_FOLDER } from "../scripts/serve-site.js";
import { ipynb, markdown, Playground } from "./helpers.ts";

const PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="33" height="33"/>';

async function deploy(page: Page) {
  const folder = await mkdtemp(path.join(tmpdir(), "halfstep-offline-"));
  await cp(SITE_FOLDER, folder, { recursive: true });
  const at = (file: string) => path.join(folder, file);
  const files = sirv(folder, { dev: true, etag: true });
  let isOnline = true;
  const { origin, close } = await listen((request: any, response: any) =>
    isOnline ? files(request, response) : request.socket.destroy(),
  );
  return {
    folder,
    app: new Playground(page, { url: `${origin}/`, extras: new Map(), close }),
    read: (file: string) => readFile(at(file), "utf8"),
    write: (file: string, text: string) => writeFile(at(file), text),
    remove: (file: string) => rm(at(file)),
    setOnline: (value: boolean) => (isOnline = value),
    close: () => close().then(() => rm(folder, { recursive: true })),
  };
}

const test = base.extend<{ site: Awaited<ReturnType<typeof deploy>> }>({
  serviceWorkers: "allow",
  async site({ page }, provide) {
    const site = await deploy(page);
    await provide(site);
    await site.close();
  },
});

const controlled = (page: Page) => page.waitForFunction(() => navigator.serviceWorker.controller);

const storedText = (page: Page, file: string) =>
  page.evaluate(async (url) => (await (await caches.match(url))?.text()) ?? "", file);

async function expectHeading(app: Playground, address: string, heading: string | RegExp) {
  await app.page.goto(app.site.url + address);
  await expect(app.page.getByRole("heading", { level: 1 })).toHaveText(heading);
}

test("a first visit stores a teacher's notebook, and later ones follow the folder's changes", async ({
  page,
  site,
}) => {
  const { app } = site;
  const lessons = JSON.parse(await site.read("lessons/index.json"));
  const [edited, unopened, removed, removedLater] = lessons.map(({ slug }: any) => slug);
  const lesson = (slug: string, text: string) =>
    site.write(`lessons/${slug}.ipynb`, ipynb([markdown(text)]));
  await site.remove(`lessons/${removed}.ipynb`);
  await site.remove("article.html");
  await site.write("plot.svg", PICTURE);
  await site.write(
    "mine.ipynb",
    ipynb([markdown("# Mine\n\n![Plot](plot.svg)"), "typeof await datasets.mnist()"]),
  );
  await app.visit("?notebook=mine.ipynb");
  await controlled(page);

  site.setOnline(false);
  await expectHeading(app, "?notebook=mine.ipynb", "Mine");
  await app.runAll();
  await expect(app.outputs(1)).toHaveText("'object'");
  await app.edit(1, { rich: true });
  await app.button("More").click();
  await page.getByLabel("Allow network").click();
  await expect(page.getByAltText("Plot")).toHaveJSProperty("naturalWidth", 33);

  site.setOnline(true);
  await lesson(edited, "# Edited");
  await lesson(unopened, "# Edited too");
  await lesson("added", "# Added");
  await site.remove(`lessons/${removedLater}.ipynb`);
  await site.write(
    "lessons/index.json",
    JSON.stringify([...lessons, { slug: "added", title: "New" }]),
  );
  await site.write("second.ipynb", ipynb([markdown("# Second")]));
  await expectHeading(app, "?notebook=second.ipynb", "Second");
  await expectHeading(app, `?lesson=${edited}`, "Edited");
  await expect.poll(() => storedText(page, "lessons/added.ipynb")).toContain("Added");
  await expect.poll(() => storedText(page, `lessons/${unopened}.ipynb`)).toContain("Edited too");
  await expect.poll(() => storedText(page, `lessons/${removedLater}.ipynb`)).toBe("");

  site.setOnline(false);
  await expectHeading(app, "", "Edited");
  await expectHeading(app, `?lesson=${unopened}`, "Edited too");
  await expectHeading(app, "?lesson=added", "Added");
  await expectHeading(app, "?notebook=second.ipynb", "Second");
});
