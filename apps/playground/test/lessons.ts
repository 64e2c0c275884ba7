import { readFileSync } from "node:fs";
import { CONTROL_MIME, type ControlValue, startKernel } from "@halfstep/kernel";
import { parseNotebook } from "@halfstep/kernel/notebook";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { onTestFinished } from "vitest";

export const readLessonFile = (name: string) =>
  readFileSync(new URL(`../lessons/${name}`, import.meta.url), "utf8");

/** A stored list of numbers, as the manual describes it. */
export function numbersOf(stored: any): number[] {
  if (Array.isArray(stored)) return stored.map(Number);
  const { buffer } = new Uint8Array(Buffer.from(stored.float32 ?? stored.float64, "base64"));
  return [...(stored.float32 ? new Float32Array(buffer) : new Float64Array(buffer))];
}

/** What one cell showed. */
export class Shown {
  readonly bundles: Record<string, any>[];

  constructor(bundles: Record<string, any>[]) {
    this.bundles = bundles;
  }

  #bundle(kind: string) {
    const bundle = this.bundles.find((each) => each[VIEW_MIME_TYPE]?.kind === kind);
    if (bundle === undefined) throw new Error(`The cell shows no ${kind}.`);
    return bundle;
  }

  view(kind: string) {
    return this.#bundle(kind)[VIEW_MIME_TYPE];
  }

  text(kind: string): string {
    return this.#bundle(kind)["text/plain"];
  }

  /** A table's column, by what is in the first column. */
  column(name: string): Record<string, any> {
    const { columns, rows } = this.view("table");
    const at = columns.findIndex((column: any) => column.name === name);
    const valueOf = (cell: any) => (cell?.number === undefined ? cell : Number(cell.number));
    return Object.fromEntries(rows.map((row: any[]) => [row[0], valueOf(row[at])]));
  }

  /** A plot's y values, by series. */
  get curves(): Record<string, number[]> {
    return Object.fromEntries(
      this.view("plot").series.map(({ name, y }: any) => [name, numbersOf(y)]),
    );
  }
}

/** Runs a lesson in a real kernel. Any error or warning fails the test. */
export async function runLesson(slug: string) {
  const kernel = startKernel();
  onTestFinished(() => kernel.dispose());
  const cells = parseNotebook(readLessonFile(`${slug}.ipynb`)).cells.filter(
    ({ cell_type }) => cell_type === "code",
  );
  const shown: Record<string, Shown> = {};

  /** Runs a cell again, with controls moved (by label) or its text changed, as a reader would. */
  async function rerun(
    id: string,
    moved: Record<string, ControlValue> = {},
    edit = (source: string) => source,
  ) {
    const known = shown[id]?.bundles.flatMap((bundle) => bundle[CONTROL_MIME] ?? []);
    const controls = Object.fromEntries(
      Object.entries(moved).map(([label, value]) => [
        known.find((each) => each.label === label).id,
        value,
      ]),
    );
    const { source } = cells.find((cell) => cell.id === id)!;
    const { outputs, error } = await kernel.execute(edit(source), { cellId: id, controls });
    const warning = outputs.find((output) => "name" in output && output.name === "stderr");
    if (error ?? warning)
      throw new Error(`${slug}, cell "${id}": ${JSON.stringify(error ?? warning)}`);
    return (shown[id] = new Shown(
      outputs.flatMap((output) => ("data" in output ? [output.data] : [])),
    ));
  }

  for (const { id } of cells) await rerun(id);
  return { shown, rerun };
}
