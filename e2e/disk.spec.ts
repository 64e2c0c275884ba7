// `halfstep notebook.ipynb`, as the built command and its page.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { SITE_FOLDER } from "../scripts/serve-site.js";
import { test as base, type CellSpec, expect, holdBackMonaco, ipynb, markdown } from "./helpers.ts";

const COMMAND = path.join(SITE_FOLDER, "../cli.js");
const READ = "(await files.text('data/n.csv')).length";
const GOOD = {
  source: READ,
  execution_count: 1,
  outputs: [{ output_type: "stream", name: "stdout", text: "good result" }],
};
const square = (size: number) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="${size}" height="${size}"><rect width="99" height="99"/></svg>`;

class Folder {
  readonly root: string;
  stop = async () => {};

  constructor(root: string) {
    this.root = root;
  }

  at(name: string) {
    return path.join(this.root, "week", name);
  }

  notebook() {
    return readFile(this.at("my.ipynb"), "utf8");
  }

  write(cells: CellSpec[], metadata = {}) {
    return writeFile(this.at("my.ipynb"), ipynb(cells, metadata));
  }

  /** Starts the command, and gives the address that it prints. */
  async start() {
    const args = [COMMAND, this.at("my.ipynb"), "--port", "0", "--no-open"];
    const child = spawn(process.execPath, args, { env: { XDG_STATE_HOME: this.root } });
    const exit = once(child, "exit");
    this.stop = async () => {
      child.kill();
      await exit;
    };
    return /http\S+/.exec(String(await once(child.stdout, "data")))![0];
  }
}

const test = base.extend<{ folder: Folder }>({
  async folder({ page }, provide) {
    const folder = new Folder(await mkdtemp(path.join(tmpdir(), "halfstep-disk-")));
    await mkdir(folder.at("data"), { recursive: true });
    await writeFile(folder.at("data/n.csv"), "1,2,3");
    await holdBackMonaco(page);
    await provide(folder);
    await folder.stop();
    await rm(folder.root, { recursive: true });
  },
});

test("a cell waits for the folder, and only a real result replaces the saved one", async ({
  app,
  folder,
  page,
}) => {
  await folder.write([GOOD]);
  await app.visit(await folder.start());
  for (const end of ["Interrupt", "Not now", "Dismiss"]) {
    await app.button("Run all").click();
    await expect(app.button("Not now")).toBeVisible();
    await expect(app.status).toHaveText("Busy");
    await app.button(end).first().click();
    await app.idle();
    if (end !== "Interrupt") await expect(app.outputs(0)).toContainText('"Allow this folder"');
    await app.saved();
    expect(await folder.notebook()).toContain("good result");
    expect(await folder.notebook()).not.toContain("Error");
  }
  await app.button("Run all").click();
  await expect(app.button("Not now")).toBeVisible();
  expect(await app.accessibilityFindings()).toEqual([]);
  await app.button("Allow this folder").click();
  await expect(app.outputs(0)).toHaveText("5");
  await expect.poll(() => folder.notebook()).not.toContain("good result");

  await writeFile(folder.at("data/n.csv"), "1,2,3,4");
  await expect(app.cells.first()).toContainText("Stale");
  await page.reload();
  await app.runAll();
  await expect(app.outputs(0)).toHaveText("7");
});

test("pictures and helpers come from the folder once it is allowed", async ({
  app,
  folder,
  page,
}) => {
  await writeFile(folder.at("a b.svg"), square(20));
  await writeFile(folder.at(".hidden.svg"), square(20));
  await writeFile(folder.at("helper.ts"), 'export { two } from "./data/two"');
  await writeFile(
    folder.at("data/two.ts"),
    'import { constant } from "halfstep"; export const two = constant(2)',
  );
  await folder.write([
    markdown("![Square](a%20b.svg) ![Secret](.hidden.svg)"),
    'import { two } from "./helper"; [two.add(tf.constant(1)).item(), ...await files.list()].sort().join()',
    { ...GOOD, source: "await files.text('../outside.csv')" },
  ]);
  await app.visit(await folder.start());
  await expect(app.button("Allow this folder")).toBeVisible();
  await expect(app.cells.first().locator("img")).toHaveCount(0);
  await app.button("Allow this folder").click();
  const picture = app.cells.first().locator("img");
  await expect(picture).toHaveJSProperty("naturalWidth", 20);
  await expect(picture).toHaveAttribute("src", /^data:/);
  await writeFile(folder.at("a b.svg"), square(100));
  await expect(picture).toHaveJSProperty("naturalWidth", 100);

  await app.runAll();
  await expect(app.outputs(1)).toHaveText("'3,a b.svg,helper.ts,my.ipynb'");
  await expect(app.outputs(2)).toContainText("outside the notebook's folder");
  await app.saved();
  expect(await folder.notebook()).toContain("good result");
  const download = page.waitForEvent("download");
  await app.menu("Download as a web page");
  expect(await readFile(await (await download).path(), "utf8")).toContain(btoa(square(100)));
});

test("the files inside a download need no permission, and stay in it", async ({ app, folder }) => {
  await folder.write(["await files.text('in.csv')"], {
    halfstep: { files: { "in.csv": btoa("inside") } },
  });
  await app.visit(await folder.start());
  await app.runAll();
  await expect(app.outputs(0)).toHaveText("'inside'");
  await expect.poll(() => folder.notebook()).toContain("'inside'");
  expect(await folder.notebook()).toContain(btoa("inside"));
});

test("another program's change is shown, and loading it can be undone", async ({
  app,
  folder,
  page,
}) => {
  await folder.write(["'first'"]);
  await app.visit(await folder.start());
  await folder.write(["'second'"]);
  await expect(page.getByRole("alert")).toContainText("changed by another program");
  await app.button("Load from disk").click();
  await expect(app.cells).toContainText(["'second'"]);
  await expect(page.getByRole("alert")).toHaveCount(0);

  await writeFile(folder.at("my.ipynb"), "{\n<<<<<<< HEAD\n");
  await app.write(0, "'typed'");
  await expect(page.getByRole("alert")).toContainText("not saved");
  await app.button("Load from disk").click();
  await expect(page.getByText("unresolved merge conflict")).toBeVisible();
  await folder.write(["'third'"]);
  await app.button("Load from disk").click();
  await expect(app.cells).toContainText(["'third'"]);
  await app.saved();
  expect(await folder.notebook()).toBe(ipynb(["'third'"]));
  await app.select(0);
  await app.press("Escape", "z");
  await expect(app.cells).toContainText(["'typed'"]);
  await expect.poll(() => folder.notebook()).toContain("'typed'");

  await folder.write(["'fourth'"]);
  await app.button("Overwrite the file").click();
  await expect.poll(() => folder.notebook()).toContain("'typed'");
  await rm(folder.at("my.ipynb"));
  await expect(page.locator(".saving")).not.toHaveText(/^Sav/);
  await app.button("Save it again").click();
  await expect.poll(() => existsSync(folder.at("my.ipynb"))).toBe(true);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a result is marked when Load from disk brings other code for it", async ({ app, folder }) => {
  await folder.write([GOOD]);
  await app.visit(await folder.start());
  await folder.write([{ ...GOOD, source: "'edited'" }]);
  await app.button("Load from disk").click();
  await expect(app.cells.locator(".phase")).toHaveText("Stale");
});

test("an open tab saves what was typed while the command was stopped", async ({
  app,
  folder,
  page,
}) => {
  await folder.write(["1"]);
  await app.visit(await folder.start());
  await folder.stop();
  await app.write(0, READ);
  await expect(page.getByRole("alert")).toContainText("no longer running");
  await folder.start();
  await expect.poll(() => folder.notebook()).toContain(READ);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await app.button("Run all").click();
  await app.button("Allow this folder").click();
  await expect(app.outputs(0)).toHaveText("5");
});

test("the command fails on a full disk", async ({ folder }) => {
  test.skip(!existsSync("/dev/full"), "This system has no device that is always full.");
  await folder.write(["1"]);
  const full = openSync("/dev/full", "w");
  const run = (...stdio: (number | "pipe")[]) =>
    spawnSync(process.execPath, [COMMAND, "run", folder.at("my.ipynb")], {
      stdio: ["ignore", ...stdio],
    });
  const { status, stderr } = run(full, "pipe");
  expect(String(stderr)).toContain("Cannot write to standard output: no space left on device.");
  expect([status, run("pipe", full).status]).toEqual([1, 1]);
  closeSync(full);
});
