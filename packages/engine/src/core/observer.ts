// The tap on every op that runs. Unlike a listener it stays on across awaits, and while it is on
// `jit` and sessions run op by op, which gives the same bits.
import { Store } from "../ir/store.ts";
import { dtypeInfo } from "../numeric/dtype.ts";
import { context } from "./context.ts";
import { defaultDType, type Literal, toElements } from "./elements.ts";
import type { Application } from "./op.ts";
import { type Origin, type Phase, presentOrigin, withOrigin } from "./origin.ts";
import { Cell } from "./source.ts";
import { Tensor } from "./tensor.ts";

/** An op that has run. A variable among its inputs is replaced by the value that it had before. */
export interface Observed extends Application {
  readonly origin: Origin;
  /** The variable that it read or wrote. */
  readonly cell: Cell | undefined;
}

/** Plain numbers that were rounded on their way into a tensor. */
export interface RoundedLiteral {
  readonly exact: Float64Array;
  readonly origin: Origin;
}

/** Something that a higher layer knows about a tensor, such as that it is a gradient. */
export interface Note {
  readonly type: string;
}

interface Annotation {
  readonly note: Note;
  readonly related: readonly Tensor[];
}

export interface Observer {
  op(observed: Observed): void;
  literal(tensor: Tensor): void;
  note(tensor: Tensor, note: Note, related: readonly Tensor[]): void;
}

/** A graph keeps the unrounded values of its constants up to this size. */
const LARGEST_GRAPH_LITERAL = 1 << 16;

let observers: readonly Observer[] = [];
const literals = new WeakMap<Store, RoundedLiteral>();
const graphNotes = new WeakMap<Tensor, Annotation[]>();

export function isObserving(): boolean {
  return observers.length > 0;
}

/** Whether origins and notes are wanted. A graph keeps them, as it may be observed when it runs. */
export function isAnnotating(): boolean {
  return observers.length > 0 || context().recorder?.kind === "graph";
}

/** Counts the callback's ops as part of a phase, and as called from here. */
export function inPhase<T>(phase: Phase, callback: () => T): T {
  return isAnnotating() ? withOrigin({ phase, site: presentOrigin().site }, callback) : callback();
}

/** Turns an observer on, and returns what turns it off. */
export function addObserver(observer: Observer): () => void {
  observers = [...observers, observer];
  return () => {
    observers = observers.filter((other) => other !== observer);
  };
}

function valueBefore(input: Tensor): Tensor {
  const { source } = input;
  if (!(source instanceof Cell) || !source.isInitialized) return input;
  return new Tensor(input.dtype, input.shape, source.borrow(), source.name);
}

/** Runs an op, and tells the observers. */
export function observe(use: Omit<Observed, "output" | "cell">, run: () => Tensor): Tensor {
  const inputs = use.inputs.map(valueBefore);
  const output = run();
  const source = use.op.variable && use.inputs[0].source;
  const cell = source instanceof Cell ? source : undefined;
  const observed = { ...use, inputs, output, cell };
  for (const observer of observers) observer.op(observed);
  return output;
}

/** Returns the tensor that was made from the literal, having kept what its rounding lost. */
export function observeLiteral(tensor: Tensor, literal: Literal): Tensor {
  if (!isAnnotating()) return tensor;
  const { format } = dtypeInfo(tensor.dtype);
  const { size, source } = tensor;
  if (format === undefined || format.bits === 64) return tensor;
  if (!isObserving() && size > LARGEST_GRAPH_LITERAL) return tensor;
  if (!Array.isArray(literal.runs[0]) && defaultDType(literal) === tensor.dtype) return tensor;

  const count = literal.runs.length * (literal.runs[0]?.length ?? 0);
  if (count === 0 || count > size) return tensor;
  const exact = toElements(literal, "float64", size) as Float64Array;
  exact.fill(exact[count - 1], count);
  const rounded = tensor.store().readSync();
  if (exact.every((value, i) => Object.is(value, rounded[i]))) return tensor;
  literals.set(source as Store, { exact, origin: presentOrigin() });
  if (context().recorder?.kind !== "graph") for (const each of observers) each.literal(tensor);
  return tensor;
}

export function roundedLiteralOf({ source }: Tensor): RoundedLiteral | undefined {
  return source instanceof Store ? literals.get(source) : undefined;
}

/**
 * Tells the observers about a tensor: now, or in a graph each time that it is computed. The related
 * tensors must be computed before it.
 */
export function annotate<N extends Note>(
  tensor: Tensor,
  note: N,
  related: readonly Tensor[] = [],
): void {
  if ("operation" in tensor.source || context().recorder?.kind === "graph") {
    graphNotes.set(tensor, [...(graphNotes.get(tensor) ?? []), { note, related }]);
  } else if (tensor.source instanceof Store) {
    for (const each of observers) each.note(tensor, note, related);
  }
}

/** Passes on the notes that a graph's tensor, or constant, has: now that it has a value. */
export function replayNotes(
  tensor: Tensor,
  value: Tensor,
  values: ReadonlyMap<Tensor, Tensor>,
): void {
  for (const { note, related } of graphNotes.get(tensor) ?? []) {
    const known = related.map((each) => values.get(each) ?? each);
    if (known.every(({ source }) => source instanceof Store)) annotate(value, note, known);
  }
}
