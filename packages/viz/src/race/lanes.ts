import { shortText } from "../data/floats.ts";
import { categoryColor, dtypeColor, MUTED } from "../figure/colors.ts";
import { brief } from "../figure/format.ts";
import { dashOf, type LegendItem, type SeriesStyle } from "../figure/marks.ts";
import type { RaceData, Run } from "./data.ts";

export interface Ending {
  kind: "stall" | "nan";
  step: number;
  text: string;
}

/** A run, as it is named and drawn. */
export interface Lane extends Run, SeriesStyle {
  name: string;
  /** The legend's keys, any of which hides it. */
  keys: string[];
  ending?: Ending;
}

/** A run that pauses for fewer steps than this may only be turning round. */
const STALLED_STEPS = 10;
/** Each coordinate may flip between two neighbours, which makes four points. */
const STALLED_POINTS = [1, 2, 3, 4];

/** The step from which a run only stays on, or keeps coming back to, that many points. */
function stallAmong({ x, y }: Run["position"], points: number): number | undefined {
  const nextVisits = new Map<string, number>();
  let first = x.length;
  let comebacks = 0;
  for (; first > 0; first--) {
    const place = `${x[first - 1]} ${y[first - 1]}`;
    if (!nextVisits.has(place) && nextVisits.size === points) break;
    if (nextVisits.has(place) && nextVisits.get(place) !== first) comebacks++;
    nextVisits.set(place, first - 1);
  }
  // A run that creeps from one point to the next never comes back.
  const returns = points === 1 || comebacks >= 2 * points;
  return returns && x.length - 1 - first >= STALLED_STEPS ? first : undefined;
}

export function endingOf({ position, gradient }: Run): Ending | undefined {
  const { x, y } = position;
  const broken = x.findIndex((value, at) => !Number.isFinite(value) || !Number.isFinite(y[at]));
  if (broken >= 0) {
    const fate = Number.isNaN(x[broken]) || Number.isNaN(y[broken]) ? "turns NaN" : "overflows";
    return { kind: "nan", step: broken, text: `${fate} at step ${broken}` };
  }
  for (const points of STALLED_POINTS) {
    const step = stallAmong(position, points);
    if (step === undefined) continue;
    const isFlat = points === 1 && gradient.x.at(-1) === 0 && gradient.y.at(-1) === 0;
    const flips = points > 1 ? `, between ${points} points` : "";
    const text = `${isFlat ? "reaches zero gradient" : "stalls"} at step ${step}${flips}`;
    return { kind: "stall", step, text };
  }
  return undefined;
}

export const dtypesOf = (runs: Run[]): string[] => [...new Set(runs.map((run) => run.dtype))];

/** Colour tells dtypes apart if there are several, and otherwise optimizers. */
export function lanesOf({ optimizers }: RaceData, runs: Run[]): Lane[] {
  const byDtype = dtypesOf(runs).length > 1 || optimizers.length === 1;
  return runs.map((run) => ({
    ...run,
    name: `${optimizers[run.optimizer]?.name}${byDtype ? `, ${run.dtype}` : ""}`,
    color: byDtype ? dtypeColor(run.dtype) : categoryColor(run.optimizer),
    variant: byDtype ? run.optimizer : 0,
    keys: [run.dtype, `optimizer ${run.optimizer}`],
    ending: endingOf(run),
  }));
}

export function laneSwatch(lane: Lane): LegendItem {
  const { name, color, variant, optimizer } = lane;
  return { name, color, line: true, dash: dashOf(variant), marker: optimizer };
}

export function legendOf({ optimizers }: RaceData, lanes: Lane[]): LegendItem[] {
  const dtypes = dtypesOf(lanes);
  const several = dtypes.length > 1;
  const items: LegendItem[] = optimizers.flatMap(({ name }, at) => {
    const lane = lanes.find(({ optimizer }) => optimizer === at);
    if (lane === undefined) return [];
    return { ...laneSwatch(lane), key: lane.keys[1], ...(several && { name, color: MUTED }) };
  });
  if (several) items.push(...dtypes.map((name) => ({ name, key: name, color: dtypeColor(name) })));
  return items;
}

const ENDING_SIGNS = [
  { name: "stops moving", color: MUTED, glyph: "stall" },
  { name: "NaN or overflow", color: MUTED, glyph: "nan" },
] as const;

export const endingsLegend = (lanes: Lane[]): LegendItem[] =>
  ENDING_SIGNS.filter(({ glyph }) => lanes.some(({ ending }) => ending?.kind === glyph));

/** A run that broke is shorter than the race. */
export const stepIn = (run: Run, step: number): number => Math.min(step, run.loss.length - 1);

/** The position, the loss, the gradient and the slots at a step. */
export function stateAt(run: Run, step: number): { name: string; value: string }[] {
  const at = stepIn(run, step);
  const both = ({ x, y }: Run["position"]): string => `${brief(x[at], 3)}, ${brief(y[at], 3)}`;
  const place = [run.position.x[at], run.position.y[at]].map((value) =>
    shortText(run.dtype, value),
  );
  return [
    { name: "position", value: place.join(", ") },
    { name: "loss", value: brief(run.loss[at], 3) },
    { name: "gradient", value: both(run.gradient) },
    ...run.slots.map((slot) => ({ name: slot.name, value: both(slot) })),
  ];
}
