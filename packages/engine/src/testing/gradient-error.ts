import { checkLoss, grad } from "../autodiff/grad.ts";
import { labelled } from "../core/apply.ts";
import { onCpu } from "../core/backend.ts";
import { checkKind, FLOATS } from "../core/checks.ts";
import { findTensor, toOperand } from "../core/convert.ts";
import type { Gradient } from "../core/op.ts";
import type { Operation } from "../core/operation.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { gradients } from "../graph/gradients.ts";
import { graphOf } from "../graph/graph.ts";
import { placeholder } from "../graph/placeholder.ts";
import { GraphRecorder } from "../graph/recorder.ts";
import { Session } from "../graph/session.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import { formatOf } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { roundTo, unitInLastPlace } from "../numeric/float-format.ts";
import { pastLimit } from "../numeric/limits.ts";
import { callSynchronously, type LastOptions, readLastOptions } from "../numeric/options.ts";
import { type Shape, sizeOf } from "../numeric/shape.ts";
import { constant } from "../ops/constant.ts";
import { densify } from "../ops/gather.ts";
import { oneHot } from "../ops/one-hot.ts";
import { statelessUniform } from "../ops/random.ts";
import { reshape } from "../ops/shape.ts";
import { at } from "../ops/slice.ts";

const CALLER = "computeGradientError";

export interface GradientErrorOptions {
  /** How far each input is moved either way: 1e-3, or to its neighbour in a coarser dtype. */
  delta?: number;
}

export interface GraphGradientErrorOptions extends GradientErrorOptions {
  /** Where the gradient is taken: one value for each x. By default, uniform in [0, 1). */
  xInitValue?: TensorLike;
  /** Run first, after the variables' initializers. */
  initTargets?: readonly (Operation | Tensor)[];
  /** The feeds for other placeholders. */
  extraFeedDict?: Iterable<readonly [Tensor | string, TensorLike]> | Record<string, TensorLike>;
}

const numbersOf = (x: Tensor): number[] => Array.from(x.store().readSync(), Number);

async function onHost(tensors: Tensor[]): Promise<Tensor[]> {
  await Promise.all(tensors.map((x) => x.store().read()));
  return tensors;
}

function checkDelta(delta: unknown = 1e-3): number {
  if (typeof delta === "number" && delta > 0 && delta < Infinity) return delta;
  throw new ValueError(`${CALLER}: delta must be a positive number, but it is ${describe(delta)}.`);
}

interface Probe {
  readonly input: number;
  readonly element: number;
  /** The inputs with that element raised and lowered, and the distance that rounding left. */
  readonly ends: Tensor[][];
  readonly width: number;
}

function* probesOf(inputs: readonly Tensor[], delta: number): Generator<Probe> {
  for (const [input, x] of inputs.entries()) {
    const values = numbersOf(x);
    const format = formatOf(x.dtype);
    for (const [element, value] of values.entries()) {
      const step = Math.max(delta, unitInLastPlace(format, value));
      const moved = [value + step, value - step].map((end) => roundTo(format, end));
      const ends = moved.map((end) =>
        inputs.with(input, constant(values.with(element, end), { dtype: x.dtype, shape: x.shape })),
      );
      yield { input, element, ends, width: moved[0] - moved[1] };
    }
  }
}

/** `jacobian[output][input][element]` against the slopes between the results at a probe's ends. */
function errorAt(probe: Probe, results: readonly Tensor[], jacobian: number[][][]): number {
  const [high, low] = results.map(numbersOf);
  return jacobian.reduce((worst, row, j) => {
    const slope = (high[j] - low[j]) / probe.width;
    return Math.max(worst, Math.abs(slope - row[probe.input][probe.element]));
  }, 0);
}

function checkFloats(inputs: readonly Tensor[]): void {
  for (const { dtype } of inputs) labelled(CALLER, () => checkKind(dtype, FLOATS));
}

/** The Jacobian is held in JavaScript arrays. */
const MOST_DERIVATIVES = 2 ** 26;

function checkJacobianSize(inputs: readonly Tensor[], resultShape: Shape): void {
  const count = sizeOf(resultShape) * inputs.reduce((total, { size }) => total + size, 0);
  if (count <= MOST_DERIVATIVES) return;
  const call = { label: CALLER, operands: inputs.map(({ shape }) => shape) };
  throw pastLimit(call, `a Jacobian of ${count} elements`, MOST_DERIVATIVES);
}

