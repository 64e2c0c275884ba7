// Programs that round, overflow or cancel without harm. None may get a finding.
import { expect, test } from "vitest";
import { brain, classifier, half, repeat, train } from "../../test/precision.ts";
import * as tf from "../index.ts";

const { AdamOptimizer: Adam, GradientDescentOptimizer: Descent, LossScaleOptimizer } = tf.train;
const normal = (shape: number[], seed: number, dtype: tf.DType, stddev = 1) =>
  tf.random.statelessNormal(shape, [seed, 0], { dtype, stddev });

async function expectHealthy(run: () => unknown) {
  expect((await tf.precision.diagnose(run)).map(({ message }) => message)).toEqual([]);
}

function regression(dtype: tf.DType, noise: number) {
  const x = normal([16, 3], 1, dtype);
  const y = x
    .matmul(tf.constant([[1.3], [-2.1], [0.7]], dtype))
    .add(normal([16, 1], 2, dtype, noise));
  const w = new tf.Variable(tf.zeros([3, 1], dtype));
  return { x, w, residual: (at: tf.Tensor = w) => x.matmul(at).sub(y) };
}

function attention(x: tf.Tensor, mask: number) {
  const isSeen = tf.bandPart(tf.ones([6, 6], "bool"), -1, 0);
  return tf.nn.softmax(tf.where(isSeen, x.matmul(x, { transposeB: true }), mask)).matmul(x);
}

const IN_EVERY_DTYPE: Record<string, (dtype: tf.DType) => unknown> = {
  "softmax with large logits": (dtype) => {
    const logits = tf.constant(
      [
        [1000, 1001.5, 990],
        [-500, 0, 500],
      ],
      dtype,
    );
    const loss = (x: tf.Tensor) => tf.nn.sparseSoftmaxCrossEntropyWithLogits([1, 2], x).mean();
    const shifted = logits.sub(logits.max({ axis: 1, keepdims: true })).exp();
    const byHand = shifted.div(shifted.sum({ axis: 1, keepdims: true }));
    return [
      tf.nn.softmax(logits),
      tf.nn.logSoftmax(logits),
      tf.reduceLogsumexp(logits),
      byHand,
      tf.grad(loss)(logits),
    ];
  },
  "a confident classifier": (dtype) =>
    tf.valueAndGrad((x) => tf.nn.sparseSoftmaxCrossEntropyWithLogits([0], x))(
      tf.constant([[25, 0]], dtype),
    ),
  "masks of -Infinity, -1e4 and the least value": (dtype) =>
    [-Infinity, -1e4, -tf.finfo(dtype).max].flatMap((mask) => [
      tf.grad((x) => attention(x, mask).square().mean())(normal([6, 4], 1, dtype)),
      tf.nn.softmax(tf.constant([1.5, -40, 3], dtype).add([0, mask, 0])),
    ]),
  "a mask made by log(0)": (dtype) => tf.nn.softmax(tf.constant([1, 0, 1], dtype).log().add(2)),
  "a hand-written sigmoid and softplus": (dtype) => {
    const x = tf.constant([-100, -1, 0, 15, 100], dtype);
    return [tf.divide(1, x.neg().exp().add(1)), tf.where(x.greater(10), x, tf.log1p(x.exp()))];
  },
  "saturated activations": (dtype) =>
    [tf.sigmoid, tf.tanh, tf.nn.gelu, tf.nn.silu, tf.nn.relu, tf.softplus].map((f) =>
      tf.grad((x) => f(x).sum())(tf.constant([-300, -20, -9, 0.5, 9, 20, 300], dtype)),
    ),
  "a layer norm with a guard": (dtype) => {
    const x = normal([8, 16], 2, dtype);
    const mean = x.mean({ axis: 1, keepdims: true });
    const variance = x.square().mean({ axis: 1, keepdims: true }).sub(mean.square());
    return x.sub(mean).div(variance.add(1e-8).sqrt());
  },
  "limits that are out of range": (dtype) => [
    tf.minimum(normal([4], 1, dtype), 1e9),
    normal([4], 1, dtype).less(1e9),
  ],
  "a series that converges": (dtype) => {
    let term = tf.constant(1, dtype);
    let total = tf.constant(1, dtype);
    repeat(40, (n) => (total = total.add((term = term.div(n + 1)))));
    return total;
  },
  "Newton's method": (dtype) => {
    let x = tf.constant(1, dtype);
    repeat(20, () => (x = x.sub(x.square().sub(2).div(x.mul(2)))));
    return x;
  },
  "Kahan's summation": (dtype) => {
    let total = tf.constant(2 / tf.finfo(dtype).eps, dtype);
    let lost = tf.constant(0, dtype);
    repeat(60, () => {
      const term = tf.subtract(0.3, lost);
      const next = total.add(term);
      lost = next.sub(total).sub(term);
      total = next;
    });
    return total;
  },
  "a sum of random terms": (dtype) => {
    let total = tf.constant(0, dtype);
    repeat(100, (i) => (total = total.add(tf.random.statelessUniform([], [i, 0], { dtype }))));
  },
  "random scalars": (dtype) =>
    repeat(60, (i) =>
      normal([], i, dtype)
        .exp()
        .sub(normal([], -i - 1, dtype).exp()),
    ),
  "wide sums and narrow random ones": (dtype) => [
    tf.ones([5000], dtype).sum(),
    tf.matmul(normal([8, 200], 1, dtype), normal([200, 8], 2, dtype), { accumulate: dtype }),
    normal([20, 60], 1, dtype).abs().sum({ axis: 1, accumulate: dtype }),
  ],
  "checks of one formula against another": (dtype) => {
    const x = normal([16], 3, dtype);
    return [tf.nn.softmax(x).sum().sub(1), tf.sin(x).square().add(tf.cos(x).square()).sub(1)];
  },
  "pixels and small counts": (dtype) => [
    tf.range(256, { dtype: "int32" }).cast(dtype).div(255),
    tf.constant(50001, "int32").cast(dtype),
  ],
  "gradient descent": (dtype) => train(new Descent(0.2), classifier(dtype), 40),
  "Adam with master weights": (dtype) =>
    train(new Adam(0.01, { masterWeights: true }), classifier(dtype), 25),
  "a bowl, to its bottom and beyond": (dtype) => {
    for (const target of [
      [3.3, -1.7],
      [0, 0],
    ]) {
      const w = new tf.Variable([1, 2], dtype);
      train(new Descent(0.1), () => w.sub(target).square().mean(), 70);
    }
  },
  "a regression that converges": (dtype) => {
    const { residual } = regression(dtype, 0.1);
    train(
      new tf.train.MomentumOptimizer(0.1, { momentum: 0.5 }),
      () => residual().square().mean(),
      80,
    );
  },
  "a regression by hand": (dtype) => {
    const { x, w, residual } = regression(dtype, 0);
    repeat(50, () => w.assignSub(x.matmul(residual(), { transposeA: true }).mul(0.03)));
    let plain = tf.zerosLike(w);
    repeat(
      80,
      () =>
        (plain = plain.sub(
          tf
            .grad((at) => residual(at).square().mean())(plain)
            .mul(0.2),
        )),
    );
  },
};

