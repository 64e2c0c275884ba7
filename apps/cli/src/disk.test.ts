import { chown, lstat, mkdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import path from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "@halfstep/kernel/test-harness";
import { checkWritable, writeAtomically } from "./disk.ts";
import { picturesIn } from "./command/pictures.ts";

async function setUp() {
  const folder = await scratchFolder();
  const at = (name: string) => path.join(folder, name);
  await mkdir(at("class/figures"), { recursive: true });
  return at;
}

test("a write follows links to a file that is not there yet", async () => {
  const at = await setUp();
  await symlink("../new.html", at("class/second"));
  await symlink("class/second", at("first"));
  await writeAtomically(at("first"), "page");
  expect(await readFile(at("new.html"), "utf8")).toBe("page");
  expect((await lstat(at("first"))).isSymbolicLink()).toBe(true);
});

test("a write keeps the file's owner", async () => {
  const file = (await setUp())("theirs");
  await writeFile(file, "old");
  if (process.getuid?.() === 0) await chown(file, 1234, 5678);
  const { uid, gid } = await stat(file);
  await writeAtomically(file, "new");
  expect(await stat(file)).toMatchObject({ uid, gid });
});

test("a name that cannot be written is found out beforehand", async () => {
  const at = await setUp();
  await symlink("loop", at("loop"));
  await symlink("none/page", at("astray"));
  for (const [name, reason] of [
    ["loop", "too many symbolic links"],
    ["astray", "no such file or directory"],
    ["new/", "not a regular file"],
    ["a".repeat(300), "name too long"],
  ]) {
    await expect(checkWritable(at(name))).rejects.toThrow(reason);
  }
});

test("only pictures inside the notebook's folder are embedded", async () => {
  const at = await setUp();
  for (const name of ["class/figures/a é.PNG", "class/..b.png", "class/key.txt", "class-b.png"]) {
    await writeFile(at(name), "hi");
  }
  await symlink("../class-b.png", at("class/out.png"));
  await symlink("key.txt", at("class/key.png"));
  await symlink("..", at("class/up"));
  const warnings: string[] = [];
  const read = picturesIn(at("class"), (text) => warnings.push(text));
  for (const address of ["figures/a%20%C3%A9.PNG?raw=1", "./figures/a é.PNG", "..b.png"]) {
    expect(read(address), address).toBe("data:image/png;base64,aGk=");
  }
  for (const address of [
    "https://example.org/..b.png",
    "//example.org/a.png",
    "attachment:a",
    "",
  ]) {
    expect(read(address)).toBeUndefined();
  }
  expect(warnings).toEqual([]);
  for (const [reason, ...addresses] of [
    [
      "outside",
      "../class-b.png",
      "%2e%2e/class-b.png",
      at("class-b.png"),
      "out.png",
      "up/class-b.png",
    ],
    ["not a picture", "key.txt", "key.png", "figures"],
    ["no such file", "100%.png"],
  ]) {
    for (const address of addresses) {
      expect([read(address), warnings.pop()]).toEqual([undefined, expect.stringContaining(reason)]);
    }
  }
});