function errorOfFunction(
  f: (...inputs: Tensor[]) => Tensor,
  x: TensorLike,
  ...options: LastOptions<GradientErrorOptions>
): number {
  const delta = checkDelta(readLastOptions(CALLER, options, ["delta"]).delta);
  const given: TensorLike[] = Array.isArray(x) && findTensor(x) ? x : [x];
  const inputs = given.map((value) => toOperand(CALLER, value).snapshot());
  checkFloats(inputs);
  const evaluate = (xs: Tensor[]): Tensor => checkLoss(CALLER, callSynchronously(CALLER, f, ...xs));
  const { shape, size } = evaluate(inputs);
  checkJacobianSize(inputs, shape);
  const jacobian = Array.from({ length: size }, (_, j) =>
    grad((xs: Tensor[]) => at(reshape(evaluate(xs), [-1]), j))(inputs).map(numbersOf),
  );
  let worst = 0;
  for (const probe of probesOf(inputs, delta)) {
    worst = Math.max(worst, errorAt(probe, probe.ends.map(evaluate), jacobian));
  }
  return worst;
}

async function errorInGraph(
  x: Tensor | readonly Tensor[],
  xShape: Shape | readonly Shape[],
  y: Tensor,
  yShape: Shape,
  ...options: LastOptions<GraphGradientErrorOptions>
): Promise<number> {
  const allowed = ["xInitValue", "delta", "initTargets", "extraFeedDict"] as const;
  const given = readLastOptions(CALLER, options, allowed);
  const { xInitValue, initTargets = [], extraFeedDict = [] } = given;
  const delta = checkDelta(given.delta);
  const recorder = y instanceof Tensor && "recorder" in y.source ? y.source.recorder : undefined;
  if (!(recorder instanceof GraphRecorder)) {
    throw new TypeError(
      `${CALLER}: give (f, x), or (x, xShape, y, yShape) with tensors of a graph.`,
    );
  }
  const listed = <T>(value: unknown): T[] => (x instanceof Tensor ? [value] : value) as T[];
  const xs = listed<Tensor>(x);
  const shapes = listed<Shape>(xShape);
  checkFloats(xs);
  const inputs = xs.map(({ dtype }, i) => {
    const first = listed<TensorLike | undefined>(xInitValue)?.[i];
    if (first === undefined) return statelessUniform(shapes[i], [i, 0], { dtype });
    return constant(first, { dtype, shape: shapes[i] });
  });
  const graph = graphOf(recorder);
  const { dy, dxs } = graph.asDefault(() => {
    const gradYs = placeholder(y.dtype, { shape: yShape });
    const found = gradients<Gradient>(y, xs, { gradYs, unconnectedGradients: "zero" });
    return { dy: gradYs, dxs: found.map(densify) };
  });
  const session = new Session({ graph });
  await session.run(recorder.variables.map(({ initializer }) => initializer));
  const extra = isPlainObject(extraFeedDict) ? Object.entries(extraFeedDict) : [...extraFeedDict];
  await session.run(initTargets, { feedDict: extra });
  const run = async (
    fetches: Tensor[],
    values: Tensor[],
    more: Tensor[][] = [],
  ): Promise<Tensor[]> => {
    const pairs = xs.map((each, i) => [each, values[i]]);
    return onHost(await session.run(fetches, { feedDict: [...extra, ...pairs, ...more] }));
  };
  checkJacobianSize(inputs, yShape);
  const jacobian: number[][][] = [];
  for (let j = 0; j < sizeOf(yShape); j++) {
    const unit = reshape(oneHot(j, sizeOf(yShape), { dtype: y.dtype }), yShape);
    jacobian.push((await run(dxs, inputs, [[dy, unit]])).map(numbersOf));
  }
  let worst = 0;
  for (const probe of probesOf(await onHost(inputs), delta)) {
    const results = [...(await run([y], probe.ends[0])), ...(await run([y], probe.ends[1]))];
    worst = Math.max(worst, errorAt(probe, results, jacobian));
  }
  return worst;
}

/**
 * The largest gap between the Jacobian that autodiff gives and the one from central differences.
 * Give a function and its argument, or a list of tensors for several arguments. For tensors of a
 * graph, give `(x, xShape, y, yShape)` as in TensorFlow 1, and await the result.
 */
export function computeGradientError(
  f: (...inputs: Tensor[]) => Tensor,
  x: TensorLike,
  options?: GradientErrorOptions,
): number;
export function computeGradientError(
  x: Tensor | readonly Tensor[],
  xShape: Shape | readonly Shape[],
  y: Tensor,
  yShape: Shape,
  options?: GraphGradientErrorOptions,
): Promise<number>;
export function computeGradientError(...args: unknown[]): number | Promise<number> {
  return typeof args[0] === "function"
    ? onCpu(() => errorOfFunction(...(args as Parameters<typeof errorOfFunction>)))
    : errorInGraph(...(args as Parameters<typeof errorInGraph>));
}
