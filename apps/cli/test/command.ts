import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { createCell, createNotebook, serializeNotebook } from "@halfstep/kernel/notebook";
import { scratchFolder } from "@halfstep/kernel/test-harness";
import { expect, onTestFinished, vi } from "vitest";
import { halfstep, type Installation } from "../src/command/command.ts";

export const notebookOf = (...sources: string[]) =>
  serializeNotebook(createNotebook(sources.map((source) => createCell("code", source))));

/** A notebook of these cells in a scratch folder, and the command with a terminal of its own. */
export async function setUp(...sources: string[]) {
  const folder = await scratchFolder();
  const [site, file, output] = ["site", "in é.ipynb", "out.ipynb"].map((name) =>
    path.join(folder, name),
  );
  await mkdir(site);
  await writeFile(path.join(site, "index.html"), "the page");
  await writeFile(path.join(site, "page-assets.json"), '{ "styles": "", "optional": [] }');
  await writeFile(file, notebookOf(...sources));
  vi.stubEnv("XDG_STATE_HOME", await scratchFolder());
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
    flush: async () => {},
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
  /** Starts a server, and gives its address and what stops it. */
  async function start(...args: string[]) {
    const stopping = new AbortController();
    let exit!: Promise<number>;
    const line = await new Promise<string>((out) => {
      const own = { ...terminal, out, stop: stopping.signal };
      exit = halfstep([...args, "--port", "0", "--no-open"], installation, own);
    });
    async function stop() {
      stopping.abort();
      expect(await exit).toBe(0);
    }
    onTestFinished(stop);
    return { url: new URL(/http\S+/.exec(line)![0]), stop };
  }
  const serve = async (...args: string[]) => (await start(...args)).url;
  const written = async () => JSON.parse(await readFile(output, "utf8")).cells;
  return {
    folder,
    file,
    output,
    text,
    terminal,
    printing,
    stopping,
    command,
    start,
    serve,
    written,
  };
}
