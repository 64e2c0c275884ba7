import type { MimeBundle, VizHost } from "./host.ts";

/** The `viz` of a cell. */
export type Viz = object;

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

export function createViz(_host: VizHost): VizSession {
  return { viz: {}, flush: () => {}, bundleOf: () => Promise.resolve(undefined) };
}
