import { extent } from "d3-array";
import type { Kind } from "../data/kind.ts";
import { brief, plural } from "../figure/format.ts";
import { plotSchema, type PlotData, type Series, type StoredPlot } from "./data.ts";
import { plotFigure } from "./figure.ts";

export function describeSeries({ name, x, y, total }: Series, xLabel: string): string {
  if (y.length === 0) return `${name}: no points`;
  const parts = [
    plural(total ?? y.length, "point"),
    `from ${brief(y[0])} to ${brief(y[y.length - 1])}`,
  ];
  const [low, high] = extent(y.filter(Number.isFinite));
  if (low !== undefined) parts.push(`lowest ${brief(low)}`, `highest ${brief(high)}`);
  const broken = y.findIndex((value) => !Number.isFinite(value));
  if (broken >= 0) parts.push(`first ${y[broken]} at ${xLabel} ${brief(x[broken])}`);
  return `${name}: ${parts.join(", ")}`;
}

export const plotKind: Kind<StoredPlot, PlotData> = {
  name: "plot",
  schema: plotSchema,
  figure: plotFigure,
  text: (data) =>
    [
      `Plot of ${data.yLabel} against ${data.xLabel}`,
      ...data.series.map((series) => describeSeries(series, data.xLabel)),
    ].join("\n"),
  sheet: (data) => [
    ["series", data.xLabel, data.yLabel],
    ...data.series.flatMap(({ name, x, y }) => Array.from(y, (value, at) => [name, x[at], value])),
  ],
};
