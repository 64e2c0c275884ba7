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
    url: github("huggingface/transformers/issues/5651"),
    name: "a feed-forward layer's second product passes 65,504 in fine-tuning",
    cause: /^overflow matmul/,
    run: (isFixed) => {
      const norm = tf.layers.rmsNorm({ name: "norm" });
      const [wi, wo] = [linear("wi", 64, 1, 25), linear("wo", 16, 2, 46)];
      const [finalNorm, head] = [tf.layers.rmsNorm({ name: "final" }), linear("head", 4, 3, 0.3)];
      const x = normal([16, 16], 4);
      const optimizer = new tf.train.LossScaleOptimizer(new tf.train.AdamOptimizer(1e-3));
      const forward = () => {
        const inner = wi(norm(x)).relu();
        const hidden = x.add(wo(inner));
        return tf.losses.sparseSoftmaxCrossEntropy(classes(16, 4), head(finalNorm(hidden)));
      };
      return train(optimizer, () => tf.autocast(isFixed ? null : "float16", forward), 3);
    },
  },
  {
    url: github("NVIDIA/TransformerEngine/pull/786"),
    name: "a tiny maximum gives an fp8 scale of infinity",
    cause: /^overflow divide/,
    run: (isFixed) => {
      const gradient = normal([8, 32], 1).relu().mul(1e-37);
      const amax = gradient.abs().max();
      const wanted = tf.div(448, amax);
      const scale = isFixed ? wanted.minimum(3.4e38) : wanted;
      const codes = gradient.mul(scale).cast("float8_e4m3fn", { saturate: true });
      const restored = codes.cast("float32").div(scale);
      return restored.matmul(normal([32, 8], 2));
    },
  },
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
    url: github("NVIDIA/Megatron-LM/pull/7081"),
    name: "experts' token counts are summed over ranks in bfloat16",
    cause: /^(absorption|rounding) (add|cast)/,
    run: (isFixed) => {
      const local = uniform([64, 32], 1).mul(68).add(608).floor();
      const counts = stored(local, "float32").cast(wideIf(isFixed, "bfloat16"));
      const total = counts.unstack().reduce((sum, rank) => sum.add(rank));
      const offset = total.mean().sub(total);
      const bias = new tf.Variable(tf.zeros([32]), { name: "expert_bias" });
      bias.assignAdd(offset.sign().cast("float32").mul(1e-3));
      return bias;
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
    url: github("pytorch/pytorch/issues/43211"),
    name: "the 3-norm of small values has no gradient",
    cause: /^underflow pow/,
    run: (isFixed) => {
      const small = draw([4, 8], 1, 1e-4, "float16");
      const penalty = (x: tf.Tensor) => {
        const cubes = x.cast(wideIf(isFixed, "float16")).abs().pow(3);
        const norms = cubes.sum(-1).pow(1 / 3);
        return norms.sum();
      };
      return tf.grad(penalty)(small);
    },
  },
  {
    url: github("pytorch/pytorch/issues/15681"),
    name: "a Gumbel density is taken by way of its uniform variable",
    cause: /^underflow exp/,
    run: (isFixed) => {
      const location = linear("location", 1, 1, 0.05)(normal([6, 4], 2));
      const observed = tf.constant([[0.3], [1.5], [-5], [-1], [2.2], [-2]]);
      const z = observed.sub(location);
      const rate = z.neg().exp();
      if (isFixed) return z.add(rate).mean();
      const level = rate.neg().exp();
      const logDensity = level.log().add(rate.log());
      return logDensity.mean().neg();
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
    url: github("pytorch/pytorch/issues/69512"),
    name: "every cosine similarity is zero",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const encoder = linear("encoder", 512, 1, 0.25);
      const [a, b] = [2, 3].map((seed) => encoder(draw([8, 16], seed, 1, "float16")));
      const dot = a.mul(b).sum(-1);
      if (isFixed) return dot.div(a.norm({ axis: -1 })).div(b.norm({ axis: -1 }));
      const [aSquared, bSquared] = [a, b].map((x) => x.square().sum(-1));
      const lengths = aSquared.mul(bSquared).sqrt();
      return dot.div(lengths);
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
];
