import * as tf from "../../src/index.ts";
import { normal, train, wideIf } from "../precision.ts";
import {
  causal,
  classes,
  draw,
  github,
  lastAxis,
  linear,
  type Report,
  stored,
  uniform,
} from "./report.ts";

function rotate(x: tf.Tensor, angles: tf.Tensor) {
  const [cos, sin] = [angles.cos().cast(x.dtype), angles.sin().cast(x.dtype)];
  const [a, b] = x.split(2, { axis: -1 });
  const first = a.mul(cos).sub(b.mul(sin));
  const second = b.mul(cos).add(a.mul(sin));
  return tf.concat([first, second], -1);
}

export const ENCODERS_AND_HEADS: Report[] = [
  {
    url: github("huggingface/transformers/issues/29496"),
    name: "rotary tables are rebuilt from frequencies that were cast with the model",
    cause: /^rounding cast/,
    run: (isFixed) => {
      const exact = tf
        .range(8)
        .mul(-Math.log(10_000) / 8)
        .exp();
      const buffer = exact.cast(wideIf(isFixed, "bfloat16"));
      const positions = tf.range(16).mul(256).expandDims(1);
      const angles = positions.mul(buffer.cast("float32"));
      const x = draw([16, 16], 1, 1, "bfloat16");
      const query = rotate(linear("query", 16, 2, 0.25)(x), angles);
      const key = rotate(linear("key", 16, 3, 0.25)(x), angles);
      const scores = query.matmul(key, { transposeB: true }).mul(0.25);
      return scores.softmax().matmul(x);
    },
  },
  {
    url: github("deepspeedai/DeepSpeed/issues/581"),
    name: "a layer norm's variance is narrowed after its epsilon is added",
    cause: /^underflow cast/,
    run: (isFixed) => {
      const tokens = tf.pad(draw([6, 16], 1, 1, "float16"), [
        [0, 2],
        [0, 0],
      ]);
      const hidden = linear("project", 16, 2, 0.25)(tokens);
      const normed = tf.nameScope("layer_norm", () => {
        const x = hidden.cast("float32");
        const centred = x.sub(x.mean(lastAxis));
        const variance = centred.square().mean(lastAxis).add(1e-12);
        if (isFixed) return centred.mul(variance.rsqrt()).cast("float16");
        const inverse = variance.cast("float16").rsqrt();
        return centred.cast("float16").mul(inverse);
      });
      return linear("output", 8, 3, 0.25)(normed);
    },
  },
  {
    url: github("pytorch/pytorch/issues/2470"),
    name: "a feature's variance is a mean square less a squared mean",
    cause: /^cancellation subtract/,
    run: (isFixed) => {
      const readings = stored(normal([32, 8], 1, 0.125).add(2281.4), "float32");
      const mean = readings.mean(0);
      const variance = isFixed
        ? readings.sub(mean).square().mean(0)
        : readings.square().mean(0).sub(mean.square());
      const standard = readings.sub(mean).div(variance.maximum(0).add(1e-5).sqrt());
      return linear("head", 2, 2, 0.3)(standard);
    },
  },
  {
    url: github("huggingface/transformers/pull/28163"),
    name: "queries and keys in the hundreds overflow their product",
    cause: /^overflow matmul/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "float16");
      const x = tf.layers.layerNorm({ name: "norm" })(draw([8, 32], 1, 1, "float16"));
      const query = linear("query", 32, 2, 18)(x).cast(dtype);
      const key = linear("key", 32, 3, 18)(x).cast(dtype);
      const scores = tf.nameScope("scores", () => query.matmul(key, { transposeB: true }));
      const masked = tf.where(causal(8), scores.div(Math.sqrt(32)), -Infinity);
      const context = masked
        .softmax()
        .cast("float16")
        .matmul(linear("value", 32, 4, 0.2)(x));
      return linear("head", 16, 5, 0.2)(context);
    },
  },
  {
    url: github("pytorch/pytorch/issues/43992"),
    name: "a squeeze-and-excitation pool adds up its pixels in float16",
    cause: /^(overflow|absorption) (reduceSum|sum)/,
    run: (isFixed) => {
      const x = stored(
        normal([1, 56 * 56, 8], 1, 6)
          .add(30)
          .relu(),
        "float16",
      );
      const pooled = tf.nameScope("pool", () =>
        isFixed ? x.mean(1) : x.sum({ axis: 1, accumulate: "float16" }).div(56 * 56),
      );
      const squeezed = linear("reduce", 4, 2, 0.05)(pooled).relu();
      const gate = linear("expand", 8, 3, 0.2)(squeezed).sigmoid();
      return x.mul(gate.expandDims(1));
    },
  },
  {
    url: github("huggingface/trl/issues/2564"),
    name: "a confident policy's odds are infinite",
    cause: /^(rounding exp|cancellation log1p)/,
    run: (isFixed) => {
      const hidden = draw([8, 16], 1, 1, "bfloat16");
      const logits = linear("head", 2, 2, 0.15)(hidden).add(tf.constant([7, 0], "bfloat16"));
      const [chosen, rejected] = logits.logSoftmax().unstack({ axis: 1 });
      const logOdds = (logProb: tf.Tensor) => {
        if (!isFixed) return logProb.sub(logProb.exp().neg().log1p());
        const wide = logProb.cast("float32");
        return wide.sub(wide.expm1().neg().log());
      };
      const margin = logOdds(rejected).sub(logOdds(chosen));
      return margin.logSigmoid().mean().neg();
    },
  },
  {
    url: github("pytorch/pytorch/issues/193040"),
    name: "a phase's gradient takes a reciprocal that it does not need",
    cause: /^overflow reciprocal/,
    run: (isFixed) => {
      const real = stored(uniform([16], 1).mul(2e-3).add(2e-3), "float16");
      const imaginary = stored(uniform([16], 2).mul(2e-3).add(2e-3), "float16");
      const error = tf.atan2(imaginary, real).sub(0.3);
      const power = real.square().add(imaginary.square());
      const over = (x: tf.Tensor) => (isFixed ? x.div(power) : x.mul(power.reciprocal()));
      const byImaginary = error.mul(over(real));
      const byReal = error.mul(over(imaginary)).neg();
      return tf.stack([byReal, byImaginary]);
    },
  },
  {
    url: github("pytorch/pytorch/issues/78774"),
    name: "gradients are divided by a world size of 1,024 before they are summed",
    cause: /^underflow divide/,
    run: (isFixed) => {
      const world = 1024;
      const local = stored(normal([world, 32], 1, 6e-6).add(normal([32], 2, 2.5e-5)), "float16");
      const before = isFixed ? Math.sqrt(world) : world;
      const sent = local.div(before);
      const reduced = sent.sum(0).cast("float32");
      return reduced.div(world / before);
    },
  },
  {
    url: github("pytorch/pytorch/issues/29429"),
    name: "a segmentation loss sums its pixels and their weights in float16",
    cause: /^overflow (reduceSum|sum)/,
    run: (isFixed) => {
      const pixels = 2 * 256 * 256;
      const logits = linear("classifier", 4, 1, 0.3)(draw([pixels, 2], 2, 1, "float16"));
      const picked = logits.logSoftmax().mul(tf.oneHot(classes(pixels, 4), 4).cast("float16"));
      const losses = picked.sum(-1).neg();
      if (isFixed) return losses.mean();
      const totalWeight = tf.onesLike(losses).sum();
      return losses.sum().div(totalWeight);
    },
  },
  {
    url: github("pytorch/pytorch/pull/57410"),
    name: "compressed gradients are summed before they are divided by the world size",
    cause: /^overflow add/,
    run: (isFixed) => {
      const [world, lossScale] = [16, 8192];
      const weights = new tf.Variable(normal([8, 1], 1), { name: "weights" });
      const sent = Array.from({ length: world }, (_, rank) => {
        const x = normal([64, 8], 10 + rank);
        const scaledLoss = (w: tf.Tensor) => x.matmul(w).square().mean().mul(lossScale);
        const compressed = tf.grad(scaledLoss)(weights).cast("float16");
        return isFixed ? compressed.div(world) : compressed;
      });
      const total = sent.reduce((sum, gradient) => sum.add(gradient));
      const mean = isFixed ? total : total.div(world);
      weights.assignSub(mean.cast("float32").mul(0.1 / lossScale));
      return weights;
    },
  },
  {
    url: github("vllm-project/vllm/pull/54705"),
    name: "an fp8 cache with a scale of one clips the largest values",
    cause: /^overflow (cast|clipByValue)/,
    run: (isFixed) => {
      const x = draw([24, 16], 1, 1, "bfloat16");
      const gains = tf.constant([500, 20, 20, 20, 20, 20, 20, 20], "bfloat16");
      const values = linear("value", 8, 2, 0.25)(x).mul(gains);
      const scale = isFixed ? 3 : 1;
      const cache = values.cast("float32").div(scale).cast("float8_e4m3fn", { saturate: true });
      const read = cache.cast("float32").mul(scale).cast("bfloat16");
      const scores = x.matmul(x, { transposeB: true }).mul(0.25);
      return scores.softmax().matmul(read);
    },
  },
  {
    url: github("vllm-project/speculators/pull/765"),
    name: "norms' gains are still exactly one after training",
    cause: /^lostUpdate Adam/,
    run: (isFixed) => {
      const norm = tf.layers.rmsNorm({ name: "input_norm" });
      const head = linear("head", 4, 1, 0.02);
      const x = draw([32, 16], 2, 1, "bfloat16");
      const optimizer = new tf.train.AdamOptimizer(1e-3, { beta2: 0.95, masterWeights: isFixed });
      const loss = () =>
        tf.losses.sparseSoftmaxCrossEntropy(classes(32, 4), head(norm(x)).cast("float32"));
      train(optimizer, loss, 60);
      return norm.variables[0];
    },
  },
  {
    url: github("huggingface/transformers/issues/31293"),
    name: "an adapter is merged into 4-bit weights and disappears",
    cause: /^(absorption|lostUpdate|rounding) (fakeQuantize|quantize)/,
    run: (isFixed) => {
      const base = stored(
        tf.quant.fakeQuantize(normal([64, 16], 1, 0.02), "nf4", { axis: 0 }),
        "float32",
      );
      const delta = normal([64, 4], 2, 0.02).matmul(normal([4, 16], 3, 0.01));
      const sum = base.add(delta);
      const merged = isFixed ? sum : tf.quant.fakeQuantize(sum, "nf4", { axis: 0 });
      const x = normal([8, 64], 4);
      return x.matmul(merged).sub(x.matmul(base));
    },
  },
  {
    url: github("huggingface/sentence-transformers/pull/3893"),
    name: "a reranker's best documents all score one",
    cause: /^rounding (sigmoid|topK|argsort)/,
    run: (isFixed) => {
      const pairs = draw([12, 16], 1, 1, "bfloat16");
      const logits = linear("classifier", 1, 2, 0.3)(pairs).add(7).reshape([-1]);
      const scores = logits.cast(wideIf(isFixed, "bfloat16")).sigmoid();
      return scores.topK(5).indices;
    },
  },
];
