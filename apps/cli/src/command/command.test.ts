import { chmod, lstat, mkdir, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { request } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "@halfstep/kernel/test-harness";
import { FileChangedError, localFile } from "@halfstep/kernel/local-file";
import { createCell, createNotebook, serializeNotebook } from "@halfstep/kernel/notebook";
import { halfstep, type Installation } from "./command.ts";

const notebookOf = (...sources: string[]) =>
  serializeNotebook(createNotebook(sources.map((source) => createCell("code", source))));

async function setUp(...sources: string[]) {
  const folder = await scratchFolder();
  const [site, file, output] = ["site", "in é.ipynb", "out.ipynb"].map((name) =>
    path.join(folder, name),
  );
  await mkdir(site);
  await writeFile(path.join(site, "index.html"), "the page");
  await writeFile(path.join(site, "page-assets.json"), '{ "styles": "", "optional": [] }');
  await writeFile(file, notebookOf(...sources));
  const stopping = new AbortController();
  const text = { out: "", err: "" };
  let onOut!: () => void;
  const printing = new Promise<void>((resolve) => (onOut = resolve));
  const terminal = {
    out(more: string) {
      text.out += more;
      onOut();
    },
    err: (more: string) => (text.err += more),
    stop: stopping.signal,
    onInterrupt() {},
  };
  const installation: Installation = {
    version: "1.2.3",
    site,
    script: "/the/cli.js",
    readHelp: () => new Map(),
  };
  const command = (...args: string[]) => halfstep(args, installation, terminal);
  async function serve(...args: string[]) {
    const exit = command(...args, "--port", "0", "--no-open");
    onTestFinished(async () => {
      stopping.abort();
      expect(await exit).toBe(0);
    });
    await printing;
    return new URL(/http\S+/.exec(text.out)![0]);
  }
  const written = async () => JSON.parse(await readFile(output, "utf8")).cells;
  return { folder, file, output, text, terminal, printing, stopping, command, serve, written };
}

/** Unlike `fetch`, this sends the path and the headers exactly as given. */
function statusOf({ port }: URL, target: string, headers = {}) {
  return new Promise((resolve) => {
    request({ host: "127.0.0.1", port, path: target, headers }, (response) =>
      resolve(response.resume().statusCode),
    ).end();
  });
}

test("run prints the outputs, writes them with -o, and leaves the input alone", async () => {
  const { folder, file, output, text, command, written } = await setUp(
    "const a = await files.text('a.txt')",
    " ",
    "console.log(a); 42",
  );
  await writeFile(path.join(folder, "a.txt"), "hello");
  const before = await readFile(file, "utf8");
  expect(await command("run", file, "-o", output)).toBe(0);
  expect(text).toEqual({ out: "hello\n42\n", err: "Running cell 1 of 3\nRunning cell 3 of 3\n" });
  expect(await written()).toMatchObject([
    { execution_count: 1, outputs: [] },
    { execution_count: null },
    { execution_count: 2, outputs: [{ text: ["hello\n"] }, { data: { "text/plain": ["42"] } }] },
  ]);
  expect(await readFile(file, "utf8")).toBe(before);
});

test("run stops at the first failure, and names its cell and line", async () => {
  const { file, output, text, command, written } = await setUp("1", "\nnope", "console.log('no')");
  expect(await command("run", file, "--output", output)).toBe(1);
  expect(text.err).toContain("cell 2, line 2: ReferenceError: nope is not defined");
  expect((await written()).slice(1)).toMatchObject([
    { outputs: [{ ename: "ReferenceError" }] },
    { execution_count: null, outputs: [] },
  ]);
});

test.for(["for (;;);", "eval('for (;;);')"])("--timeout ends %s", async (code) => {
  const { file, output, text, command, written } = await setUp(code);
  expect(await command("run", file, "--timeout", "0.2", "-o", output)).toBe(1);
  expect(text.err).toContain("cell 1: TimeoutError: It ran past the limit of 0.2 s.");
  expect(await written()).toMatchObject([{ outputs: [{ ename: "TimeoutError" }] }]);
});

test("Ctrl+C keeps the outputs so far", async () => {
  const { file, output, printing, stopping, command, written } = await setUp(
    "console.log(1); for (;;);",
  );
  const exit = command("run", file, "-o", output);
  await printing;
  stopping.abort();
  expect(await exit).toBe(130);
  expect(await written()).toMatchObject([{ outputs: [{ text: ["1\n"] }] }]);
});

test("export runs a notebook only if it has never run, or on request", async () => {
  const { folder, file, output, text, command } = await setUp("6 * 7");
  const resultAfter = async (...flags: string[]) => {
    expect(await command("export", file, "-o", output, ...flags)).toBe(0);
    return />(42|saved)\s*</.exec(await readFile(output, "utf8"))?.[1];
  };
  const before = await readFile(file, "utf8");
  expect([await resultAfter("--no-run"), await resultAfter()]).toEqual([undefined, "42"]);
  expect(text.err).toContain("Its cells run first, with your own rights");
  expect(await readFile(file, "utf8")).toBe(before);

  await command("run", file, "-o", output);
  await writeFile(file, (await readFile(output, "utf8")).replace('"42"', '"saved"'));
  expect([await resultAfter(), await resultAfter("--run")]).toEqual(["saved", "42"]);
  await command("export", file);
  expect(await readFile(path.join(folder, "in é.html"), "utf8")).toContain("<title>in é</title>");
});

test("export runs no cell unless the person at the terminal agrees", async () => {
  const { file, output, terminal, command } = await setUp("6 * 7");
  Object.assign(terminal, { confirm: async () => false });
  expect(await command("export", file, "-o", output)).toBe(0);
  expect(await readFile(output, "utf8")).not.toMatch(/>42\s*</);
});

test("export shows a failure in the page, and writes nothing after Ctrl+C", async () => {
  const { folder, file, output, text, stopping, command } = await setUp("process.exit(3)");
  expect(await command("export", file, "-o", output)).toBe(1);
  expect(text.err).toContain("cell 1: KernelCrash");
  expect(await readFile(output, "utf8")).toContain("KernelCrash");
  stopping.abort();
  expect(await command("export", file)).toBe(130);
  expect(await readdir(folder)).toHaveLength(3);
});

test("jupyter install registers this very command", async () => {
  const { folder, command } = await setUp();
  expect(await command("jupyter", "install", "--prefix", folder)).toBe(0);
  const spec = await readFile(
    path.join(folder, "share/jupyter/kernels/halfstep/kernel.json"),
    "utf8",
  );
  expect(JSON.parse(spec)).toMatchObject({
    argv: [process.execPath, "/the/cli.js", "jupyter", "kernel", "{connection_file}"],
    language: "typescript",
  });
});

test("mistakes get a message and an exit code, before any cell runs", async () => {
  const { folder, file, output, text, command } = await setUp("console.log('ran')");
  await writeFile(
    output,
    '{ "nbformat": 4, "cells": [], "metadata": { "kernelspec": { "name": "python3" } } }',
  );
  for (const [code, message, ...args] of [
    [2, "Name the notebook", "run"],
    [2, "Unknown option '--fast'", "run", file, "--fast"],
    [2, 'Unknown command "rnu"', "rnu", file],
    [2, "--timeout takes a positive number", "run", file, "--timeout", "soon"],
    [2, "--port takes a number", "--port", "70000"],
    [1, "no such file or directory", "run", path.join(folder, "none.ipynb")],
    [1, "no such file or directory", path.join(folder, "none.ipynb")],
    [1, "not valid JSON", "run", path.join(folder, "site/index.html")],
    [1, "a python notebook", "run", output],
    [1, "Cannot write", "run", file, "-o", path.join(folder, "none/out.ipynb")],
    [1, "not a regular file", "run", file, "-o", folder],
    [2, "--output takes a file", "run", file, "-o", ""],
    [2, "Name the notebook", "export"],
    [2, "not both", "export", file, "--run", "--no-run"],
    [1, "the notebook itself", "export", file, "-o", path.join(folder, "site/../in é.ipynb")],
    [1, "a python notebook", "export", output, "--run"],
    [2, "halfstep jupyter install", "jupyter"],
    [2, "--prefix DIR", "jupyter", "install", folder],
    [1, "not a directory", "jupyter", "install", "--prefix", file],
    [1, 'needs an "ip"', "jupyter", "kernel", file],
  ] as const) {
    text.err = "";
    expect(await command(...args), message).toBe(code);
    expect(text.err).toContain(message);
  }
  expect(text.out).toBe("");
});

test("--help and --version", async () => {
  const { text, command } = await setUp();
  expect([await command("--version"), await command("run", "--help")]).toEqual([0, 0]);
  expect(text.out).toMatch(/^1\.2\.3\n[^]*--timeout/);
});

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

test("the notebook is served to its own page alone", async () => {
  const { file, serve } = await setUp();
  const url = await serve(file);
  const authorization = `Bearer ${url.searchParams.get("file")}`;
  const ask = (headers: object) => statusOf(url, "/api/notebook", headers);
  expect(await ask({ authorization, origin: url.origin })).toBe(200);
  expect(await ask({})).toBe(403);
  expect(await ask({ authorization: "Bearer wrong" })).toBe(403);
  expect(await ask({ authorization, origin: "null" })).toBe(403);
  expect(await ask({ authorization, host: "other.test" })).toBe(403);
});

test("a save goes through a link, keeps the mode, and leaves no draft", async () => {
  const { folder, file, output, serve } = await setUp("1");
  await chmod(file, 0o640);
  await symlink(file, output);
  const local = localFile((await serve(output)).href)!;
  expect(await local.read()).toEqual({
    name: "out.ipynb",
    contents: new Uint8Array(await readFile(file)),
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
