// Finds where infinities, NaNs and false zeros are born, and follows them to see if they do harm.
import { powerOfTwo, unitInLastPlace } from "../../numeric/float-format.ts";
import { findHits, type Hits, holdsAny, spreadTo } from "./call.ts";
import { cancellation } from "./cancellation.ts";
import type { Case, Casebook, Suspicion } from "./casebook.ts";
import type { Examination, History } from "./history.ts";
import { isConversion, outOfDomain, overflow, roundedToOne, underflow } from "./range-faults.ts";

/** A whole result of 0 from these is a loss. From a sigmoid or a loss it is the expected limit. */
const SCALING =
  /^(Const|Cast|Mul|RealDiv|Reciprocal|Square.*|Pow|Exp|Prod|Mean|MatMul|Conv2D|Einsum)$/;
/** Their infinities come from a zero, and not from a result that is too large. */
const WITH_POLES = /Div|Reciprocal|Log$|Log1p|Rsqrt|Pow/;

function hitsWhere({ call }: Examination, test: (value: number, i: number) => boolean): Hits {
  const { elements } = call.result;
  return findHits(elements.length, (i) => test(elements[i], i));
}

function underflowAt(examination: Examination): Suspicion {
  const { call, shadow, format } = examination;
  const tiny = unitInLastPlace(format, 0);
  const hits = hitsWhere(
    examination,
    (value, i) => value === 0 && shadow[i] !== 0 && Math.abs(shadow[i]) <= tiny,
  );
  return underflow(call, hits, shadow[hits.index]);
}

/** Notes what made elements 0, 1 or of the wrong sign, where the shadow's are not. */
export function followLeads(examination: Examination): void {
  const { call, shadow, survey, inputs, history } = examination;
  const leads = inputs.flatMap(({ lead }) => lead ?? []);
  // A guard that was meant to keep a value from 0 is where the cure lies.
  const inherited = leads.find((lead) => lead.call.type === "Const") ?? leads[0];
  const isOne = (value: number, i: number): boolean => value === 1 && shadow[i] < 1;
  if (survey.zeroed + survey.flipped === 0) {
    const toOne = leads.find(({ kind }) => kind === "hyperparameter");
    if (toOne !== undefined && hitsWhere(examination, isOne).count > 0) history.lead = toOne;
    if (call.type === "Const" && shadow.length === 1 && isOne(call.result.elements[0], 0)) {
      history.lead = roundedToOne(call, shadow[0]);
    }
  } else if (inherited !== undefined) history.lead = inherited;
  else if (survey.vanished > 0) history.lead = underflowAt(examination);
  else if (call.type === "Sub" || call.type === "AddV2") {
    const hits = hitsWhere(examination, (value, i) => Math.sign(value) !== Math.sign(shadow[i]));
    history.lead = cancellation(call, hits, shadow[hits.index]);
  }
}

/** The first cause of the result's infinities and NaNs, unless they were put there on purpose. */
function causeOfNonFinite(examination: Examination): Suspicion | undefined {
  const { call, shadow, inputs } = examination;
  const exact = examination.exact();
  const tooLarge = hitsWhere(
    examination,
    (x, i) => !Number.isFinite(x) && Number.isFinite(exact[i]),
  );
  if (tooLarge.count > 0) return overflow(call, tooLarge, exact[tooLarge.index]);
  if (call.type === "Const") return undefined;

  const lead = inputs.find((input) => input.lead)?.lead;
  const unearned = hitsWhere(
    examination,
    (x, i) => !Number.isFinite(x) && Number.isFinite(shadow[i]),
  );
  if (lead !== undefined && unearned.count > 0) return lead;
  const nans = hitsWhere(examination, Number.isNaN);
  if (nans.count > 0) return outOfDomain(call, nans);
  const isEmpty = call.operands.some(({ elements }) => elements.length === 0);
  if (isEmpty || holdsAny(call, (x) => !Number.isFinite(x))) return undefined;
  const hits = hitsWhere(examination, (x) => !Number.isFinite(x));
  const atHit = call.operands.map((each) => spreadTo(each, call.result.shape)?.[hits.index]);
  const isPole = WITH_POLES.test(call.type) && (atHit.includes(0) || call.type === "Log1p");
  return isPole ? outOfDomain(call, hits) : overflow(call, hits, exact[hits.index]);
}

