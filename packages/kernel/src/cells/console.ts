import { printWithValues } from "@halfstep/engine/host";
import type { StreamOutput } from "../outputs.ts";
import type { CellHost } from "./host.ts";
import { tableAsText, tabulate } from "./table.ts";

const IN_TABLE = { depth: 0, breakLength: Infinity, maxArrayLength: 3 };

const isAllText = (row: unknown[]): row is string[] =>
  row.every((cell) => typeof cell === "string");

/** Node's console, writing to the cell that calls it. */
export function createConsole(host: CellHost): Partial<Console> {
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();
  // By run, so that a cell that fails inside a group does not indent all later ones.
  const indents = new WeakMap<object, string>();

  function print(stream: StreamOutput["name"], text: string | Promise<string>): void {
    const { output } = host.run;
    const indent = indents.get(host.run);
    const toLines = (ready: string): string => `${indent ? ready.replace(/^/gm, indent) : ready}\n`;
    if (typeof text === "string") output.write(stream, toLines(text));
    else host.waitFor(output.writeLater(stream, text.then(toLines)));
  }
  const format = (values: unknown[], lead = ""): string | Promise<string> =>
    printWithValues(() => lead + host.format(values));
  const log = (...values: unknown[]): void => print("stdout", format(values));
  const warn = (...values: unknown[]): void => print("stderr", format(values));

  function group(...values: unknown[]): void {
    if (values.length > 0) log(...values);
    indents.set(host.run, `${indents.get(host.run) ?? ""}  `);
  }

  function timeLog(label = "default", ...values: unknown[]): void {
    const start = starts.get(label);
    if (start === undefined) warn(`There is no timer named '${label}'.`);
    else log("%s: %sms", label, (performance.now() - start).toFixed(1), ...values);
  }

  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    warn,
    error: warn,
    dir: (value, options) =>
      print(
        "stdout",
        printWithValues(() => host.inspect(value, options)),
      ),
    trace: (...values) => warn(Object.assign(new Error(host.format(values)), { name: "Trace" })),
    assert(condition?: unknown, ...values: unknown[]) {
      if (condition) return;
      print(
        "stderr",
        format(values, values.length > 0 ? "Assertion failed: " : "Assertion failed"),
      );
    },
    table(data: unknown, columns?: readonly string[]) {
      if (typeof data !== "object" || data === null) return log(data);
      const { header, rows } = tabulate(
        data,
        (value) => printWithValues(() => host.inspect(value, IN_TABLE)),
        columns,
      );
      const layOut = (ready: string[][]): string => tableAsText({ header, rows: ready });
      if (rows.every(isAllText)) return print("stdout", layOut(rows));
      print(
        "stdout",
        Promise.all(rows.map((row) => Promise.all(row.map(async (cell) => cell)))).then(layOut),
      );
    },
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      print("stdout", `${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default") => void counts.delete(label),
    group,
    groupCollapsed: group,
    groupEnd: () => void indents.set(host.run, indents.get(host.run)?.slice(2) ?? ""),
    time: (label = "default") => void starts.set(label, performance.now()),
    timeLog,
    timeEnd(label = "default") {
      timeLog(label);
      starts.delete(label);
    },
  };
}
