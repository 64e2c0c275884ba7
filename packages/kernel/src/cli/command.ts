import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { parseArgs, type ParseArgsConfig } from "node:util";
import { runNotebook } from "./run.ts";
import { DEFAULT_PORT, servePlayground } from "./serve.ts";
import type { Terminal } from "./terminal.ts";

export interface Installation {
  version: string;
  /** The folder of the built playground. */
  site: string;
}

const HELP = `Halfstep shows what floating-point precision does to training.

halfstep [notebook.ipynb] [options]
  Serves the playground on 127.0.0.1. Given a notebook, it opens it and saves back to it.
  --port N           the port (default ${DEFAULT_PORT}; 0 takes any that is free)
  --no-open          do not open a browser

halfstep run notebook.ipynb [options]
  Runs every cell with no browser, and exits with 1 at the first that fails.
  Here cells are not sandboxed: they run with your own rights.
  -o, --output FILE  write the notebook with its new outputs
  --timeout SECONDS  the time limit for each cell (default none)

halfstep --help
halfstep --version
`;

/** Timers overflow beyond 2^31 ms. */
const MAX_TIMEOUT_SECONDS = 2_000_000;

class UsageError extends Error {}

type Options = NonNullable<ParseArgsConfig["options"]>;
type Parsed<Given extends Options> = ReturnType<
  typeof parseArgs<{ options: Given; allowPositionals: true }>
>;

function parse<const Given extends Options>(args: string[], options: Given): Parsed<Given> {
  let parsed: Parsed<Given>;
  try {
    parsed = parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError((error as Error).message.replace(/ To specify a positional[^]*/, ""));
  }
  const [first, ...extra] = parsed.positionals;
  if (extra.length === 0) return parsed;
  const isFile = first.endsWith(".ipynb") || existsSync(first);
  throw new UsageError(isFile ? "Give one notebook at a time." : `Unknown command "${first}".`);
}

function openBrowser(url: string): void {
  const openers: Partial<Record<string, string>> = { darwin: "open", win32: "explorer" };
  const command = openers[process.platform] ?? "xdg-open";
  const argument = process.platform === "win32" ? `"${url}"` : url;
  const options = { stdio: "ignore", detached: true, windowsVerbatimArguments: true } as const;
  // With no desktop, the printed address is enough.
  spawn(command, [argument], options)
    .on("error", () => {})
    .unref();
}

async function run(args: string[], terminal: Terminal): Promise<number> {
  const { values, positionals } = parse(args, {
    output: { type: "string", short: "o" },
    timeout: { type: "string" },
  });
  if (positionals.length === 0) throw new UsageError("Name the notebook to run.");
  const timeoutSeconds = values.timeout === undefined ? undefined : Number(values.timeout);
  if (
    timeoutSeconds !== undefined &&
    !(timeoutSeconds > 0 && timeoutSeconds <= MAX_TIMEOUT_SECONDS)
  ) {
    throw new UsageError(`--timeout takes a positive number of seconds, not "${values.timeout}".`);
  }
  return runNotebook(positionals[0], { output: values.output, timeoutSeconds }, terminal);
}

async function serve(args: string[], site: string, terminal: Terminal): Promise<number> {
  const { values, positionals } = parse(args, {
    port: { type: "string" },
    "no-open": { type: "boolean" },
  });
  const port = values.port === undefined ? undefined : Number(values.port);
  if (values.port !== undefined && !(/^\d+$/.test(values.port) && port! <= 65_535)) {
    throw new UsageError(`--port takes a number from 0 to 65535, not "${values.port}".`);
  }
  const playground = await servePlayground({ site, port, notebook: positionals[0] });
  terminal.out(`Halfstep is at ${playground.url}\n`);
  if (port === undefined && playground.port !== DEFAULT_PORT) {
    terminal.err(
      `Port ${DEFAULT_PORT} is taken. Notebooks saved in the browser there stay there.\n`,
    );
  }
  if (!values["no-open"]) openBrowser(playground.url);
  if (!terminal.stop.aborted) await once(terminal.stop, "abort");
  await playground.close();
  return 0;
}

/** The `halfstep` command. Gives its exit code: 1 for a failure, 2 for wrong arguments. */
export async function halfstep(
  args: string[],
  { version, site }: Installation,
  terminal: Terminal,
): Promise<number> {
  const has = (...flags: string[]): boolean => flags.some((flag) => args.includes(flag));
  try {
    if (has("--help", "-h")) terminal.out(HELP);
    else if (has("--version", "-v")) terminal.out(`${version}\n`);
    else if (args[0] === "run") return await run(args.slice(1), terminal);
    else return await serve(args, site, terminal);
    return 0;
  } catch (error) {
    terminal.err(`halfstep: ${(error as Error).message}\n`);
    if (!(error instanceof UsageError)) return 1;
    terminal.err("See halfstep --help.\n");
    return 2;
  }
}
