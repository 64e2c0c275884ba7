import { IndexedSlices } from "../core/indexed-slices.ts";
import type { TensorMethods } from "../core/methods.ts";
import { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { relu, softmax } from "../ops/activations.ts";
import * as arithmetic from "../ops/arithmetic.ts";
import { cast } from "../ops/cast.ts";
import { floordiv, floormod } from "../ops/division.ts";
import { densify, gather } from "../ops/gather.ts";
import * as logic from "../ops/logic.ts";
import { matmul } from "../ops/matmul.ts";
import * as reduce from "../ops/reduce.ts";
import { reduceProd } from "../ops/reduce-prod.ts";
import { argmax, argmin } from "../ops/search.ts";
import { expandDims, reshape, squeeze, transpose } from "../ops/shape.ts";
import { at } from "../ops/slice.ts";
import { cos, exp, log, log1p, pow, sigmoid, sin, tanh } from "../ops/transcendental.ts";
import * as scatters from "../state/scatter.ts";
import { type ScatterMethods, Variable, type WriteOptions } from "../state/variable.ts";

type Functions = {
  [Name in keyof TensorMethods | "at"]: (x: Tensor, ...rest: Parameters<Tensor[Name]>) => Tensor;
};

const functions: Functions = {
  add: arithmetic.add,
  sub: arithmetic.subtract,
  mul: arithmetic.multiply,
  div: arithmetic.divide,
  pow,
  mod: floormod,
  floordiv,
  maximum: arithmetic.maximum,
  minimum: arithmetic.minimum,
  equal: logic.equal,
  notEqual: logic.notEqual,
  less: logic.less,
  lessEqual: logic.lessEqual,
  greater: logic.greater,
  greaterEqual: logic.greaterEqual,
  neg: arithmetic.negative,
  abs: arithmetic.abs,
  sign: arithmetic.sign,
  square: arithmetic.square,
  sqrt: arithmetic.sqrt,
  rsqrt: arithmetic.rsqrt,
  reciprocal: arithmetic.reciprocal,
  floor: arithmetic.floor,
  ceil: arithmetic.ceil,
  round: arithmetic.round,
  exp,
  log,
  log1p,
  sin,
  cos,
  tanh,
  sigmoid,
  relu,
  isNan: logic.isNan,
  isFinite: logic.isFinite,
  softmax,
  clipByValue: arithmetic.clipByValue,
  cast,
  matmul,
  sum: reduce.reduceSum,
  mean: reduce.reduceMean,
  prod: reduceProd,
  max: reduce.reduceMax,
  min: reduce.reduceMin,
  all: reduce.reduceAll,
  any: reduce.reduceAny,
  argmax,
  argmin,
  reshape,
  transpose,
  expandDims,
  squeeze,
  gather,
  at,
};

function byRows(
  scatter: scatters.Scatter,
): (v: Variable, rows: IndexedSlices, options?: WriteOptions) => Tensor {
  return (variable, rows, ...options) => {
    if (rows instanceof IndexedSlices)
      return scatter(variable, rows.indices, rows.values, ...options);
    throw new TypeError(
      `A variable's scatter methods take new tf.IndexedSlices(updates, indices), but got ` +
        `${describe(rows)}. Or write tf.scatterAdd(variable, indices, updates), and the like.`,
    );
  };
}

const variableFunctions: {
  [Name in keyof ScatterMethods]: (v: Variable, ...rest: Parameters<Variable[Name]>) => Tensor;
} = {
  scatterUpdate: byRows(scatters.scatterUpdate),
  scatterAdd: byRows(scatters.scatterAdd),
  scatterSub: byRows(scatters.scatterSub),
  scatterMul: byRows(scatters.scatterMul),
  scatterDiv: byRows(scatters.scatterDiv),
  scatterMin: byRows(scatters.scatterMin),
  scatterMax: byRows(scatters.scatterMax),
  scatterNdUpdate: scatters.scatterNdUpdate,
  scatterNdAdd: scatters.scatterNdAdd,
  scatterNdSub: scatters.scatterNdSub,
};

function attach<Self>(
  prototype: Self,
  methods: Record<string, (self: Self, ...rest: never[]) => Tensor>,
): void {
  for (const [name, op] of Object.entries(methods)) {
    Object.defineProperty(prototype, name, {
      configurable: true,
      writable: true,
      value(this: Self, ...rest: never[]): Tensor {
        return op(this, ...rest);
      },
    });
  }
}

attach(Tensor.prototype, functions);
attach(Variable.prototype, variableFunctions);
attach(IndexedSlices.prototype, { toDense: densify });
