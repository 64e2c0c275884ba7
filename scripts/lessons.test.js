import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { buildLessons, publishLessons } from "./lessons.js";

function project() {
  const root = mkdtempSync(path.join(tmpdir(), "halfstep-lessons-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [from, cache, to] = ["from", "cache", "to"].map((name) => path.join(root, name));
  const write = (name, text) => writeFileSync(path.join(from, name), text);
  mkdirSync(from);
  for (const name of ["index.json", "a.ipynb", "b.ipynb"]) write(name, "first");

  /** Gives the lessons that it ran. One whose text is "broken" fails. */
  async function build(kernelHash, options) {
    const names = [];
    async function run(source, target) {
      const text = readFileSync(source, "utf8");
      names.push(path.basename(source));
      writeFileSync(target, `${text}, run`);
      if (text === "broken") throw new Error("broken");
    }
    await buildLessons({ from, cache, to, kernelHash, run, ...options });
    return names.sort((a, b) => a.localeCompare(b));
  }
  return {
    write,
    build,
    remove: (name) => rmSync(path.join(from, name)),
    publish: (kernelHash) => publishLessons({ from, cache, to, kernelHash }),
    site: () =>
      readdirSync(to).map((name) => `${name}: ${readFileSync(path.join(to, name), "utf8")}`),
  };
}

test("a lesson runs again only after it or the kernel has changed, or it has failed", async () => {
  const { write, remove, build, site } = project();
  expect(await build("1")).toEqual(["a.ipynb", "b.ipynb"]);
  expect(await build("1")).toEqual([]);
  write("b.ipynb", "broken");
  await expect(build("1")).rejects.toThrow("broken");
  write("b.ipynb", "first");
  expect(await build("1")).toEqual(["b.ipynb"]);
  remove("a.ipynb");
  expect(await build("2")).toEqual(["b.ipynb"]);
  expect(site()).toEqual(["b.ipynb: first, run", "index.json: first"]);
});

test("publishing runs nothing and ships no outdated outputs, and a build then runs the rest", async () => {
  const { write, build, publish, site } = project();
  await publish("1");
  expect(site()).toEqual(["a.ipynb: first", "b.ipynb: first", "index.json: first"]);
  expect(await build("1")).toEqual(["a.ipynb", "b.ipynb"]);
  write("b.ipynb", "second");
  await publish("1");
  expect(site()).toEqual(["a.ipynb: first, run", "b.ipynb: second", "index.json: first"]);
  await publish("2");
  expect(site()).toContain("a.ipynb: first");
  expect(await build("1")).toEqual(["b.ipynb"]);
  expect(site()).toEqual(["a.ipynb: first, run", "b.ipynb: second, run", "index.json: first"]);
});

test("a broken lesson holds up no other, and a stopped build leaves its work for the next", async () => {
  const { write, build, site } = project();
  await expect(build("1", { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
  write("a.ipynb", "broken");
  await expect(build("1", { lanes: 1 })).rejects.toThrow("broken");
  expect(site()).toEqual(["a.ipynb: broken", "b.ipynb: first, run", "index.json: first"]);
});
