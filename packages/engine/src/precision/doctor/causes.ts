// Which of a run's faults have one cause, and so make one finding.
import type { Origin } from "../../core/origin.ts";
import type { DType } from "../../numeric/dtype.ts";
import { placeOf, siteKey } from "../place.ts";
import type { Call } from "./call.ts";
import type { Candidate } from "./candidate.ts";
import {
  type Diagnosis,
  type Fault,
  isOrdinaryRounding,
  kindOf,
  losesDigits,
  type MagnifiedRounding,
} from "./faults.ts";

/** Equal for faults that have one cause and one cure, at whatever places they show. */
function causeKeyOf(diagnosis: Diagnosis): string | undefined {
  const { fault, consequence, divergence, dependsOnScale, variables } = diagnosis;
  const { label, result, origin } = fault.call;
  if (divergence !== undefined) return "divergence";
  if (consequence?.type === "skippedSteps" && dependsOnScale) return "loss scale";
  if (fault.type === "underflow") return `underflow ${fault.reference} ${siteKey(origin)}`;
  if (fault.type === "roundedHyperparameter") return `${label} ${result.dtype} ${siteKey(origin)}`;
  if (fault.type === "faultySlot") return `update ${fault.storedIn}`;
  if (fault.type === "saturatedGradient") return `saturation ${result.dtype}`;
  if (fault.type === "flatValues" && fault.regression) return `targets ${result.dtype}`;
  if (fault.type === "gradientUnderflow") {
    return `gradients ${result.dtype} ${fault.call.isInRoundTrip === true}`;
  }
  if (fault.type === "lostUpdate" && fault.variable === undefined) {
    return `weights ${result.dtype} ${siteKey(origin)}`;
  }
  if (fault.type === "overflow" && origin.phase === "update") return `update ${result.dtype}`;
  if (variables.length === 0) return undefined;
  const isStalled = fault.type === "stalledSum" || fault.type === "driftingSum";
  return `${isStalled ? "sum" : fault.type} ${label} ${result.dtype}`;
}

function areOnOneLine(a: Origin, b: Origin): boolean {
  const [here, there] = [a, b].map(placeOf);
  return here.line !== null && here.line === there.line && here.file === there.file;
}

function areAtOneSite(a: Origin, b: Origin): boolean {
  return placeOf(a).line !== null && siteKey(a) === siteKey(b);
}

/** Whether both are steps of one running sum. */
function isSameAddition(a: Call, b: Call): boolean {
  if (a.op?.traits.addendSign === undefined || a.op !== b.op || a.result.dtype !== b.result.dtype)
    return false;
  return areAtOneSite(a.origin, b.origin);
}

function roundingDTypeOf(fault: Fault): DType {
  return fault.type === "cancellation" ? fault.roundedTo : fault.call.result.dtype;
}

/** Whether both lose digits in one dtype, so that the later only goes on with what the earlier began. */
function isSequel(later: Fault | undefined, earlier: Fault | undefined): boolean {
  if (later === undefined || earlier === undefined) return false;
  if (roundingDTypeOf(earlier) !== roundingDTypeOf(later)) return false;
  return [later, earlier].every((fault) => ["absorption", "cancellation"].includes(kindOf(fault)));
}

/** Whether two faults lay bare one loss of digits: on one line, or from one place, as a formula's variances and covariance do. */
function haveOneRounding(a: Fault, b: Fault): boolean {
  if (roundingDTypeOf(a) !== roundingDTypeOf(b)) return false;
  if (a.type === "magnifiedRounding" || b.type === "magnifiedRounding") {
    return a.type === "magnifiedRounding" && b.type === "magnifiedRounding" && spoilOneValue(a, b);
  }
  if (a.type === "cancellation" && b.type === "cancellation") {
    const sites = new Set(a.origins?.map(siteKey));
    return b.origins?.some((origin) => sites.has(siteKey(origin))) ?? false;
  }
  if (a.type !== "cancellation" && b.type !== "cancellation") return false;
  return areOnOneLine(a.call.origin, b.call.origin);
}

/** The ops in the gradient of one line's formula overflow together. */
function overflowInOneGradient(a: Fault, b: Fault): boolean {
  const isInGradient = ({ type, call }: Fault): boolean =>
    type === "overflow" && call.origin.phase === "backward";
  if (!isInGradient(a) || !isInGradient(b) || a.call.result.dtype !== b.call.result.dtype)
    return false;
  return areOnOneLine(a.call.origin, b.call.origin);
}

