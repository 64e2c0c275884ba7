import { errors, Tensor } from "@halfstep/engine";
import { dtypeInfo } from "@halfstep/engine/formats";
import { range } from "d3-array";
import { describe, isRecord, readOptions, strictly, toNumber } from "../cells/arguments.ts";
import type { Outputs } from "../cells/output.ts";
import { title } from "../data/kind.ts";
import { storeNumbers } from "../data/numbers.ts";
import { MAX_RUNS, MAX_VARIABLES, type StoredRecording } from "./data.ts";
import { recordingKind } from "./kind.ts";
import { addToSketch, project, SKETCH_SIZE } from "./projection.ts";

export interface Recorder {
  /** Notes where a run's variables are at a step. Every run must have the same names and shapes. */
  add(run: string, step: number, variables: Record<string, Tensor> | readonly Tensor[]): void;
}

const ELEMENTS = 4;
const MOST_SAMPLES = 256;

interface Sample {
  step: number;
  sketch: Float64Array;
  /** For each variable, in the order of `measuresOf`. */
  measures: number[][];
}

interface Log {
  origins: ArrayLike<number>[];
  samples: Sample[];
  /** Only one call in `stride` is kept, besides the latest. */
  stride: number;
  calls: number;
}

/** Spread out, and clear of the ends, which in an image model are dead corner pixels. */
function watched(size: number): number[] {
  if (size <= ELEMENTS) return range(size);
  return range(ELEMENTS).map((at) => Math.floor(((at + 0.618) / ELEMENTS) * size));
}

function measuresOf(size: number): string[] {
  const elements = watched(size).map((_, at) => `sample element ${at + 1}`);
  return ["distance from the start", "norm", ...elements];
}

function measure(values: ArrayLike<number>, origin: ArrayLike<number>): number[] {
  let moved = 0;
  let squares = 0;
  for (let at = 0; at < values.length; at++) {
    moved += (values[at] - origin[at]) ** 2;
    squares += values[at] ** 2;
  }
  return [Math.sqrt(moved), Math.sqrt(squares), ...watched(values.length).map((at) => values[at])];
}

function named(variables: unknown): [string, Tensor][] {
  const entries = isRecord(variables) || Array.isArray(variables) ? Object.entries(variables) : [];
  const isFloatTensor = (item: unknown): boolean =>
    item instanceof Tensor && dtypeInfo(item.dtype).kind === "float";
  if (
    entries.length === 0 ||
    entries.length > MAX_VARIABLES ||
    !entries.every(([, item]) => isFloatTensor(item))
  ) {
    throw new TypeError(
      `viz.trajectories.record: add takes 1 to ${MAX_VARIABLES} float variables, as in ` +
        `add("Adam", step, { weights, bias }), but got ${describe(variables)}.`,
    );
  }
  // A variable's own name differs from run to run, as it is made unique.
  const prefix = Array.isArray(variables) ? "variable " : "";
  return entries.map(([name, tensor]) => [prefix + name, tensor as Tensor]);
}

export function record(outputs: Outputs, options?: unknown): Recorder {
  const settings = readOptions("viz.trajectories.record", { title }, options);
  const logs = new Map<string, Log>();
  let layout: { signature: string; variables: [name: string, size: number][] } | undefined;

  const changed = outputs.live(recordingKind, (draft): StoredRecording => {
    const sketches = [...logs.values()].flatMap((log) => log.samples.map(({ sketch }) => sketch));
    const projection = project(sketches, draft ? 4 : 40);
    const runs = Array.from(logs, ([name, { samples }]) => {
      const places = samples.map(({ sketch }) => projection.place(sketch));
      const tracks = (layout?.variables ?? []).flatMap(([variable, size], index) =>
        measuresOf(size).map((measure, at) => ({
          variable,
          measure,
          values: storeNumbers(samples.map(({ measures }) => measures[index][at])),
        })),
      );
      const [x, y] = [0, 1].map((side) => storeNumbers(places.map((place) => place[side])));
      return { name, steps: storeNumbers(samples.map(({ step }) => step)), x, y, tracks };
    });
    return { ...settings, explained: projection.explained, runs };
  });

  function add(run: unknown, givenStep: unknown, variables: unknown): void {
    if (typeof run !== "string" || (!logs.has(run) && logs.size === MAX_RUNS)) {
      throw new TypeError(
        `viz.trajectories.record: name at most ${MAX_RUNS} runs, each by a string.`,
      );
    }
    const step = toNumber(givenStep, "viz.trajectories.record: the step");
    const entries = named(variables);
    const signature = entries
      .map(([name, { shape }]) => `${name} [${shape.join(", ")}]`)
      .join(", ");
    if (layout && layout.signature !== signature) {
      throw new errors.ValueError(
        `viz.trajectories.record: "${run}" has ${signature}, but the first run had ` +
          `${layout.signature}. Use another recorder for another model.`,
      );
    }
    const arrays = entries.map(([, tensor]) => tensor.store().readSync() as Float32Array);
    layout ??= { signature, variables: entries.map(([name, { size }]) => [name, size]) };
    const log = logs.get(run) ?? {
      origins: arrays.map((a) => a.slice()),
      samples: [],
      stride: 1,
      calls: 0,
    };
    logs.set(run, log);

    const sketch = new Float64Array(SKETCH_SIZE);
    let first = 0;
    for (const values of arrays) {
      addToSketch(sketch, values, first);
      first += values.length;
    }
    if (log.calls > 0 && (log.calls - 1) % log.stride !== 0) log.samples.pop();
    if (log.samples.length === MOST_SAMPLES) {
      log.samples = log.samples.filter((_, at) => at % 2 === 0);
      log.stride *= 2;
    }
    log.samples.push({
      step,
      sketch,
      measures: arrays.map((a, at) => measure(a, log.origins[at])),
    });
    log.calls++;
    changed();
  }
  return outputs.adopt({
    add: strictly("recorder.add", ["run", "step", "variables"], outputs.patient(add)),
  });
}