/** Whether a finite result is about what it would have been without the fault. */
function isHealed(examination: Examination, { suspicion }: Case): boolean {
  const { shadow, survey, format } = examination;
  const floor = suspicion.kind === "underflow" ? Infinity : powerOfTwo(format.minExponent);
  const leeway = Math.max(survey.peak / 4, powerOfTwo(format.minExponent));
  const isOff = (value: number, i: number): boolean =>
    Math.abs(value - shadow[i]) > leeway || (value === 0 && Math.abs(shadow[i]) > floor);
  return hitsWhere(examination, isOff).count === 0;
}

export function tieUp(history: History): void {
  if (history.isLooseEnd) history.fault!.looseEnds--;
  history.isLooseEnd = false;
}

function carry(history: History, fault: Case): void {
  fault.looseEnds++;
  Object.assign(history, { fault, isLooseEnd: true });
}

const isMostlyZeroed = ({ survey }: Examination): boolean =>
  survey.mass > 0 && survey.zeroedMass >= survey.mass / 2;

/** Values that were given mean something one by one, however small. */
const isMostlyDropped = ({ survey, history }: Examination): boolean =>
  history.isData && survey.vanished >= survey.nonZero / 2;

/** Passes the operands' faults on to the result, or closes them if it is none the worse. */
function followFaults(examination: Examination, isPart: boolean): void {
  const { survey, inputs, history } = examination;
  for (const input of inputs) {
    const { fault } = input;
    if (fault === undefined) continue;
    const isStillZero = fault.suspicion.kind === "underflow" && isMostlyZeroed(examination);
    if (survey.nonFinite > 0 || isStillZero) {
      if (history.fault === undefined) carry(history, fault);
      else if (history.fault !== fault && survey.nonFinite > 0) fault.isConfirmed = true;
    } else if (!isHealed(examination, fault)) history.isRuined = fault.isConfirmed = true;
    else if (isPart) continue;
    tieUp(input);
  }
}

/** A format with no infinity stops at its largest value, as if nothing had happened. */
function checkSaturation(examination: Examination, cases: Casebook): void {
  const { call, format, survey, history } = examination;
  if (format.overflow !== "saturate" || survey.peak <= format.max) return;
  const exact = examination.exact();
  const limit = format.max + unitInLastPlace(format, format.max);
  const hits = findHits(exact.length, (i) => Math.abs(exact[i]) > limit);
  if (hits.count === 0) return;
  cases.confirm(overflow(call, hits, exact[hits.index]));
  history.isRuined = true;
}

export interface Circumstances {
  /** The op picks out a part of its operand, so a fault may live on in the rest. */
  readonly isPart: boolean;
  /** The op was asked to clamp. */
  readonly saturates: boolean;
  /** A gradient may be taken of it, and then small values are judged by the gradient. */
  readonly isDifferentiated: boolean;
}

export function checkRange(
  examination: Examination,
  cases: Casebook,
  { isPart, saturates, isDifferentiated }: Circumstances,
): void {
  const { call, survey, history } = examination;
  followFaults(examination, isPart);
  if (history.isRuined || history.fault !== undefined) return;
  if (survey.nonFinite > 0) {
    const cause = causeOfNonFinite(examination);
    if (cause === undefined) return;
    const opened = cases.open(cause);
    if (cause.call !== call) {
      opened.sequel ??= `That makes ${call.op} give infinity or NaN.`;
    } else if (call.type === "Cast" && cause.kind === "overflow") opened.isConfirmed = true;
    opened.isScalable ||=
      history.isScaled && cause.call === call && examination.exact().every(Number.isFinite);
    carry(history, opened);
  } else if (survey.vanished > 0 && (isMostlyZeroed(examination) || isMostlyDropped(examination))) {
    const isIdle = call.origin.phase === "forward" && !isDifferentiated && !history.isTrained;
    const isOwn = history.lead?.call === call;
    if (isIdle && isOwn && SCALING.test(call.type)) carry(history, cases.open(history.lead!));
  } else if (!saturates) checkSaturation(examination, cases);
}

/** A number that became infinite is a mistake, whatever comes of it, unless it is only a limit. */
export function checkLiteralUse(type: string, { fault }: History): void {
  if (fault === undefined || !isConversion(fault.suspicion.call)) return;
  const isLimit = /^(Minimum|Maximum|ClipByValue|Less|Greater)/.test(type);
  if (fault.suspicion.kind === "overflow" && !isLimit) fault.isConfirmed = true;
}
