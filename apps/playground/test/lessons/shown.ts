import { CONTROL_MIME, type Control, type Output } from "@halfstep/kernel";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";

/** A stored list of numbers, as the manual describes it. */
export function numbersOf(stored: any): number[] {
  if (Array.isArray(stored)) return stored.map(Number);
  const { buffer } = new Uint8Array(Buffer.from(stored.float32 ?? stored.float64, "base64"));
  return [...(stored.float32 ? new Float32Array(buffer) : new Float64Array(buffer))];
}

export const spread = (values: number[]) => Math.max(...values) - Math.min(...values);
export const last = (values: number[]) => values.at(-1)!;

/** What one cell showed. */
export class Shown {
  readonly bundles: Record<string, any>[];

  /** Any error or warning among the outputs fails the test. */
  constructor(outputs: readonly Output[], where: string) {
    const problem = outputs.find(
      (output) => output.output_type === "error" || ("name" in output && output.name === "stderr"),
    );
    if (problem) throw new Error(`${where}: ${JSON.stringify(problem)}`);
    this.bundles = outputs.map((output: any) => output.data ?? { "text/plain": output.text });
  }

  get controls(): Control[] {
    return this.bundles.flatMap((bundle) => bundle[CONTROL_MIME] ?? []);
  }

  /** All but the controls, the ids of views and the execution counts, which each run makes anew. */
  get result(): unknown {
    const text = JSON.stringify(this.bundles.filter((bundle) => !bundle[CONTROL_MIME]));
    return JSON.parse(text.replace(/viz-\w+-\d+/g, "viz").replace(/cell-\d+/g, "cell"));
  }

  /** The series whose x goes back, as it does where two runs were given one name. */
  get joinedSeries(): string[] {
    const goesBack = (x: number[]) => x.some((value, at) => value < x[at - 1]);
    return this.bundles
      .flatMap((bundle) => bundle[VIEW_MIME_TYPE]?.series ?? [])
      .filter(({ x = [] }) => goesBack(numbersOf(x)))
      .map(({ name }) => name);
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
