import { extent, max, min } from "d3-array";
import * as v from "valibot";
import type { Kind } from "../data/kind.ts";
import { hiddenKeys } from "../data/state.ts";
import { withoutHidden, type Figure } from "../figure/figure.ts";
import { brief, plural } from "../figure/format.ts";
import { plotSchema, type PlotData, type Series, type StoredPlot } from "./data.ts";
import { plotFigure } from "./figure.ts";

export function describeSeries(series: Series, xLabel: string): string {
  const { name, x, y, total } = series;
  if (y.length === 0) return `${name}: no points`;
  const parts = [
    plural(total ?? y.length, "point"),
    `from ${brief(y[0])} to ${brief(y[y.length - 1])}`,
  ];
  const [low, high] = extent(y.filter(Number.isFinite));
  if (low !== undefined) parts.push(`lowest ${brief(low)}`, `highest ${brief(high)}`);
  if (series.low && series.high) {
    parts.push(
      `a band within ${brief(min(series.low) ?? NaN)} to ${brief(max(series.high) ?? NaN)}`,
    );
  }
  const broken = y.findIndex((value) => !Number.isFinite(value));
  if (broken >= 0) parts.push(`first ${y[broken]} at ${xLabel} ${brief(x[broken])}`);
  return `${name}: ${parts.join(", ")}`;
}

export interface PlotViewState {
  hidden?: string[];
}

export const shownPlot = (data: PlotData, width: number, { hidden }: PlotViewState): Figure =>
  plotFigure(data, width, { hidden: new Set(hidden) });

const shownSeries = ({ series }: PlotData, { hidden }: PlotViewState = {}): Series[] =>
  series.filter(({ name }) => !hidden?.includes(name));

export const plotKind: Kind<StoredPlot, PlotData, PlotViewState> = {
  name: "plot",
  schema: plotSchema,
  stateSchema: () => v.object({ hidden: hiddenKeys }),
  draw: (data, width, state) => ({
    figure: withoutHidden(shownPlot(data, width, state), state.hidden),
  }),
  text: (data, state) =>
    [
      `Plot of ${data.yLabel} against ${data.xLabel}`,
      ...shownSeries(data, state).map((series) => describeSeries(series, data.xLabel)),
    ].join("\n"),
  sheet(data, state) {
    const shown = shownSeries(data, state);
    const ends = shown.some(({ low }) => low) ? (["low", "high"] as const) : [];
    return [
      ["series", data.xLabel, data.yLabel, ...ends],
      ...shown.flatMap((series) =>
        Array.from(series.y, (y, at) => [
          series.name,
          series.x[at],
          y,
          ...ends.map((end) => series[end]?.[at] ?? ""),
        ]),
      ),
    ];
  },
};
