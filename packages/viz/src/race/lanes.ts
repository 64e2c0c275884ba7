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

export function endingOf({ position: { x, y }, gradient }: Run): Ending | undefined {
  const broken = x.findIndex((value, at) => !Number.isFinite(value) || !Number.isFinite(y[at]));
  if (broken >= 0) {
    const fate = Number.isNaN(x[broken]) || Number.isNaN(y[broken]) ? "turns NaN" : "overflows";
    return { kind: "nan", step: broken, text: `${fate} at step ${broken}` };
  }
  const last = x.length - 1;
  const step = x.findLastIndex((value, at) => value !== x[last] || y[at] !== y[last]) + 1;
  if (last - step < STALLED_STEPS) return undefined;
  const flat = gradient.x[last] === 0 && gradient.y[last] === 0;
  return {
    kind: "stall",
    step,
    text: `${flat ? "reaches zero gradient" : "stalls"} at step ${step}`,
  };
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
  for (const [glyph, name] of [
    ["stall", "stops moving"],
    ["nan", "NaN or overflow"],
  ] as const) {
    if (lanes.some(({ ending }) => ending?.kind === glyph))
      items.push({ name, color: MUTED, glyph });
  }
  return items;
}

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
