import * as v from "valibot";
import { listOf, title } from "../data/kind.ts";
import { count, interval, numbers } from "../data/numbers.ts";

export const MAX_SERIES = 64;

const series = v.pipe(
  v.object({
    name: v.string(),
    x: v.optional(numbers),
    y: numbers,
    /** How many points there were, if only some of them are stored. */
    total: v.optional(count),
  }),
  v.check(({ x, y }) => x === undefined || x.length === y.length, "x and y differ in length"),
  v.transform((given) => ({ ...given, x: given.x ?? given.y.map((_, at) => at) })),
);

const scale = v.optional(v.picklist(["linear", "log"]), "linear");
const domain = v.optional(interval);

export const plotSettings = {
  title,
  xLabel: v.optional(v.string(), "x"),
  yLabel: v.optional(v.string(), "y"),
  xScale: scale,
  yScale: scale,
  xDomain: domain,
  yDomain: domain,
  mark: v.optional(v.picklist(["line", "points", "both"]), "line"),
};

export const plotSchema = v.object({ ...plotSettings, series: listOf(series, MAX_SERIES) });

export type StoredPlot = v.InferInput<typeof plotSchema>;
export type PlotData = v.InferOutput<typeof plotSchema>;
export type Series = PlotData["series"][number];
