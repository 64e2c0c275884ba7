import { type ObservedOp, type Observation, type Observer } from "../core/observer.ts";
import type { Origin } from "../core/origin.ts";
import { prefixOf } from "../core/scope.ts";
import type { Tensor } from "../core/tensor.ts";
import { formatOf, isFloat, widerFloat } from "../numeric/dtype.ts";
import { formatName } from "../quant/format.ts";
import { quantizationOf } from "../quant/quantize.ts";
import { noError, splitError, worstOf } from "./error-size.ts";
import { canBeChained } from "./float64-programs.ts";
import { placeOf, siteKey } from "./place.ts";
import { Corner } from "./sample.ts";
import { borrowExactResult, type Floats, floatsOf, Shadow } from "./shadow.ts";
import { StepErrors } from "./step-errors.ts";
import type { Comparison, ElementSample, OpError } from "./types.ts";
import { type Recorder, UpdateChain } from "./update-chain.ts";

/** Beyond this many entries, shapes and names no longer tell ops apart. */
const MOST_DETAILED_OPS = 2048;

function sampleOf(tensor: Tensor, { rows, columns, elements }: Corner): ElementSample {
  const values = new Corner(tensor.shape).add(floatsOf(tensor)).elements;
  return { rows, columns, values, reference: elements };
}

const NO_ERROR = noError();
const NO_SAMPLE: ElementSample = { rows: 0, columns: 0, values: [], reference: [] };

function mayRound({ op, inputs: [x], output }: ObservedOp): boolean {
  if (op.traits.kind !== "convert" || !isFloat(x.dtype))
    return !op.exact || !!op.traits.roundsEachTerm;
  const widens = output.dtype === "float32" && widerFloat(x.dtype, "float32") === "float32";
  return !widens;
}

function measure(record: Recorder, output: Tensor, exact: Floats, shadow: Floats): void {
  const errors = splitError(floatsOf(output), exact, shadow, formatOf(output.dtype));
  record(errors, () => new Corner(output.shape).add(shadow));
}

/** Measures each op of a run against the shadow run. */
export class OpErrors implements Observer {
  readonly readsElements: boolean = true;
  readonly #steps = new StepErrors();
  readonly #shadow = new Shadow({ outlivesWrites: true });
  readonly #chain = new UpdateChain(this.#shadow);
  readonly #entries = new Map<string, OpError>();
  readonly #siteNumbers = new Map<string, number>();
  /** All the ops of a variable's update have one origin. */
  #latest: { readonly origin: Origin; readonly number: number } | undefined;

  /** Ends the run. */
  conclude(): Pick<Comparison, "ops" | "steps"> {
    this.#chain.end();
    return { ops: [...this.#entries.values()], steps: this.#steps.conclude() };
  }

  observe(observation: Observation): void {
    if (observation.kind === "op") this.#measureOp(observation);
    else if (observation.kind === "literal") {
      const { tensor, exact, origin } = observation;
      measure(
        this.#recorderFor({ op: "constant", format: null }, origin, tensor),
        tensor,
        exact,
        exact,
      );
    } else {
      this.#chain.keep(observation.tensor);
      if (observation.annotation.type === "weight") this.#chain.end();
    }
    this.#steps.observe(observation);
  }

  #measureOp(observed: ObservedOp): void {
    const { op, output, origin } = observed;
    if (!isFloat(output.dtype)) return;
    if (canBeChained(observed)) {
      const record = this.#recorderFor({ op: op.label, format: null }, origin, output);
      return this.#chain.add(observed, record);
    }
    this.#chain.makeWayFor(observed);
    const shadow = floatsOf(this.#shadow.follow(observed));
    if (op.traits.passesOn !== undefined) return;
    const format = quantizationOf(observed)?.format;
    const what = { op: op.label, format: format ? formatName(format) : null };
    const record = this.#recorderFor(what, origin, output);
    const rounds = format !== undefined || mayRound(observed);
    const hasDrift = observed.inputs.some((input) => this.#shadow.of(input) !== input);
    const exact = !rounds ? floatsOf(output) : hasDrift ? borrowExactResult(observed) : shadow;
    measure(record, output, exact, shadow);
  }

  /** Stands for the site's key, whose path would be slow to hash for every op. */
  #numberOf(origin: Origin): number {
    if (origin !== this.#latest?.origin) {
      const key = siteKey(origin);
      if (!this.#siteNumbers.has(key)) this.#siteNumbers.set(key, this.#siteNumbers.size);
      this.#latest = { origin, number: this.#siteNumbers.get(key)! };
    }
    return this.#latest.number;
  }

  /** The op's entry takes its place in the list now, though its errors may come later. */
  #recorderFor(what: Pick<OpError, "op" | "format">, origin: Origin, output: Tensor): Recorder {
    const name = output.name.slice(0, -":0".length);
    const scope = origin.variable ? prefixOf(origin.variable).slice(0, -1) : (origin.scope ?? "");
    const site = `${this.#numberOf(origin)} ${scope} ${what.op} ${what.format} ${output.dtype}`;
    const detailed = `${site} ${output.shape.join()} ${name} ${origin.variable}`;
    const hasRoom = this.#entries.size < MOST_DETAILED_OPS;
    const key = hasRoom || this.#entries.has(detailed) ? detailed : site;
    const { file, line, column } = placeOf(origin);
    const entry = this.#entries.get(key) ?? {
      op: what.op,
      format: what.format,
      name,
      scope,
      phase: origin.phase,
      gradientOf: origin.gradientOf?.label ?? null,
      variable: origin.variable ?? null,
      file,
      line,
      column,
      dtype: output.dtype,
      shape: [...output.shape],
      calls: 0,
      own: NO_ERROR,
      inherited: NO_ERROR,
      total: NO_ERROR,
      sample: NO_SAMPLE,
    };
    this.#entries.set(key, entry);
    return ({ own, inherited, total }, reference) => {
      if (entry.calls++ === 0 || total.normRelError > entry.total.normRelError) {
        entry.sample = sampleOf(output, reference());
      }
      entry.own = worstOf(entry.own, own);
      entry.inherited = worstOf(entry.inherited, inherited);
      entry.total = worstOf(entry.total, total);
      this.#steps.add(site, origin, total.normRelError);
    };
  }
}
