import { errors } from "@halfstep/engine";
import type { MimeBundle } from "../outputs.ts";
import {
  type Control,
  CONTROL_MIME,
  controlKey,
  type ControlValue,
  type Progress,
  PROGRESS_MIME,
} from "../widgets.ts";
import type { CellHost } from "./host.ts";

export interface SliderOptions {
  /** 0 unless given. */
  min?: number;
  /** 1 unless given. */
  max?: number;
  /** Without it the slider is continuous. */
  step?: number;
  /** Where it starts; `min` unless given. */
  value?: number;
  scale?: "linear" | "log";
}

/** Iterating over it counts from 0 up to the total, and moves the bar. */
export interface ProgressBar extends Iterable<number> {
  /** Says how much is done, with a note such as the current loss. */
  update(value: number, note?: string): void;
}

/**
 * Each control gives its current value. When the reader moves it, its cell runs again, and then
 * the cells that depend on that one.
 */
export interface Ui {
  slider(label: string, options?: SliderOptions): number;
  select<const Option extends string | number | boolean>(
    label: string,
    options: readonly Option[],
    settings?: { value?: NoInfer<Option> },
  ): Option;
  toggle(label: string, options?: { value?: boolean }): boolean;
  progress(total: number, options?: { label?: string }): ProgressBar;
}

type Unnamed<Each> = Each extends unknown ? Omit<Each, "id"> : never;

function expect(holds: boolean, call: string, requirement: string): void {
  if (!holds) throw new errors.ValueError(`${call}: ${requirement}.`);
}

const OPTION_NAMES = {
  slider: ["min", "max", "step", "value", "scale"],
  select: ["value"],
  toggle: ["value"],
  progress: ["label"],
};
/** A browser takes seconds to open a longer menu. */
const MOST_CHOICES = 10_000;

/** The options, which are the first of `given` and must be the call's last argument. */
function optionsOf<Options extends object>(
  kind: keyof typeof OPTION_NAMES,
  [options = {} as Options, ...extra]: [options?: Options, ...unknown[]],
): Options {
  const known = OPTION_NAMES[kind];
  const listed = `Its options are ${known.join(", ")}.`;
  const isObject = Object.prototype.toString.call(options) === "[object Object]";
  if (!isObject || extra.some((each) => each !== undefined)) {
    throw new TypeError(`ui.${kind} takes its options last, in one object. ${listed}`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown === undefined) return options;
  throw new TypeError(`ui.${kind} has no option "${unknown}". ${listed}`);
}

function isChoice(value: unknown): boolean {
  return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

function createProgress(host: CellHost, total: number, label: string): ProgressBar {
  const id = host.newId();
  let state: Progress = { label, value: 0, total, note: "" };
  const bundle = (): MimeBundle => ({
    [PROGRESS_MIME]: state,
    "text/plain": `${label} ${state.value}/${total} ${state.note}`.trim(),
  });
  function update(value: number, note: unknown = state.note, extra?: unknown): void {
    const call = "A progress bar's update";
    expect(Number.isFinite(value), call, "the value must be a finite number");
    const isNote = String(note) !== "[object Object]";
    expect(isNote && extra === undefined, call, "it takes (value, note), and has no options");
    state = { ...state, value: Math.min(Math.max(value, 0), total), note: String(note) };
    host.update(id, bundle());
  }
  host.run.output.display(bundle(), id);
  return {
    update,
    *[Symbol.iterator]() {
      for (let index = 0; index < total; update(++index)) yield index;
    },
  };
}

export function createUi(host: CellHost): Ui {
  function show(control: Unnamed<Control>, accepts: (value: ControlValue) => boolean): never {
    const { kind, label } = control;
    if (typeof label !== "string") throw new TypeError(`ui.${kind} takes a label first.`);
    const { controlCounts, output, request } = host.run;
    const key = controlKey(control);
    controlCounts.set(key, (controlCounts.get(key) ?? 0) + 1);
    const id = `${key}${controlCounts.get(key)}`;
    const moved = request.controls[id];
    const value = moved !== undefined && accepts(moved) ? moved : control.value;
    output.display({
      [CONTROL_MIME]: { ...control, id, value },
      "text/plain": `${label}: ${value}`,
    });
    return value as never;
  }

  return {
    slider(label, ...rest) {
      const { min = 0, max = 1, step, value = min, scale = "linear" } = optionsOf("slider", rest);
      const call = `ui.slider("${label}")`;
      const inRange = (each: unknown): boolean =>
        typeof each === "number" && each >= min && each <= max;
      const ordered = Number.isFinite(min) && Number.isFinite(max) && min < max;
      expect(ordered, call, `min must be below max, not ${min} and ${max}`);
      expect(inRange(value), call, `the value ${value} is not between ${min} and ${max}`);
      const isStep = step === undefined || (Number.isFinite(step) && step > 0);
      expect(isStep, call, `the step must be a positive number, not ${step}`);
      expect(["linear", "log"].includes(scale), call, `the scale must be "linear" or "log"`);
      expect(scale === "linear" || min > 0, call, "a log scale needs a positive min");
      return show({ kind: "slider", label, value, min, max, step: step ?? null, scale }, inRange);
    },
    select(label, choices, ...rest) {
      const call = `ui.select("${label}")`;
      const isTooLong = Array.isArray(choices) && choices.length > MOST_CHOICES;
      expect(!isTooLong, call, `it takes at most ${MOST_CHOICES} options. For more, use a slider`);
      const valid = Array.isArray(choices) && choices.length > 0 && choices.every(isChoice);
      expect(valid, call, "the options must be a list of strings, numbers or booleans");
      const options: ControlValue[] = [...choices];
      const { value = options[0] } = optionsOf("select", rest);
      expect(options.includes(value), call, `${value} is not one of the options`);
      return show({ kind: "select", label, value, options }, (each) => options.includes(each));
    },
    toggle(label, ...rest) {
      const { value = false } = optionsOf("toggle", rest);
      const isBoolean = (each: unknown): boolean => typeof each === "boolean";
      expect(isBoolean(value), `ui.toggle("${label}")`, "the value must be true or false");
      return show({ kind: "toggle", label, value }, isBoolean);
    },
    progress(total, ...rest) {
      const { label = "" } = optionsOf("progress", rest);
      expect(Number.isFinite(total) && total >= 0, "ui.progress", "it takes the total first");
      return createProgress(host, total, String(label));
    },
  };
}
