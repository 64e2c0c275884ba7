import * as v from "valibot";
import { count, finite, interval } from "../data/numbers.ts";
import { answerOf, hiddenKeys, type Answer } from "../data/state.ts";
import { fieldSchema, point, runsSchema } from "./data.ts";
import type { Field, RaceData, Run, Setup, Viewport } from "./data.ts";

export interface RaceState {
  hidden?: string[];
  step?: number;
  viewport?: Viewport;
  /** The start and the rates, once the reader has moved either. */
  setup?: Setup;
  rerun?: Answer<{ race: Setup }, Run[]>;
  /** The user's own surface, sampled again over the viewport. */
  resampled?: Answer<{ field: Viewport }, Field>;
  isTableOpen?: boolean;
}

export function raceStateSchema({ optimizers }: RaceData): v.GenericSchema<unknown, RaceState> {
  const viewport = v.object({ xDomain: interval, yDomain: interval });
  const rates = v.pipe(v.array(v.nullable(finite)), v.length(optimizers.length));
  const setup = v.object({ start: point, rates });
  const runs = v.pipe(
    runsSchema,
    v.everyItem(({ optimizer }) => optimizer < optimizers.length),
  );
  return v.object({
    hidden: hiddenKeys,
    step: v.optional(count),
    viewport: v.optional(viewport),
    setup: v.optional(setup),
    rerun: answerOf(v.object({ race: setup }), runs),
    resampled: answerOf(v.object({ field: viewport }), fieldSchema),
    isTableOpen: v.optional(v.boolean()),
  });
}
