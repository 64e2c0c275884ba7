import type { TensorMethods } from "../core/methods.ts";
import { Tensor } from "../core/tensor.ts";
import { relu, softmax } from "../ops/activations.ts";
import * as arithmetic from "../ops/arithmetic.ts";
import { cast } from "../ops/cast.ts";
import { divide, floordiv, floormod } from "../ops/division.ts";
import { gather } from "../ops/gather.ts";
import * as logic from "../ops/logic.ts";
import { matmul } from "../ops/matmul.ts";
import * as reduce from "../ops/reduce.ts";
import { argmax, argmin } from "../ops/search.ts";
import { expandDims, reshape, squeeze, transpose } from "../ops/shape.ts";
import { at } from "../ops/slice.ts";
import { cos, exp, log, log1p, pow, sigmoid, sin, tanh } from "../ops/transcendental.ts";

type Functions = {
  [Name in keyof TensorMethods | "at"]: (x: Tensor, ...rest: Parameters<Tensor[Name]>) => Tensor;
};

const functions: Functions = {
  add: arithmetic.add,
  sub: arithmetic.subtract,
  mul: arithmetic.multiply,
  div: divide,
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
  prod: reduce.reduceProd,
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

for (const [name, op] of Object.entries<(x: Tensor, ...rest: never[]) => Tensor>(functions)) {
  Object.defineProperty(Tensor.prototype, name, {
    configurable: true,
    writable: true,
    value(this: Tensor, ...rest: never[]): Tensor {
      return op(this, ...rest);
    },
  });
}
