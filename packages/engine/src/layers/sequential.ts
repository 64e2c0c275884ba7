import { Tensor } from "../core/tensor.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import type { Dimension } from "../numeric/shape.ts";
import { readOptions } from "../numeric/options.ts";
import { zeros } from "../ops/fill.ts";
import { declaredShapeOf } from "./define.ts";
import {
  type Body,
  bodyOf,
  type Layer,
  LAYER_OPTIONS,
  type LayerOptions,
  nameFor,
  toLayer,
} from "./layer.ts";

/** A layer, or any function of a tensor, such as `tf.relu`. */
export type Step = (x: Tensor) => Tensor;

/** A layer made of layers. */
export interface Sequential extends Layer {
  readonly layers: Step[];
  /** Appends a layer, and returns the model. */
  add(layer: Step): Sequential;
}

function readSteps(args: readonly unknown[]): LayerOptions & { layers: unknown[] } {
  const options = isPlainObject(args.at(-1)) ? (args.at(-1) as LayerOptions) : undefined;
  const { layers = [], ...rest } = readOptions<LayerOptions & { layers?: unknown[] }>(
    "sequential",
    options,
    ["layers", ...LAYER_OPTIONS],
  );
  const listed = args.slice(0, options ? -1 : undefined).filter((arg) => arg !== undefined);
  return { ...rest, layers: [...listed, layers].flat() };
}

function runStep(step: Step, x: Tensor, training: boolean | Tensor, position: number): Tensor {
  const y: unknown = bodyOf(step) ? (step as Layer)(x, { training }) : step(x);
  if (y instanceof Tensor) return y;
  throw new TypeError(`layer ${position} returned ${describe(y)}. Each must return a tensor.`);
}

/** Layers, or plain functions of a tensor, applied in turn. Its `dtype` is the default for those not yet built. */
export function sequential(layers?: readonly Step[], options?: LayerOptions): Sequential;
export function sequential(options: LayerOptions & { layers?: readonly Step[] }): Sequential;
export function sequential(...layers: Step[]): Sequential;
export function sequential(...args: unknown[]): Sequential {
  const { layers, ...options } = readSteps(args);
  const steps: Step[] = [];
  let chosen = options.dtype;
  const parts = (): Body[] => steps.flatMap((step) => bodyOf(step) ?? []);
  const body: Body = {
    name: nameFor("sequential", options),
    offerDType(dtype) {
      chosen ??= dtype;
      for (const part of parts()) part.offerDType(chosen);
    },
    // A leading function may take anything, such as indices that a narrow float would round.
    inputDType: () =>
      steps.length > 0 && bodyOf(steps[0])
        ? parts()
            .map((part) => part.inputDType())
            .find(Boolean)
        : undefined,
    isBuilt: () => parts().every((part) => part.isBuilt()),
    variables: () => [...new Set(parts().flatMap((part) => part.variables()))],
    build(shape) {
      // A plain function tells its output's shape only by running.
      const sizes = shape.map((size) => size ?? 1);
      model(zeros(sizes, body.inputDType()));
    },
    forward: (x, training) => steps.reduce((y, step, i) => runStep(step, y, training, i), x),
  };
  const append = (added: readonly unknown[]): Sequential => {
    for (const step of added) {
      if (typeof step === "function" && step !== model) steps.push(step as Step);
      else
        throw new TypeError(
          `${body.name}: expected another layer or a function, but got ${describe(step)}.`,
        );
    }
    if (chosen !== undefined) body.offerDType(chosen);
    const shape: readonly Dimension[] | undefined = options.inputShape
      ? [null, ...options.inputShape]
      : steps[0] && declaredShapeOf(steps[0]);
    if (shape !== undefined && !shape.includes(null, 1) && !body.isBuilt()) model.build(shape);
    return model;
  };
  const model: Sequential = toLayer(body, {
    get layers(): Step[] {
      return [...steps];
    },
    add: (layer: Step) => append([layer]),
  });
  return append(layers);
}
