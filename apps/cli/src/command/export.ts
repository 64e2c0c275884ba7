import { readFile, realpath } from "node:fs/promises";
import path from "node:path";
import { hasNeverRun, titleOf } from "@halfstep/kernel/notebook";
import { PAGE_ASSETS_FILE, type PageAssets } from "@halfstep/export/assets";
import { checkWritable, readNotebook, writeAtomically } from "../disk.ts";
import { picturesIn } from "./pictures.ts";
import { runCells, STOPPED_BY_USER } from "./run.ts";
import type { Terminal } from "../terminal.ts";

export interface ExportOptions {
  output?: string;
  /** Whether to run the cells first. By default, only those of a notebook that has never run. */
  run?: boolean;
  timeoutSeconds?: number;
}

/** Nobody expects a converter to run code, so whoever is there to answer is asked first. */
async function mayRun(file: string, terminal: Terminal): Promise<boolean> {
  terminal.err(`${file} has never run, so it has no outputs.\n`);
  if (terminal.confirm) return terminal.confirm("Run its cells now, with your own rights?");
  terminal.err("Its cells run first, with your own rights. --no-run leaves them alone.\n");
  return true;
}

/** `halfstep export`. Gives the exit code. */
export async function exportNotebook(
  file: string,
  { output = `${file.replace(/\.ipynb$/i, "")}.html`, run, timeoutSeconds }: ExportOptions,
  site: string,
  terminal: Terminal,
): Promise<number> {
  const notebook = await readNotebook(file);
  // A pipe, such as /dev/stdin, has no real path.
  if ((await checkWritable(output)) === (await realpath(file).catch(() => undefined))) {
    throw new Error(`Cannot write ${output}: it is the notebook itself.`);
  }
  const mustRun = run ?? (hasNeverRun(notebook) && (await mayRun(file, terminal)));
  // The page is where the outputs go.
  const quiet = { ...terminal, out: (): void => {} };
  const code = mustRun ? await runCells(notebook, file, timeoutSeconds, quiet) : 0;
  if (terminal.stop.aborted) return STOPPED_BY_USER;
  const title = titleOf(notebook) ?? path.parse(file).name;
  const pictures = picturesIn(path.dirname(file), (text) => terminal.err(text));
  // The other commands start faster without the exporter.
  const { renderPage } = await import("@halfstep/export");
  const assets = JSON.parse(
    await readFile(path.join(site, PAGE_ASSETS_FILE), "utf8"),
  ) as PageAssets;
  await writeAtomically(output, renderPage(notebook, title, assets, pictures));
  terminal.out(`Wrote ${output}\n`);
  return code;
}
