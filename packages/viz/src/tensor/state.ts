import * as v from "valibot";
import { memoizeLast } from "../data/memo.ts";
import { finite } from "../data/numbers.ts";
import { answerOf, type Answer } from "../data/state.ts";
import { sampleSchema, type Sample, type TensorData } from "./data.ts";
import type { Region } from "./region.ts";
import { firstScene, localSample, modesOf, type Scene } from "./scene.ts";

export interface TensorState {
  region?: Region;
  logColors?: boolean;
  /** A part of a tensor that only the kernel has. */
  fetched?: Answer<Region, Sample>;
}

export function tensorStateSchema(data: TensorData): v.GenericSchema<unknown, TensorState> {
  const rank = data.shape.length;
  const axis = v.pipe(v.number(), v.integer(), v.minValue(-1), v.ltValue(rank));
  const region = v.object({
    mode: v.picklist(modesOf(data)),
    axes: v.strictTuple([axis, axis]),
    start: v.pipe(v.array(finite), v.length(rank)),
    zoom: v.pipe(finite, v.minValue(1)),
  });
  return v.object({
    region: v.optional(region),
    logColors: v.optional(v.boolean()),
    fetched: answerOf(region, sampleSchema),
  });
}

const firstSceneOf = memoizeLast(firstScene);

export const wantedRegion = (data: TensorData, { region }: TensorState): Region =>
  region ?? firstSceneOf(data).region;

/** The wanted region, if the stored data holds it. */
export function localScene(data: TensorData, state: TensorState): Scene | undefined {
  const first = firstSceneOf(data);
  if (state.region === undefined) return first;
  const { region } = state;
  const shown = region.mode === "histogram" ? first.shown : localSample(data, region);
  return shown && { ...first, region, shown };
}

/** Until the kernel has sent the wanted region, the last one stays on show. */
export function shownScene(data: TensorData, state: TensorState): Scene {
  const first = firstSceneOf(data);
  const { fetched } = state;
  const last = fetched ? { ...first, region: fetched.request, shown: fetched.reply } : first;
  return localScene(data, state) ?? last;
}
