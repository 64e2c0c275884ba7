import {
  chmod,
  lstat,
  mkdir,
  readdir,
  readFile,
  rm,
  stat,
  symlink,
  writeFile,
} from "node:fs/promises";
import { request } from "node:http";
import path from "node:path";
import { CommandGoneError, FileChangedError, localFile } from "@halfstep/kernel/local-file";
import { parseNotebook } from "@halfstep/kernel/notebook";
import { expect, test, vi } from "vitest";
import { notebookOf, setUp } from "../../test/command.ts";

/** Unlike `fetch`, this sends the path and the headers exactly as given. */
function statusOf({ port }: URL, target: string, headers = {}) {
  return new Promise((resolve) => {
    request({ host: "127.0.0.1", port, path: target, headers }, (response) =>
      resolve(response.resume().statusCode),
    ).end();
  });
}

test("the server gives the site, and nothing beside it", async () => {
  const { text, command, serve } = await setUp();
  const url = await serve();
  expect(await (await fetch(url)).text()).toBe("the page");
  for (const target of [
    "/../in%20%C3%A9.ipynb",
    "/..%2Fin%20%C3%A9.ipynb",
    "/%",
    "/api/notebook",
  ]) {
    expect(await statusOf(url, target), target).toBe(404);
  }
  expect(localFile(url.href)).toBeUndefined();
  expect(await command("--port", url.port)).toBe(1);
  expect(text.err).toContain("address already in use");
});

test.for(["/api/notebook", "/api/folder", "/api/folder?name=site/index.html"])(
  "%s is served to its own page alone",
  async (route) => {
    const { file, serve } = await setUp();
    const url = await serve(file);
    const authorization = `Bearer ${url.searchParams.get("file")}`;
    const ask = (headers: object) => statusOf(url, route, headers);
    expect(await ask({ authorization, origin: url.origin })).toBe(200);
    expect(await ask({})).toBe(403);
    expect(
      await statusOf(url, `${route}${route.includes("?") ? "&" : "?"}${url.searchParams}`),
    ).toBe(403);
    expect(await ask({ authorization: "Bearer wrong" })).toBe(403);
    expect(await ask({ authorization, origin: "null" })).toBe(403);
    expect(await ask({ authorization, host: "other.test" })).toBe(403);
  },
);

test("a save goes through a link, keeps the mode, and leaves no draft", async () => {
  const { folder, file, output, serve } = await setUp("1");
  await chmod(file, 0o640);
  await symlink(file, output);
  const local = localFile((await serve(output)).href)!;
  expect(await local.read()).toEqual({
    name: "out.ipynb",
    notebook: parseNotebook(await readFile(file)),
  });
  const [first, second] = [notebookOf("2"), notebookOf("3")];
  await Promise.all([local.save(first), local.save(second)]);
  await expect(local.save(first.slice(0, 50))).rejects.toThrow("not valid JSON");
  expect(await readFile(file, "utf8")).toBe(second);
  expect([(await stat(file)).mode & 0o777, (await lstat(output)).isSymbolicLink()]).toEqual([
    0o640,
    true,
  ]);
  expect(await readdir(folder)).toHaveLength(3);
});

test("a save does not undo another program's edit, unless told to", async () => {
  const { file, serve } = await setUp("1");
  const local = localFile((await serve(file)).href)!;
  expect((await local.read()).name).toBe("in é.ipynb");
  const [theirs, ours] = [notebookOf("2"), notebookOf("3")];
  await writeFile(file, theirs);
  await expect(local.save(ours)).rejects.toThrow(FileChangedError);
  expect(await readFile(file, "utf8")).toBe(theirs);
  await local.save(ours, { overwrite: true });
  expect(await readFile(file, "utf8")).toBe(ours);
});

test("the page can tell when the file is another program's, and when it is gone", async () => {
  const { file, serve } = await setUp("1");
  const local = localFile((await serve(file)).href)!;
  await local.read();
  await local.save(notebookOf("2"));
  expect(await local.foreignVersion()).toBeUndefined();
  await writeFile(file, notebookOf("theirs"));
  expect(await local.foreignVersion()).toBeTypeOf("string");
  await local.read();
  expect(await local.foreignVersion()).toBeUndefined();
  await rm(file);
  expect(await local.foreignVersion()).toBeNull();
});

test("a read lets no older text, and no save over a broken file, through", async () => {
  const { file, serve } = await setUp("1");
  const local = localFile((await serve(file)).href)!;
  await local.read();
  await writeFile(file, "{\n<<<<<<< HEAD\n");
  await expect(local.read()).rejects.toThrow("merge conflict");
  await expect(local.save(notebookOf("ours"))).rejects.toThrow(FileChangedError);
  await writeFile(file, notebookOf("theirs"));
  await Promise.all([local.read(), local.save(notebookOf("ours"))]);
  expect(await readFile(file, "utf8")).toContain("theirs");
});