for (const dtype of ["float32", "float16", "bfloat16"]) {
  test.each(Object.entries(IN_EVERY_DTYPE))(`%s in ${dtype}`, (_name, run) =>
    expectHealthy(() => run(dtype)),
  );

  test.each([0, 0.3])(
    `one more step of a converged run in ${dtype}, with noise %d`,
    async (noise) => {
      const { residual } = regression(dtype, noise);
      const optimizer = new Descent(0.2);
      const loss = () => residual().square().mean();
      train(optimizer, loss, 150);
      await expectHealthy(() => train(optimizer, loss, 3));
    },
  );
}

const OPTIMIZERS = Object.entries(tf.train).filter(
  ([name]) => /^[A-Z]\w+Optimizer$/.test(name) && !/LossScale|Clipping|Sync|DA/.test(name),
) as [string, new (rate: number, options: object) => tf.train.Optimizer][];

test.each(OPTIMIZERS)("%s in float32", (name, Optimizer) =>
  expectHealthy(() =>
    train(
      new Optimizer(0.05, name.startsWith("Momentum") ? { momentum: 0.9 } : {}),
      classifier("float32"),
      4,
    ),
  ),
);

test.each(["float16", "bfloat16"])("autocast to %s with a loss scale", (dtype) =>
  expectHealthy(() => {
    const loss = classifier("float32");
    const optimizer = new LossScaleOptimizer(new Adam(0.01), {
      initialScale: 2 ** 22,
      growthSteps: 3,
    });
    expect(train(optimizer, () => tf.autocast(dtype, loss), 20)).toBeLessThan(1);
  }),
);

test("a classifier that has learnt its data loses its last updates", () =>
  expectHealthy(() => {
    const x = brain([
      [0, 0],
      [0, 1],
      [1, 0],
      [1, 1],
    ]);
    const y = brain([[0], [1], [1], [0]]);
    const [a, b] = [
      [2, 8],
      [8, 1],
    ].map((shape, i) => new tf.Variable(normal(shape, i, "bfloat16")));
    const bias = new tf.Variable(tf.zeros([8], "bfloat16"));
    const logits = () => x.matmul(a).add(bias).tanh().matmul(b);
    const loss = () => tf.nn.sigmoidCrossEntropyWithLogits(y, logits()).mean();
    expect(train(new Descent(0.5), loss, 300)).toBeLessThan(0.07);
  }));

test("a schedule that ends at nothing", () =>
  expectHealthy(() =>
    train(new Descent((step) => tf.pow(0.6, step).mul(0.3)), classifier("float16"), 40),
  ));

test("a master copy kept by hand", () =>
  expectHealthy(() => {
    const master = new tf.Variable([1, 2]);
    const w = new tf.Variable(brain([1, 2]));
    repeat(10, () => w.assign(master.assignSub(1e-4).cast("bfloat16")));
  }));

test("values that are not floats, and tensors with no elements", () =>
  expectHealthy(() => [
    tf.constant(["a"]).add("b"),
    tf.abs(tf.constant([{ re: 3, im: 4 }])),
    tf.bitcast(tf.constant([1, 2], "int16"), "float16"),
    tf.gather(half([5, 6]), half([0.1]).mul(10)),
    tf.zeros([0, 3], "float16").add(1).max(),
  ]));
