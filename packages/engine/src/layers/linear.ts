// The layers that multiply by a kernel, add a bias and apply an activation.
import { checkRank } from "../core/checks.ts";
import type { Tensor } from "../core/tensor.ts";
import type { DType } from "../numeric/dtype.ts";
import { context } from "../core/context.ts";
import { checkBoolean, checkInteger, checkUnset } from "../numeric/options.ts";
import type { Shape, StaticShape } from "../numeric/shape.ts";
import { cast } from "../ops/cast.ts";
import { conv2d as convolve } from "../ops/conv.ts";
import { matmul } from "../ops/matmul.ts";
import { biasAdd } from "../ops/network.ts";
import { expandDims, squeeze } from "../ops/shape.ts";
import { type Padding, type Spacing, toPadding, toPair } from "../ops/windows.ts";
import type { Variable } from "../state/variable.ts";
import { type Activation, toActivation, toInitializer, type WeightInitializer } from "./by-name.ts";
import {
  defineLayer,
  inputShapeOf,
  knownSize,
  readArguments,
  type WeightedLayerOptions,
} from "./define.ts";
import type { Layer } from "./layer.ts";

export interface KernelOptions extends WeightedLayerOptions {
  activation?: Activation;
  /** True by default. */
  useBias?: boolean;
  /** Glorot uniform by default. */
  kernelInitializer?: WeightInitializer;
  /** Zeros by default. */
  biasInitializer?: WeightInitializer;
  /** Fixes the kernel's first values. Without it, they come from the global stream. */
  seed?: number;
  /** The dtype of the product's running sum, as in `tf.matmul`. */
  accumulate?: DType;
}

export interface KernelLayer extends Layer {
  readonly kernel: Variable;
  /** Undefined with `useBias: false`. */
  readonly bias: Variable;
}

const KERNEL_OPTIONS = [
  "activation",
  "useBias",
  "kernelInitializer",
  "biasInitializer",
  "seed",
  "accumulate",
  "trainable",
] as const;

function kernelLayer(
  kind: string,
  options: KernelOptions,
  kernelShapeFor: (inputShape: StaticShape) => Shape,
  product: (x: Tensor, kernel: Tensor) => Tensor,
): KernelLayer {
  const {
    useBias = true,
    kernelInitializer = "glorotUniform",
    biasInitializer = "zeros",
  } = options;
  checkBoolean(kind, "useBias", useBias);
  if (!useBias && biasInitializer !== "zeros") {
    checkUnset(kind, "biasInitializer", biasInitializer, "useBias is false");
  }
  const activate = toActivation(kind, options.activation);
  const initialKernel = toInitializer(kind, "kernelInitializer", kernelInitializer, options.seed);
  const initialBias = toInitializer(kind, "biasInitializer", biasInitializer);
  return defineLayer(kind, options, {
    weightNames: ["kernel", "bias"],
    weightsFor(inputShape) {
      const shape = kernelShapeFor(inputShape);
      return {
        kernel: { shape, initializer: initialKernel },
        bias: useBias && { shape: shape.slice(-1), initializer: initialBias },
      };
    },
    forward(x, { kernel, bias }) {
      const y = product(x, kernel);
      // Under autocast a float32 bias would widen every activation again.
      return activate(useBias ? biasAdd(y, context().autocast ? cast(bias, y.dtype) : bias) : y);
    },
  });
}

export interface DenseOptions extends KernelOptions {
  /** Short for `inputShape: [inputDim]`. */
  inputDim?: number;
}

/** activation(x · kernel + bias), along the last axis: `dense(10)` or `dense({ units: 10 })`. */
export function dense(units: number, options?: DenseOptions): KernelLayer;
export function dense(options: DenseOptions & { units: number }): KernelLayer;
export function dense(...args: unknown[]): KernelLayer {
  const options = readArguments<DenseOptions & { units: number }>(
    "dense",
    args,
    ["units"],
    [...KERNEL_OPTIONS, "inputDim"],
  );
  const { accumulate } = options;
  const inputShape = inputShapeOf("dense", options, ["inputDim", options.inputDim]);
  const units = checkInteger("dense", "units", options.units, 1);
  return kernelLayer(
    "dense",
    { ...options, inputShape },
    (shape) => [knownSize(shape, -1), units],
    (x, kernel) =>
      x.rank === 1
        ? squeeze(matmul(expandDims(x, 0), kernel, { accumulate }), 0)
        : matmul(x, kernel, { accumulate }),
  );
}

/** "valid" (the default) or "same", in either case. */
export type LayerPadding = Padding | "same" | "valid";

export function toLayerPadding(kind: string, given: LayerPadding = "valid"): Padding {
  const padding = (typeof given === "string" ? given.toUpperCase() : given) as Padding;
  toPadding(kind, padding);
  return padding;
}

export interface Conv2dLayerOptions extends KernelOptions {
  strides?: Spacing;
  padding?: LayerPadding;
  dilationRate?: Spacing;
}

type Conv2dArguments = Conv2dLayerOptions & { filters: number; kernelSize: Spacing };

/** A convolution over [batch, height, width, channels]: `conv2d(8, 3)` or `conv2d({ filters: 8, kernelSize: 3 })`. */
export function conv2d(
  filters: number,
  kernelSize: Spacing,
  options?: Conv2dLayerOptions,
): KernelLayer;
export function conv2d(
  options: Conv2dLayerOptions & { filters: number; kernelSize: Spacing },
): KernelLayer;
export function conv2d(...args: unknown[]): KernelLayer {
  const kind = "conv2d";
  const options = readArguments<Conv2dArguments>(
    kind,
    args,
    ["filters", "kernelSize"],
    [...KERNEL_OPTIONS, "strides", "padding", "dilationRate"],
  );
  const filters = checkInteger(kind, "filters", options.filters, 1);
  const window = toPair(kind, "kernelSize", options.kernelSize!);
  const strides = toPair(kind, "strides", options.strides ?? 1);
  const dilations = toPair(kind, "dilationRate", options.dilationRate ?? 1);
  const padding = toLayerPadding(kind, options.padding);
  return kernelLayer(
    kind,
    options,
    (shape) => {
      checkRank({ staticShape: shape }, "an input of [batch, height, width, channels]", 4);
      return [...window, knownSize(shape, -1), filters];
    },
    (x, kernel) =>
      convolve(x, kernel, strides, padding, { dilations, accumulate: options.accumulate }),
  );
}
