// Each fault is found alone, and the fix that the finding names leaves nothing to find.
import { test } from "vitest";
import { expectCured, type Fault, half, repeat, wideIf } from "../../test/precision.ts";
import * as tf from "../index.ts";

const causal = () =>
  tf.constant([
    [true, false],
    [true, true],
  ]);
const scores = () =>
  half([
    [1, 2],
    [3, -4],
  ]);

function addUp(dtype: tf.DType, times: number, term: (step: number) => number) {
  let total = tf.constant(0, dtype);
  repeat(times, (step) => (total = total.add(term(step))));
  return total;
}

const FAULTS: Fault[] = [
  [
    "small values that are cast",
    "underflow cast",
    /float32/,
    (fixed) => tf.constant([1e-9, 1, 1e-9]).cast(wideIf(fixed, "float16")),
  ],
  [
    "a count in bfloat16",
    "absorption add",
    /float32/,
    (fixed) => addUp(wideIf(fixed, "bfloat16"), 300, () => 1),
  ],
  [
    "a sum of tenths",
    "absorption add",
    /float32/,
    (fixed) => addUp(wideIf(fixed, "bfloat16"), 500, () => 0.1),
  ],
  [
    "the harmonic series",
    "absorption add",
    /float32/,
    (fixed) => addUp(wideIf(fixed, "bfloat16"), 200, (n) => 1 / (n + 1)),
  ],
  [
    "a counter in a variable",
    "absorption assignAdd",
    /float32/,
    (fixed) => {
      const count = new tf.Variable(2000, wideIf(fixed, "float16"));
      repeat(100, () => count.assignAdd(1));
    },
  ],
  [
    "one addend that vanishes",
    "absorption add",
    /float32/,
    (fixed) => tf.constant(256, wideIf(fixed, "bfloat16")).add(1),
  ],
  ...(["reduceSum", "reduceMean", "cumsum"] as const).map((op): Fault => [
    `${op} with a narrow accumulator`,
    `absorption ${op}`,
    /accumulate: "float32"/,
    (fixed) => tf[op](tf.ones([1000], "bfloat16"), { accumulate: wideIf(fixed, "bfloat16") }),
  ]),
  [
    "matmul with a narrow accumulator",
    "absorption matmul",
    /accumulate: "float32"/,
    (fixed) =>
      tf.matmul(tf.ones([2, 3000]), tf.ones([3000, 2]), { accumulate: wideIf(fixed, "float16") }),
  ],
  [
    "a histogram",
    "absorption scatterAdd",
    /float32/,
    (fixed) =>
      tf.scatterAdd(
        new tf.Variable([0, 0], wideIf(fixed, "bfloat16")),
        tf.zeros([400], "int32"),
        1,
      ),
  ],

  [
    "a sum of squares",
    "overflow reduceSum",
    /cast\("float32"\)/,
    (fixed) => tf.fill([1000], half(10)).cast(wideIf(fixed, "float16")).square().sum().sqrt(),
  ],
  [
    "a sum of squares that ends as zeros",
    "overflow reduceSum",
    /float32/,
    (fixed) => {
      const x = tf.fill([1000], half(10)).cast(wideIf(fixed, "float16"));
      return x.mul(tf.rsqrt(x.square().sum()));
    },
  ],
  [
    "a sum of squares inside an op",
    "overflow l2Loss",
    /Cast to float32 before it/,
    (fixed) => tf.nn.l2Loss(tf.fill([2000], half(10)).cast(wideIf(fixed, "float16"))),
  ],
  [
    "a loss that float16 cannot hold",
    "overflow meanSquaredError",
    /Cast to float32 before it/,
    (fixed) => tf.losses.meanSquaredError([0], half([300]).cast(wideIf(fixed, "float16"))),
  ],
  [
    "a square",
    "overflow square",
    /tf.norm/,
    (fixed) => (fixed ? tf.norm(half([300, 400])) : half([300, 400]).square().sum()),
  ],
  [
    "an accumulator that overflows",
    "overflow reduceMean",
    /accumulate/,
    (fixed) => tf.fill([100], half(1000)).mean({ accumulate: wideIf(fixed, "float16") }),
  ],
  [
    "a cast to a format with no infinity",
    "overflow cast",
    /saturate/,
    (saturate) => tf.constant([1, 500]).cast("float8_e4m3fn", { saturate }).cast("float32").sum(),
  ],
  [
    "a cast to a format that clamps",
    "overflow cast",
    /saturate/,
    (saturate) => tf.constant([1, 50]).cast("float4_e2m1fn", { saturate }),
  ],
  [
    "float64's own limit",
    "overflow exp",
    /maximum/,
    (fixed) => tf.constant(fixed ? 0 : 800, "float64").exp(),
  ],

  [
    "a mask by where",
    "overflow constant",
    /-1e4/,
    (fixed) => tf.nn.softmax(tf.where(causal(), scores(), fixed ? -1e4 : -1e9)),
  ],
  [
    "a mask by product",
    "overflow constant",
    /-1e4/,
    (fixed) =>
      tf.nn.softmax(
        scores().add(tf.subtract(1, causal().cast("float16")).mul(fixed ? -1e4 : -1e9)),
      ),
  ],
  [
    "a mask that is cast",
    "overflow cast",
    /-1e4/,
    (fixed) => tf.nn.softmax(scores().add(tf.fill([2], fixed ? -1e4 : -1e9).cast("float16"))),
  ],
  ...(["float16", "bfloat16", "float32"] as const).map((dtype): Fault => [
    `a hand-written softmax in ${dtype}`,
    "overflow exp",
    /Subtract the maximum/,
    (fixed) => {
      const x = tf.constant([[1, 2, 100]], dtype);
      const weights = fixed ? x.sub(x.max({ axis: -1, keepdims: true })).exp() : x.exp();
      return weights.div(weights.sum()).mul(2).sum();
    },
  ]),
  [
    "a row that is wholly masked",
    "nan softmax",
    /-1e4/,
    (fixed) => tf.nn.softmax(tf.fill([3], half(fixed ? -1e4 : -Infinity))),
  ],
  [
    "0 / 0",
    "nan divide",
    /divideNoNan/,
    (fixed) => (fixed ? tf.divideNoNan : tf.divide)([0, 1], [0, 2]).add(1).sum(),
  ],
  [
    "the gradient of a root at 0",
    "overflow divide",
    /above 0/,
    (fixed) =>
      tf.grad((x) =>
        x
          .square()
          .sum()
          .add(fixed ? 1e-12 : 0)
          .sqrt(),
      )([0, 0]),
  ],
  [
    "the log of a softmax",
    "underflow softmax",
    /logSoftmax/,
    (fixed) => (fixed ? tf.nn.logSoftmax(half([0, 30])) : tf.nn.softmax(half([0, 30])).log()).sum(),
  ],
  [
    "a product of probabilities",
    "underflow reduceProd",
    /logarithms/,
    (fixed) =>
      fixed ? tf.fill([20], half(0.1)).log().sum() : tf.reduceProd(tf.fill([20], half(0.1))),
  ],
  [
    "NaN in the data",
    "nan multiply",
    /isNan/,
    (fixed) => {
      const x = tf.constant([1, NaN]);
      return (fixed ? tf.where(tf.isNan(x), 0, x) : x).mul(2).sum();
    },
  ],

  [
    "a variance from the mean square",
    "cancellation subtract",
    /tf.moments/,
    (fixed) => {
      const x = tf.constant([10000.1, 10000.2, 10000.4]);
      return fixed
        ? tf.moments(x, 0).variance.sqrt()
        : x.square().mean().sub(x.mean().square()).sqrt();
    },
  ],
  [
    "1 - cos",
    "cancellation subtract",
    /float32/,
    (fixed) => tf.subtract(1, tf.cos(tf.constant([0.01, 0.02], wideIf(fixed, "float16")))),
  ],
  [
    "exp - 1",
    "cancellation subtract",
    /expm1/,
    (fixed) => (fixed ? tf.expm1(1e-7) : tf.exp(1e-7).sub(1)),
  ],
  [
    "two rounded constants",
    "cancellation subtract",
    /float32/,
    (fixed) => tf.constant(1000.1, wideIf(fixed, "float16")).sub(1000),
  ],
  [
    "the log of 1 - sigmoid",
    "cancellation subtract",
    /logits/,
    (fixed) => {
      const x = new tf.Variable(half([0, 1, -1, 12]));
      return fixed
        ? tf.nn.sigmoidCrossEntropyWithLogits(tf.zerosLike(x), x)
        : tf.subtract(1, x.sigmoid()).log();
    },
  ],
  [
    "positions that are cast",
    "absorption cast",
    /float32/,
    (fixed) => tf.sin(tf.range(512, { dtype: "int32" }).cast(wideIf(fixed, "bfloat16"))),
  ],
  [
    "positions that are made narrow",
    "absorption range",
    /float32/,
    (fixed) => tf.range(4096, { dtype: wideIf(fixed, "float16") }),
  ],
  [
    "ids in float32",
    "absorption cast",
    /float64/,
    (fixed) => tf.constant([2n ** 30n, 2n ** 30n + 1n]).cast(fixed ? "float64" : "float32"),
  ],
];

test.each(FAULTS)("%s", (_name, ...fault) => expectCured(...fault));
