import { backpropagate } from "../autodiff/backward.ts";
import { checkLoss } from "../autodiff/grad.ts";
import { recordTape, type Tape } from "../autodiff/tape.ts";
import { recorderOf } from "../core/apply.ts";
import { withContext } from "../core/context.ts";
import { annotate, inPhase } from "../core/observer.ts";
import type { Gradient } from "../core/op.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { leavesOf } from "../core/tree.ts";
import {
  type AggregationMethod,
  applicationsBehind,
  checkAggregationMethod,
  seedFor,
} from "../graph/gradients.ts";
import { GraphRecorder } from "../graph/recorder.ts";
import { describe } from "../numeric/describe.ts";
import { isFloat, widerFloat } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { cast } from "../ops/cast.ts";
import { behindView } from "../state/bfloat16-scope.ts";
import { nameScope } from "../state/name-scope.ts";
import { Variable } from "../state/variable.ts";
import type { LossScaleAnnotation } from "./annotations.ts";
import { checkTrainable } from "./pairs.ts";

/** A function that computes the loss, or in a graph the loss itself. One that is no scalar is summed. */
export type Loss = Tensor | (() => Tensor);

export interface GradientOptions {
  /** The variables to train, in a list or a record. By default, the trainable ones. */
  varList?: readonly Variable[] | Readonly<Record<string, Variable>>;
  /** The gradient of the loss itself. Ones by default. */
  gradLoss?: TensorLike;
  aggregationMethod?: AggregationMethod;
}

export const GRADIENT_OPTIONS = ["varList", "gradLoss", "aggregationMethod"] as const;

const isTrainable = (x: Tensor): x is Variable =>
  x instanceof Variable && x.trainable && isFloat(x.dtype);

function forwardPass(caller: string, loss: Loss, isSource: (x: Tensor) => boolean): Tape<Tensor> {
  if (typeof loss === "function") {
    const tape = recordTape(caller, isSource, () => {
      const returned: unknown = loss();
      return returned instanceof Tensor ? returned.snapshot() : returned;
    });
    const result = checkLoss(caller, tape.result);
    if (recorderOf(result)?.kind !== "graph") return { ...tape, result };
    return forwardPass(caller, result, isSource);
  }
  if (loss instanceof Tensor && recorderOf(loss)?.kind === "graph") {
    const result = checkLoss(caller, loss);
    return { result, applications: applicationsBehind([result]) };
  }
  throw new TypeError(
    `${caller}: outside a graph the loss must be a function, as in ${caller}(() => w.square()), ` +
      `but it is ${describe(loss)}.`,
  );
}

/** A graph knows all its variables. Outside one, the loss shows which it reads. */
function trainableBehind({ result, applications }: Tape<Tensor>): Variable[] {
  const graph = recorderOf(result);
  const own = graph instanceof GraphRecorder ? graph.variables : [];
  const read = applications.flatMap(({ inputs }) => inputs);
  return [...new Set([...own, ...read].filter(isTrainable))];
}

function scaled(seed: Tensor, scale: Tensor): Tensor {
  const wide = widerFloat(seed.dtype, "float32");
  return cast(cast(seed, wide).mul(cast(scale, wide)), seed.dtype);
}

/** The loss, and each variable's gradient times the scale, if there is one. */
export function differentiate(
  caller: string,
  loss: Loss,
  { varList, gradLoss, aggregationMethod }: GradientOptions,
  scaleFor: (variables: readonly Variable[]) => Tensor | undefined,
): { value: Tensor; gradients: [Gradient | null, Variable][] } {
  checkAggregationMethod(caller, aggregationMethod);
  const listed =
    varList && new Set(leavesOf(varList).map((x) => checkTrainable(caller, behindView(x))));
  const tape = forwardPass(caller, loss, listed ? (x) => listed.has(x as Variable) : isTrainable);
  const variables = listed ? [...listed] : trainableBehind(tape);
  if (variables.length === 0) {
    throw new ValueError(
      listed
        ? `${caller}: No variables to train, since varList is empty.`
        : `${caller}: No variables to train. No gradients exist unless the loss is computed from ` +
            `a trainable float tf.Variable, or from one in varList.`,
    );
  }
  const value = tape.result;
  const backward = (): [Gradient | null, Variable][] => {
    const scale = scaleFor(variables);
    if (scale !== undefined) annotate<LossScaleAnnotation>(scale, { type: "lossScale" });
    const seed = seedFor(caller, value, gradLoss);
    const seeds = [[value, scale === undefined ? seed : scaled(seed, scale)] as const];
    return backpropagate(tape.applications, seeds, variables).map(
      (gradient, i): [Gradient | null, Variable] => [gradient, variables[i]],
    );
  };
  const run = (): [Gradient | null, Variable][] => inPhase("backward", backward);
  const recorder = recorderOf(value);
  if (recorder?.kind !== "graph") return { value, gradients: run() };
  return { value, gradients: withContext({ recorder }, () => nameScope("gradients", run)) };
}
