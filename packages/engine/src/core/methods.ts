import type { DType } from "../numeric/dtype.ts";
import type { Choice, NameOption, ShortOptions } from "../numeric/options.ts";
import type { TensorShape } from "../numeric/tensor-shape.ts";
import type { Tensor } from "./tensor.ts";
import type { TensorLike } from "./tensor-like.ts";

/** A shape: a list that may hold scalar tensors, a `TensorShape`, or a tensor such as `tf.shape(x)`. */
export type ShapeLike = readonly (number | bigint | Tensor)[] | TensorShape | Tensor;

/** One axis or several. A negative one counts from the end. */
export type Axes = number | readonly number[];

export interface ReduceOptions extends NameOption {
  /** The axes to reduce. All of them by default. */
  axis?: Axes | null;
  /** Leaves each reduced axis at size 1. */
  keepdims?: boolean;
}

export interface AccumulateOption {
  /** The dtype of the running sum, which is then rounded after each addition, in index order. */
  accumulate?: DType;
}

export interface SumOptions extends ReduceOptions, AccumulateOption {}

export interface ArgReduceOptions extends NameOption {
  /** 0 by default, as in TensorFlow. */
  axis?: number;
  /** int64 by default. */
  outputType?: DType;
}

export interface AxisOptions extends NameOption {
  axis?: number;
}

export interface GatherOptions extends AxisOptions {
  /** How many leading axes `params` and `indices` share. `axis` is then the next one by default. */
  batchDims?: number;
}

export interface MatmulOptions extends NameOption, AccumulateOption {
  transposeA?: boolean;
  transposeB?: boolean;
  /** Transposes and conjugates. */
  adjointA?: boolean;
  adjointB?: boolean;
}

export type Rounding = "nearestEven" | "towardZero" | "up" | "down" | "stochastic";

export interface CastOptions extends NameOption {
  /** By default, to nearest for a float dtype and toward zero for an integer one. */
  rounding?: Choice<Rounding>;
  /** Turns what is out of range into the dtype's nearest limit. */
  saturate?: boolean;
  /** Fixes the draws of stochastic rounding: a whole number, a pair of them, or a tensor of two. */
  seed?: TensorLike;
}

type Unary = (options?: NameOption) => Tensor;
type Binary = (other: TensorLike, options?: NameOption) => Tensor;

/** The common ops as methods: `x.mul(y)` is `tf.multiply(x, y)`. */
export interface TensorMethods {
  add: Binary;
  sub: Binary;
  mul: Binary;
  div: Binary;
  pow: Binary;
  mod: Binary;
  floordiv: Binary;
  maximum: Binary;
  minimum: Binary;
  equal: Binary;
  notEqual: Binary;
  less: Binary;
  lessEqual: Binary;
  greater: Binary;
  greaterEqual: Binary;
  neg: Unary;
  abs: Unary;
  sign: Unary;
  square: Unary;
  sqrt: Unary;
  rsqrt: Unary;
  reciprocal: Unary;
  floor: Unary;
  ceil: Unary;
  round: Unary;
  exp: Unary;
  log: Unary;
  log1p: Unary;
  sin: Unary;
  cos: Unary;
  tanh: Unary;
  sigmoid: Unary;
  relu: Unary;
  isNan: Unary;
  isFinite: Unary;
  softmax(...options: ShortOptions<AxisOptions, number>): Tensor;
  clipByValue(min: TensorLike, max: TensorLike, options?: NameOption): Tensor;
  cast(dtype: DType, options?: CastOptions): Tensor;
  matmul(other: TensorLike, options?: MatmulOptions): Tensor;
  sum(...options: ShortOptions<SumOptions, Axes>): Tensor;
  mean(...options: ShortOptions<SumOptions, Axes>): Tensor;
  prod(...options: ShortOptions<ReduceOptions, Axes>): Tensor;
  max(...options: ShortOptions<ReduceOptions, Axes>): Tensor;
  min(...options: ShortOptions<ReduceOptions, Axes>): Tensor;
  all(...options: ShortOptions<ReduceOptions, Axes>): Tensor;
  any(...options: ShortOptions<ReduceOptions, Axes>): Tensor;
  argmax(...options: ShortOptions<ArgReduceOptions, number>): Tensor;
  argmin(...options: ShortOptions<ArgReduceOptions, number>): Tensor;
  reshape(shape: ShapeLike | number, options?: NameOption): Tensor;
  transpose(
    ...options: ShortOptions<NameOption & { perm?: readonly number[] }, readonly number[]>
  ): Tensor;
  expandDims(axis: number, options?: NameOption): Tensor;
  squeeze(...options: ShortOptions<NameOption & { axis?: Axes }, Axes>): Tensor;
  gather(indices: TensorLike, ...options: ShortOptions<GatherOptions, number>): Tensor;
}
