// Random programs for the property tests. A program is data, so a failure prints and shrinks.
import fc from "fast-check";
import * as tf from "../src/index.ts";

type Step = (a: tf.Tensor, b: tf.Tensor, n: number) => tf.Tensor;

const asImage = (a: tf.Tensor) => a.expandDims(0).expandDims(-1);
const fromImage = (image: tf.Tensor) => image.squeeze([0, 3]);

/** Each takes matrices of one shape to another of that shape, and has a gradient almost everywhere. */
export const SMOOTH_STEPS: Record<string, Step> = {
  add: (a, b) => a.add(b),
  sub: (a, b) => a.sub(b),
  mul: (a, b) => a.mul(b),
  div: (a, b) => a.div(b.square().add(1)),
  scale: (a, _b, n) => a.mul(0.3 + n / 7),
  sqrt: (a) => a.square().add(0.5).sqrt(),
  rsqrt: (a) => a.square().add(0.5).rsqrt(),
  exp: (a) => a.tanh().exp(),
  log: (a) => a.square().add(0.5).log(),
  log1p: (a) => a.square().log1p(),
  expm1: (a) => tf.expm1(a.sin()),
  cos: (a) => a.cos(),
  erf: (a) => tf.erf(a),
  sigmoid: (a) => a.sigmoid(),
  softplus: (a) => tf.softplus(a),
  gelu: (a, _b, n) => tf.gelu(a, { approximate: n % 2 === 0 }),
  pow: (a, b) => a.square().add(0.5).pow(b.tanh()),
  softmax: (a, _b, n) => a.softmax(n % 2),
  logSoftmax: (a, _b, n) => tf.logSoftmax(a, n % 2),
  centre: (a, b, n) => a.sub(b.mean({ axis: n % 2, keepdims: true })),
  total: (a, b) => a.add(b.sum().mul(0.05)),
  product: (a, b, n) => a.mul(b.cos().prod({ axis: n % 2, keepdims: true })),
  logsumexp: (a, b) => a.sub(tf.reduceLogsumexp(b, 0)),
  cumsum: (a, _b, n) =>
    tf.cumsum(a, { axis: n % 2, reverse: n > 3, exclusive: n % 3 === 0 }).mul(0.3),
  matmul: (a, b) => a.matmul(b.matmul(a, { transposeA: true }).tanh()).mul(0.2),
  einsum: (a, b) => tf.einsum("ij,kj->ik", a, b).tanh().matmul(a).mul(0.2),
  transposed: (a, b) => a.transpose().sin().mul(b.transpose()).transpose(),
  reversed: (a, b) => a.at("::-1").add(b.at(":, ::-1")),
  shifted: (a, b) => tf.concat([a.at("1:"), b.at(":1")], 0),
  padded: (a) =>
    tf
      .pad(
        a,
        [
          [0, 0],
          [1, 0],
        ],
        { constantValues: 0.5 },
      )
      .at(":, :-1"),
  row: (a, b) => a.mul(b.gather([0, 0]).sum(0)),
  flat: (a, b) =>
    a
      .reshape([-1])
      .mul(b.transpose().reshape([-1]))
      .reshape(tf.shape(a)),
  conv: (a, b) =>
    fromImage(
      tf.nn.conv2d(asImage(a), tf.tile(b.at(":1, :1, None, None"), [2, 3, 1, 1]), 1, "SAME"),
    ).mul(0.3),
  avgPool: (a) => fromImage(tf.nn.avgPool(asImage(a), 2, 1, "SAME")),
};

/** These have kinks, jumps or casts, where finite differences say nothing. */
export const ROUGH_STEPS: Record<string, Step> = {
  relu: (a) => a.relu(),
  abs: (a) => a.abs(),
  maximum: (a, b) => a.maximum(b),
  where: (a, b) => tf.where(a.less(b), a.neg(), b.sign()),
  peak: (a, b, n) => a.sub(b.max({ axis: n % 2, keepdims: true })),
  round: (a, b) => a.mul(8).round().add(b.floor()),
  rawDiv: (a, b) => a.div(b),
  rawExp: (a) => a.mul(6).exp(),
  rawLog: (a) => a.log(),
  narrow: (a, _b, n) =>
    a
      .cast(["float16", "bfloat16", "float8_e5m2", "float64"][n % 4])
      .mul(3)
      .cast(a.dtype),
  directed: (a, _b, n) =>
    a.cast("bfloat16", { rounding: n % 2 ? "up" : "stochastic", seed: n }).cast(a.dtype),
  integer: (a, b, n) =>
    a.add(
      b
        .mul(40)
        .cast(["int8", "int32", "uint32", "int64"][n % 4])
        .mul(3)
        .cast(a.dtype),
    ),
  argmax: (a, b) => a.add(b.argmax(0).cast(a.dtype)),
  sort: (a) => tf.sort(a),
  accumulate: (a, b) => a.add(b.sum({ axis: 0, accumulate: "bfloat16" })),
  maxPool: (a) => fromImage(tf.nn.maxPool(asImage(a), 2, 1, "SAME")),
};

const STEPS = { ...SMOOTH_STEPS, ...ROUGH_STEPS };

export function programs(steps: Record<string, Step>, dtypes: string[], longestSide: number) {
  const side = fc.integer({ min: 1, max: longestSide });
  const step = fc.tuple(fc.constantFrom(...Object.keys(steps)), fc.nat(3), fc.nat(20), fc.nat(7));
  return fc.record({
    dtype: fc.constantFrom(...dtypes),
    shape: fc.tuple(side, side),
    seed: fc.nat(1000),
    steps: fc.array(step, { minLength: 1, maxLength: 8, size: "max" }),
  });
}

export function inputsOf({ dtype, shape, seed }) {
  return [0, 1].map((i) => tf.random.statelessNormal(shape, [seed, i], { dtype }));
}

export function evaluate({ steps }, inputs: tf.Tensor[]) {
  const values = [...inputs];
  for (const [name, recent, any, n] of steps) {
    values.push(
      STEPS[name](values.at(-1 - (recent % values.length))!, values[any % values.length], n),
    );
  }
  return values.slice(-2);
}

/** Values that compare by their bits: -0 differs from 0, and NaN equals NaN. */
export const bitsOf = (tensors: tf.Tensor[]) =>
  tensors.map((x) => [x.dtype, x.shape, x.arraySync()]);