/** Two roundings may go into one wrong value, and take turns at being the larger from step to step. */
function spoilOneValue(a: MagnifiedRounding, b: MagnifiedRounding): boolean {
  if (a.mattered.label !== b.mattered.label) return false;
  if (!areAtOneSite(a.mattered.origin, b.mattered.origin)) return false;
  const site = siteKey(b.call.origin);
  return a.origins?.some((origin) => siteKey(origin) === site) ?? true;
}

/** Values that grow step by step lose their small differences before they overflow, at the same op. */
function isPrelude(fault: Fault, { fault: later, path }: Diagnosis): boolean {
  if (fault.type !== "magnifiedRounding" || later.type !== "overflow") return false;
  if (fault.call.result.dtype !== later.call.result.dtype) return false;
  const site = siteKey(fault.mattered.origin);
  return placeOf(later.call.origin).line !== null && path.some((each) => siteKey(each) === site);
}

function merged(first: Diagnosis, other: Diagnosis): Diagnosis {
  // An update's ops know their variable only by its name.
  const isByName = [first, other].some(({ fault }) => fault.type === "overflow");
  const variables = [...first.variables, ...other.variables];
  return {
    ...first,
    peak: Math.max(first.peak, other.peak),
    trough: Math.min(first.trough, other.trough),
    variables: isByName
      ? [...new Map(variables.map((each) => [each.name, each])).values()]
      : variables,
    path: [...first.path, ...other.path],
    others: [...first.others, other.fault],
  };
}

/** The candidates that hold, each with its fault. */
type Verdicts = ReadonlyMap<Candidate, Fault>;

function joinRelated(verdicts: Verdicts): void {
  for (const [candidate, fault] of verdicts) {
    const earlier = candidate.upstream.find((each) => isSequel(fault, verdicts.get(each)));
    if (earlier !== undefined) candidate.joinWith(earlier);
    for (const other of candidate.blamingSameOp) if (verdicts.has(other)) candidate.joinWith(other);
    const overflow = [...verdicts].find(([, other]) => overflowInOneGradient(fault, other));
    if (overflow !== undefined) candidate.joinWith(overflow[0]);
  }
  const roundings = [...verdicts].filter(
    ([, fault]) => fault.type === "cancellation" || isOrdinaryRounding(fault),
  );
  for (const [candidate, fault] of roundings) {
    const first = roundings.find(([, other]) => haveOneRounding(fault, other));
    if (first !== undefined) candidate.joinWith(first[0]);
  }
}

/** An op's rounding may prove later to be a fault of a more particular kind, also in a later step. */
function isSuperseded(fault: Fault, verdicts: Verdicts): boolean {
  if (!isOrdinaryRounding(fault)) return false;
  return [...verdicts].some(
    ([{ accomplices }, other]) =>
      !isOrdinaryRounding(other) &&
      ([fault.call, fault.mattered].some((call) => call === other.call || accomplices.has(call)) ||
        (losesDigits(other) && isSameAddition(fault.call, other.call))),
  );
}

/** One for each cause, in the candidates' order. */
export function diagnosesOf(candidates: readonly Candidate[]): Diagnosis[] {
  const verdicts: Verdicts = new Map(
    candidates.flatMap((candidate) => {
      const fault = candidate.verdict();
      return fault === undefined ? [] : [[candidate, fault]];
    }),
  );
  joinRelated(verdicts);
  const holding = [...verdicts].map(([candidate, fault]) => {
    const { consequence, divergence, dependsOnScale, peak, trough, path } = candidate;
    const variables = [...candidate.variables.values()];
    return {
      fault,
      consequence,
      divergence,
      dependsOnScale,
      peak,
      trough,
      path,
      variables,
      others: [],
      candidate,
    };
  });
  const standing = holding.filter(
    ({ fault }) =>
      !isSuperseded(fault, verdicts) && !holding.some((other) => isPrelude(fault, other)),
  );
  const byKey = new Map<string, Candidate>();
  for (const diagnosis of standing) {
    const key = causeKeyOf(diagnosis);
    if (key === undefined) continue;
    diagnosis.candidate.joinWith(byKey.get(key) ?? diagnosis.candidate);
    byKey.set(key, diagnosis.candidate);
  }
  const byCause = new Map<Candidate, Diagnosis>();
  for (const diagnosis of standing) {
    const { root } = diagnosis.candidate;
    const first = byCause.get(root);
    byCause.set(root, first === undefined ? diagnosis : merged(first, diagnosis));
  }
  return [...byCause.values()];
}
