import { TrackedValue } from "../core/tracked-value.ts";
import { Tensor } from "../core/tensor.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import type { Dimension } from "../numeric/shape.ts";
import { checkArity, checkBoolean, readOptions } from "../numeric/options.ts";
import { zeros } from "../ops/fill.ts";
import { declaredShapeOf, type WeightedLayerOptions } from "./define.ts";
import {
  type Body,
  bodyOf,
  type Layer,
  LAYER_OPTIONS,
  nameFor,
  setTrainable,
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

function readSteps(args: readonly unknown[]): WeightedLayerOptions & { layers: unknown[] } {
  const options = isPlainObject(args.at(-1)) ? (args.at(-1) as WeightedLayerOptions) : undefined;
  const { layers = [], ...rest } = readOptions<WeightedLayerOptions & { layers?: unknown[] }>(
    "sequential",
    options,
    ["layers", "trainable", ...LAYER_OPTIONS],
  );
  const listed = args.slice(0, options ? -1 : undefined).filter((arg) => arg !== undefined);
  return { ...rest, layers: [...listed, layers].flat() };
}

function checkStep(model: string, step: unknown): Step {
  if (typeof step === "function") return step as Step;
  throw new TypeError(`${model}: expected another layer or a function, but got ${describe(step)}.`);
}

function runStep(step: Step, x: Tensor, training: boolean | Tensor, position: number): Tensor {
  const y: unknown = bodyOf(step) ? (step as Layer)(x, { training }) : step(x);
  if (y instanceof Tensor) return y;
  throw new TypeError(`layer ${position} returned ${describe(y)}. Each must return a tensor.`);
}

/** Layers, or plain functions of a tensor, applied in turn. Its `dtype` is the default for those not yet built. */
export function sequential(layers?: readonly Step[], options?: WeightedLayerOptions): Sequential;
export function sequential(
  options: WeightedLayerOptions & { layers?: readonly Step[] },
): Sequential;
export function sequential(...layers: Step[]): Sequential;
export function sequential(...args: unknown[]): Sequential {
  const { layers, ...options } = readSteps(args);
  const name = nameFor("sequential", options);
  const steps = new TrackedValue(layers.map((layer) => checkStep(name, layer)));
  let ownDType = options.dtype;
  const sublayers = (): Body[] => steps.get().flatMap((step) => bodyOf(step) ?? []);
  const body: Body = {
    name,
    trainable: new TrackedValue(checkBoolean(name, "trainable", options.trainable ?? true)),
    sublayers,
    setDefaultDType(dtype) {
      ownDType ??= dtype;
      for (const sublayer of sublayers()) sublayer.setDefaultDType(ownDType);
    },
    // A leading function may take anything, such as indices that a narrow float would round.
    inputDType: () =>
      bodyOf(steps.get()[0]) &&
      sublayers()
        .map((sublayer) => sublayer.inputDType())
        .find(Boolean),
    isBuilt: () => sublayers().every((sublayer) => sublayer.isBuilt()),
    variables: () => [...new Set(sublayers().flatMap((sublayer) => sublayer.variables()))],
    build(shape) {
      // A plain function tells its output's shape only by running.
      const sizes = shape.map((size) => size ?? 1);
      model(zeros(sizes, body.inputDType()));
    },
    forward: (x, training) => steps.get().reduce((y, step, i) => runStep(step, y, training, i), x),
  };
  /** Hands the model's dtype and frozen state to new layers, and builds them if the input's shape is known. */
  const adopt = (added: readonly Step[]): Sequential => {
    if (ownDType !== undefined) body.setDefaultDType(ownDType);
    if (!body.trainable.get()) {
      for (const sublayer of added.flatMap((step) => bodyOf(step) ?? []))
        setTrainable(sublayer, false);
    }
    const shape: readonly Dimension[] | undefined = options.inputShape
      ? [null, ...options.inputShape]
      : declaredShapeOf(steps.get()[0]);
    if (shape !== undefined && !shape.includes(null, 1) && !body.isBuilt()) model.build(shape);
    return model;
  };
  const model: Sequential = toLayer(body, {
    get layers(): Step[] {
      return [...steps.get()];
    },
    add(layer: Step): Sequential {
      checkArity(`${name}.add`, arguments, ["layer"]);
      if (layer === model)
        throw new TypeError(`${name}: expected another layer, but got the model itself.`);
      steps.set([...steps.get(), checkStep(name, layer)]);
      return adopt([layer]);
    },
  });
  return adopt(steps.get());
}
