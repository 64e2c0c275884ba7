// The precision view as it stands, for the screen and for every export.
import * as v from "valibot";
import { count } from "../data/numbers.ts";
import { answerOf, type Answer } from "../data/state.ts";
import { brief } from "../figure/format.ts";
import { elementsSchema, opName, PHASES, worstOps } from "./data.ts";
import type { Elements, Op, Phase, PrecisionData } from "./data.ts";
import { errorText, FEW_OPS, phasesOf, shownOps } from "./figure.ts";

type ElementsRequest = { op: number; run: number };

export interface PrecisionState {
  showsAllOps?: boolean;
  /** Positions in the data's `ops` and `runs`. */
  op?: number;
  run?: number;
  phase?: Phase;
  fetched?: Answer<ElementsRequest, Elements>;
}

export const precisionStateSchema = v.object({
  showsAllOps: v.optional(v.boolean()),
  op: v.optional(count),
  run: v.optional(count),
  phase: v.optional(v.picklist(PHASES)),
  fetched: answerOf(v.object({ op: count, run: count }), elementsSchema),
});

/** The chosen op in the chosen run. */
export interface Detail {
  op: Op;
  name: string;
  run: number;
  /** The runs that have the op. */
  runs: number[];
  summary: string;
  elements?: Elements;
  /** What to ask the kernel, if only it has the elements. */
  request?: ElementsRequest;
}

/** The room that the box around the chosen op takes from its map. */
export const DETAIL_PADDING = 28;

export interface PrecisionScene {
  shown: number[];
  chosen?: number;
  detail?: Detail;
  phases: Phase[];
  phase?: Phase;
}

function detailOf(data: PrecisionData, index: number, state: PrecisionState): Detail | undefined {
  const op = data.ops[index];
  const runs = data.runs.flatMap((_, at) => (op.errors[at] ? [at] : []));
  const [worst] = worstOps(
    op.errors.map((errors) => ({ errors: [errors] })),
    1,
  );
  const run = [state.run, worst].find((at) => at !== undefined && runs.includes(at)) ?? runs[0];
  const errors = op.errors[run];
  if (!errors) return undefined;
  const { fetched } = state;
  const isFetched = fetched?.request.op === index && fetched.request.run === run;
  const elements = errors.elements ?? (isFetched ? fetched.reply : undefined);
  const ulps = Number.isFinite(errors.ulps) ? ` (at worst ${brief(errors.ulps, 2)} ulps)` : "";
  return {
    op,
    name: `${opName(op)} [${op.shape.join(", ")}]`,
    run,
    runs,
    summary:
      `Relative error: born here ${errorText(errors.own)}${ulps}, ` +
      `inherited ${errorText(errors.inherited)}, in all ${errorText(errors.total)}.`,
    elements: elements?.values.length ? elements : undefined,
    request: errors.elements || !data.source ? undefined : { op: index, run },
  };
}

export function precisionScene(data: PrecisionData, state: PrecisionState): PrecisionScene {
  const phases = phasesOf(data);
  const shown = shownOps(data, state.showsAllOps ? Infinity : FEW_OPS);
  const chosen = shown.find((at) => at === state.op) ?? worstOps(data.ops, 1).at(0);
  return {
    shown,
    chosen,
    detail: chosen === undefined ? undefined : detailOf(data, chosen, state),
    phases,
    phase: phases.find((each) => each === state.phase) ?? phases.at(-1),
  };
}
