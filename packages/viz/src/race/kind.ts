import type { Kind, Sheet } from "../data/kind.ts";
import { stack } from "../figure/figure.ts";
import { brief, plural } from "../figure/format.ts";
import { raceSchema, type RaceData, type Run, type StoredRace } from "./data.ts";
import { backdrop, lossFigure, stageChart, stageFigure } from "./figure.ts";
import { dtypesOf, lanesOf, legendOf, stateAt } from "./lanes.ts";
import { fieldOf, terrainOf } from "./terrain.ts";

function sheetOf({ optimizers, runs }: RaceData): Sheet {
  const slots = [...new Set(runs.flatMap((run) => run.slots.map(({ name }) => name)))];
  const pairs = ["gradient", ...slots].flatMap((name) => [`${name} x`, `${name} y`]);
  const rowsOf = ({ optimizer, dtype, position, loss, gradient, slots: own }: Run): Sheet => {
    const lists = [gradient, ...slots.map((name) => own.find((slot) => slot.name === name))];
    return Array.from(loss, (value, at) => [
      optimizers[optimizer].name,
      dtype,
      at,
      position.x[at],
      position.y[at],
      value,
      ...lists.flatMap((list): Sheet[number] => (list ? [list.x[at], list.y[at]] : ["", ""])),
    ]);
  };
  return [["optimizer", "dtype", "step", "x", "y", "loss", ...pairs], ...runs.flatMap(rowsOf)];
}

export const raceKind: Kind<StoredRace, RaceData> = {
  name: "trajectories",
  schema: raceSchema,
  figure(data, width) {
    const lanes = lanesOf(data, data.runs);
    const frame = stageChart(data, width);
    const under = backdrop(data, terrainOf(fieldOf(data, data)), dtypesOf(lanes), frame);
    const { start, steps } = data;
    const stage = stageFigure({ frame, lanes, start, step: steps }, width);
    const legend = [...legendOf(data, lanes), ...under.legend];
    return stack(
      { ...stage, shapes: [...under.shapes, ...stage.shapes], legend },
      lossFigure(lanes, steps, width),
    );
  },
  text: (data) =>
    [
      `${plural(data.steps, "step")} from (${data.start.map((at) => brief(at)).join(", ")})`,
      ...lanesOf(data, data.runs).map((lane) => {
        const [position, loss] = stateAt(lane, data.steps);
        const name = `${data.optimizers[lane.optimizer].name} in ${lane.dtype}`;
        const ending = lane.ending ? `${lane.ending.text}, ` : "";
        return `${name}: ${ending}ends at (${position.value}) with loss ${loss.value}`;
      }),
    ].join("\n"),
  sheet: sheetOf,
};