test("a restarted command has the same address, and another notebook its own token", async () => {
  const { file, output, start } = await setUp("1");
  const first = await start(file);
  const local = localFile(first.url.href)!;
  await local.read();
  await first.stop();
  await expect(local.save(notebookOf("later"))).rejects.toThrow(CommandGoneError);
  expect((await start(file)).url.href).toBe(first.url.href);
  await local.save(notebookOf("later"));
  expect(await readFile(file, "utf8")).toContain("later");

  await writeFile(output, notebookOf("other"));
  const other = (await start(output)).url;
  other.search = first.url.search;
  await expect(localFile(other.href)!.read()).rejects.toThrow(CommandGoneError);
  const records = path.join(process.env.XDG_STATE_HOME!, "halfstep");
  const modes = (await readdir(records)).map((name) => stat(path.join(records, name)));
  expect((await Promise.all(modes)).map(({ mode }) => mode & 0o777)).toEqual([0o600, 0o600]);
});

test("with nowhere to keep the address, the command says so and serves", async () => {
  const { file, text, serve } = await setUp("1");
  vi.stubEnv("XDG_STATE_HOME", file);
  expect((await localFile((await serve(file)).href)!.read()).name).toBe("in é.ipynb");
  expect(text.err).toContain("a restart will print a new one");
});

/** A notebook in `.course/week`, among files that may and may not be served. */
async function setUpFolder() {
  const { folder, serve } = await setUp();
  const at = (name: string) => path.join(folder, ".course/week", name);
  for (const name of ["data", ".git", "../week-2"]) await mkdir(at(name), { recursive: true });
  const names = [
    "a é#?%2e.csv",
    "data/b.html",
    "data/.key",
    ".env",
    ".git/config",
    "../week-2/key",
  ];
  for (const name of names) await writeFile(at(name), name);
  await writeFile(at("n.ipynb"), notebookOf());
  const links = {
    inside: "data/b.html",
    out: "../week-2/key",
    up: "..",
    env: ".env",
    git: ".git",
    ".alias": "n.ipynb",
  };
  for (const [name, target] of Object.entries(links)) await symlink(target, at(name));
  const url = await serve(at("n.ipynb"));
  return { at, url, files: localFile(url.href)!.folder };
}

test("the folder's files are listed and read, and their versions follow them", async () => {
  const { at, files } = await setUpFolder();
  expect((await files.list()).sort()).toEqual(["a é#?%2e.csv", "inside", "n.ipynb"]);
  const textOf = async (name: string) =>
    new TextDecoder().decode((await files.read(name)).contents);
  expect(await textOf("a é#?%2e.csv")).toBe("a é#?%2e.csv");
  for (const name of ["data/b.html", "./data/../data/b.html", "inside"]) {
    expect(await textOf(name), name).toBe("data/b.html");
  }
  for (const name of ["none", "inside/none", "%2e%2e/week-2/key", "%2eenv"]) {
    expect(await files.read(name), name).toEqual({ contents: undefined, version: null });
  }
  const { version } = await files.read("inside");
  expect(await files.versions(["inside", "none", ".env"])).toEqual([version, null, null]);
  await writeFile(at("data/b.html"), "new");
  expect(await files.versions(["inside"])).not.toEqual([version]);
});

test("nothing hidden is served, and nothing outside the folder", async () => {
  const { at, files } = await setUpFolder();
  for (const [reason, ...names] of [
    [
      "outside",
      "../week-2/key",
      "data/../../week-2/key",
      at("../week-2/key"),
      "out",
      "up/week-2/key",
      "../none",
    ],
    [
      "hidden",
      ".env",
      "./.env",
      "data/.key",
      ".git/config",
      "env",
      "git/config",
      ".alias",
      ".none",
    ],
    ["not a regular file", "data", "", "."],
    ["not a file's name", "n.ipynb\0"],
  ]) {
    for (const name of names) await expect(files.read(name), name).rejects.toThrow(reason);
  }
});

test("a served file is no page, and cannot be written", async () => {
  const { at, url } = await setUpFolder();
  const address = new URL("api/folder?name=data/b.html", url);
  const headers = { authorization: `Bearer ${url.searchParams.get("file")}` };
  expect(Object.fromEntries((await fetch(address, { headers })).headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-security-policy": expect.stringContaining("sandbox"),
    "x-content-type-options": "nosniff",
  });
  for (const method of ["PUT", "POST", "DELETE"]) {
    expect((await fetch(address, { method, headers, body: "x" })).status).toBe(405);
  }
  expect(await statusOf(url, "/data/b.html", headers)).toBe(404);
  expect(await readFile(at("data/b.html"), "utf8")).toBe("data/b.html");
});
