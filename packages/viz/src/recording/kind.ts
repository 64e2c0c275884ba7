import * as v from "valibot";
import type { Kind, Sheet } from "../data/kind.ts";
import { hiddenKeys } from "../data/state.ts";
import { domainOf } from "../figure/axes.ts";
import { MUTED } from "../figure/colors.ts";
import { stack, tile, withoutHidden, type Figure } from "../figure/figure.ts";
import { percent, plural } from "../figure/format.ts";
import { CENTRED, dot, HALO, label } from "../figure/svg.ts";
import type { PlotData } from "../plot/data.ts";
import { plotFigure } from "../plot/figure.ts";
import { describeSeries } from "../plot/kind.ts";
import {
  MAX_VARIABLES,
  recordingSchema,
  type RecordingData,
  type StoredRecording,
} from "./data.ts";

const LINES = { title: "", xScale: "linear", yScale: "linear", mark: "line" } as const;

export const PANEL_GAP = 20;

export function namesOf(data: RecordingData, key: "variable" | "measure"): string[] {
  return [...new Set(data.runs.flatMap(({ tracks }) => tracks.map((track) => track[key])))];
}

export function projectionFigure(
  data: RecordingData,
  width: number,
  hidden?: ReadonlySet<string>,
): Figure {
  const [xLabel, yLabel] = ["first", "second"].map(
    (ordinal, at) => `${ordinal} principal axis (${percent(data.explained[at])} of the variance)`,
  );
  const [xDomain, yDomain] = (["x", "y"] as const).map((side): [number, number] => {
    const [low, high] = domainOf([[0], ...data.runs.map((run) => run[side])]);
    return [low - (high - low) * 0.06, high + (high - low) * 0.06];
  });
  const plot = { ...LINES, xLabel, yLabel, xDomain, yDomain, series: data.runs };
  const figure = plotFigure(plot, width, { hidden, paths: true, height: 320 });
  if (data.runs.length === 0) return figure;
  const x = figure.frame.x(0);
  const y = figure.frame.y(0);
  const start = [
    dot([x, y], 3.5, { fill: MUTED }),
    label([x, y - 12], "start", { ...HALO, ...CENTRED }),
  ];
  return { ...figure, shapes: [...figure.shapes, ...start] };
}

function trackPlots(data: RecordingData, measure: string): PlotData[] {
  return namesOf(data, "variable")
    .slice(0, MAX_VARIABLES)
    .flatMap((variable) => {
      const series = data.runs.flatMap(({ name, steps, tracks }) => {
        const track = tracks.find((each) => each.variable === variable && each.measure === measure);
        return track ? [{ name, x: steps, y: track.values }] : [];
      });
      const yLabel = `${variable}: ${measure}`;
      return series.length > 0 ? [{ ...LINES, xLabel: "step", yLabel, series }] : [];
    });
}

/** A small plot for each variable. */
export function trackFigures(
  data: RecordingData,
  measure: string,
  width: number,
  hidden?: ReadonlySet<string>,
): { name: string; figure: Figure }[] {
  const plots = trackPlots(data, measure);
  const each = width >= 560 && plots.length > 1 ? Math.floor((width - PANEL_GAP) / 2) : width;
  return plots.map((plot) => ({
    name: plot.yLabel,
    figure: plotFigure(plot, each, { hidden, height: 190 }),
  }));
}

export interface RecordingState {
  hidden?: string[];
  measure?: string;
}

export function shownMeasure(data: RecordingData, { measure = "" }: RecordingState): string {
  const measures = namesOf(data, "measure");
  return measures.includes(measure) ? measure : measures[0];
}

/** Only the runs and the measure that are on show. */
function shownData(data: RecordingData, state: RecordingState): RecordingData {
  const measure = shownMeasure(data, state);
  const runs = data.runs
    .filter(({ name }) => !state.hidden?.includes(name))
    .map((run) => ({ ...run, tracks: run.tracks.filter((track) => track.measure === measure) }));
  return { ...data, runs };
}

function sheetOf({ runs }: RecordingData): Sheet {
  const rows = runs.flatMap(({ name, steps, x, y, tracks }) =>
    [
      { variable: "all", measure: "first principal axis", values: x },
      { variable: "all", measure: "second principal axis", values: y },
      ...tracks,
    ].flatMap(({ variable, measure, values }) =>
      Array.from(values, (value, at) => [name, steps[at], variable, measure, value]),
    ),
  );
  return [["run", "step", "variable", "measure", "value"], ...rows];
}

export const recordingKind: Kind<StoredRecording, RecordingData, RecordingState> = {
  name: "recording",
  schema: recordingSchema,
  stateSchema: () => v.object({ hidden: hiddenKeys, measure: v.optional(v.string()) }),
  draw(data, width, state) {
    const hidden = new Set(state.hidden);
    const panels = trackFigures(data, shownMeasure(data, state), width, hidden);
    const tiles = tile(
      panels.map(({ figure }) => figure),
      width,
      PANEL_GAP,
    );
    return {
      figure: withoutHidden(stack(projectionFigure(data, width, hidden), tiles), state.hidden),
    };
  },
  text(data, state = {}) {
    const shown = shownData(data, state);
    return [
      `The variables of ${plural(shown.runs.length, "run")} during training`,
      ...trackPlots(shown, shownMeasure(data, state)).flatMap(({ yLabel, series }) => [
        yLabel,
        ...series.map((each) => `  ${describeSeries(each, "step")}`),
      ]),
    ].join("\n");
  },
  sheet: (data, state = {}) => sheetOf(shownData(data, state)),
  wholeSheet: (data) => () => sheetOf(data),
};
