import { plot, type Plot, type PlotInput, type PlotOptions } from "../plot/call.ts";
import { table, type Table, type TableOptions } from "../table/call.ts";
import type { MimeBundle, VizHost } from "./host.ts";
import { Outputs } from "./output.ts";

/** The `viz` of a cell. Each call adds one view to the cell's output. */
export interface Viz {
  /** An empty plot, to fill with `add`. It is drawn live, even during a synchronous loop. */
  plot(options?: PlotOptions): Plot;
  /** Lines or points: `viz.plot({ x, float16: ys, float32: zs }, { yScale: "log" })`. */
  plot(series: PlotInput, options?: PlotOptions): Plot;
  /** A list of rows, a record of named rows, or a record of columns. */
  table(rows?: object, options?: TableOptions): Table;
}

export interface VizSession {
  readonly viz: Viz;
  /** Sends what live views have held back. Call it when a cell ends, however it ends. */
  flush(): void;
  /**
   * The rich output for a cell's last value, such as a tensor. It is `undefined` for a value that
   * has none, and `null` for one that is on show already (what `viz.plot` returns): print nothing.
   */
  bundleOf(value: unknown): Promise<MimeBundle | null | undefined>;
}

export function createViz(host: VizHost): VizSession {
  const outputs = new Outputs(host);
  return {
    viz: {
      plot: (first?: unknown, second?: unknown) => plot(outputs, first, second),
      table: (rows, options) => table(outputs, rows, options),
    },
    flush: () => outputs.flush(),
    bundleOf: (value) => Promise.resolve(outputs.isHandle(value) ? null : undefined),
  };
}
