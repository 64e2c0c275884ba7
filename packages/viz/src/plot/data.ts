import * as v from "valibot";
import { listOf, title } from "../data/kind.ts";
import { count, interval, numbers } from "../data/numbers.ts";

export const MAX_SERIES = 64;

const series = v.pipe(
  v.object({
    name: v.string(),
    x: v.optional(numbers),
    y: numbers,
    /** The ends of a band around `y`. */
    low: v.optional(numbers),
    high: v.optional(numbers),
    /** How many points there were, if only some of them are stored. */
    total: v.optional(count),
  }),
  v.check(({ x, y }) => x === undefined || x.length === y.length, "x and y differ in length"),
  v.check(
    ({ y, low, high }) => !(low ?? high) || (low?.length === y.length && high?.length === y.length),
    "A band needs both low and high, each as long as y",
  ),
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
  mark: v.optional(v.picklist(["line", "points", "both", "path"]), "line"),
};

export const plotSchema = v.object({ ...plotSettings, series: listOf(series, MAX_SERIES) });

/** The option, if any, that asks a log axis to reach zero. */
export function impossibleDomain(settings: Omit<PlotData, "series">): string | undefined {
  const side = (["x", "y"] as const).find(
    (each) => settings[`${each}Scale`] === "log" && (settings[`${each}Domain`]?.[0] ?? 1) <= 0,
  );
  return side && `${side}Domain must be above 0 on a log scale`;
}

export type StoredPlot = v.InferInput<typeof plotSchema>;
export type PlotData = v.InferOutput<typeof plotSchema>;
export type Series = PlotData["series"][number];
