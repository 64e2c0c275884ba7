import type { Kind, Sheet } from "../data/kind.ts";
import { stack, withoutHidden } from "../figure/figure.ts";
import { brief } from "../figure/format.ts";
import { raceSchema, type RaceData, type Run, type StoredRace } from "./data.ts";
import { stateAt } from "./lanes.ts";
import { endingBy, raceScene, shownRace, type Race } from "./scene.ts";
import { raceStateSchema, type RaceState } from "./state.ts";

function captionsOf({ optimizers, steps }: RaceData, { lanes, setup, step }: Race): string[] {
  const start = setup.start.map((at) => brief(at)).join(", ");
  const rates = optimizers.flatMap(({ name }, at) => {
    const rate = setup.rates[at];
    const isShown = lanes.some(({ optimizer }) => optimizer === at);
    return isShown && rate !== null ? `${name} ${brief(rate, 3)}` : [];
  });
  return [
    `At step ${step} of ${steps}, from (${start})`,
    ...(rates.length > 0 ? [`Learning rates: ${rates.join(", ")}`] : []),
  ];
}

function sheetOf({ optimizers }: RaceData, { lanes, setup, step }: Race): Sheet {
  const slots = [...new Set(lanes.flatMap((run) => run.slots.map(({ name }) => name)))];
  const pairs = ["gradient", ...slots].flatMap((name) => [`${name} x`, `${name} y`]);
  const rowsOf = ({ optimizer, dtype, position, loss, gradient, slots: own }: Run): Sheet => {
    const lists = [gradient, ...slots.map((name) => own.find((slot) => slot.name === name))];
    return Array.from(loss.subarray(0, step + 1), (value, at) => [
      optimizers[optimizer].name,
      dtype,
      at,
      position.x[at],
      position.y[at],
      value,
      ...lists.flatMap((list): Sheet[number] => (list ? [list.x[at], list.y[at]] : ["", ""])),
      setup.rates[optimizer] ?? "",
    ]);
  };
  const header = ["optimizer", "dtype", "step", "x", "y", "loss", ...pairs, "learning rate"];
  return [header, ...lanes.flatMap(rowsOf)];
}

export const raceKind: Kind<StoredRace, RaceData, RaceState> = {
  name: "trajectories",
  schema: raceSchema,
  stateSchema: raceStateSchema,
  draw(data, width, state) {
    const scene = raceScene(data, width, state);
    const { stage, ground, legend, losses, table } = scene;
    const paths = { ...stage, shapes: [...ground.shapes, ...stage.shapes], legend };
    const figure = withoutHidden(stack(paths, losses), state.hidden);
    return { captions: captionsOf(data, scene), figure, table };
  },
  text(data, state = {}) {
    const race = shownRace(data, state);
    const lines = race.lanes.map((lane) => {
      const [position, loss] = stateAt(lane, race.step);
      const ending = endingBy(lane, race.step);
      const place = `${race.step < data.steps ? "is" : "ends"} at (${position.value})`;
      const name = `${data.optimizers[lane.optimizer].name} in ${lane.dtype}`;
      return `${name}: ${ending ? `${ending.text}, ` : ""}${place} with loss ${loss.value}`;
    });
    return [...captionsOf(data, race), ...lines].join("\n");
  },
  sheet: (data, state = {}) => sheetOf(data, shownRace(data, state)),
};
