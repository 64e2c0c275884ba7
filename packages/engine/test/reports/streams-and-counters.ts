import * as tf from "../../src/index.ts";
import { normal, repeat, train, wideIf } from "../precision.ts";
import { classes, draw, github, linear, type Report, stored, uniform } from "./report.ts";

export const STREAMS_AND_COUNTERS: Report[] = [
  {
    url: github("huggingface/transformers/pull/19229"),
    name: "an encoder's residual stream outgrows float16",
    cause: /^overflow add/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "float16");
      let hidden = draw([8, 16], 1, 9000, "float16").cast(dtype);
      repeat(4, (i) =>
        tf.nameScope(`block${i}`, () => {
          const normed = tf.layers.rmsNorm()(hidden);
          const inner = linear("wi", 32, 10 + i, 10)(normed).gelu();
          hidden = hidden.add(linear("wo", 16, 20 + i, 85)(inner));
        }),
      );
      return tf.layers.rmsNorm({ name: "final" })(hidden);
    },
  },
  {
    url: github("NVIDIA/Megatron-LM/issues/1482"),
    name: "a router's balancing bias stops moving",
    cause: /^(absorption|lostUpdate) (assignAdd|add)/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "bfloat16");
      const bias = new tf.Variable(tf.fill([8], 0.75).cast(dtype), { name: "expert_bias" });
      const router = linear("router", 8, 1, 0.1);
      const favour = tf.linspace(-0.4, 0.4, 8);
      let load = tf.zeros([8]);
      repeat(100, (step) => {
        const scores = router(normal([128, 16], 10 + step))
          .add(favour)
          .sigmoid();
        const chosen = scores.add(bias.cast("float32")).argmax(-1);
        load = tf.oneHot(chosen, 8).cast("float32").sum(0);
        const direction = load.mean().sub(load).sign();
        bias.assignAdd(direction.mul(1e-3).cast(dtype));
      });
      return load;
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
    url: github("huggingface/transformers/issues/25938"),
    name: "a matcher's cost adds up every point of a mask in one product",
    cause: /^overflow matmul/,
    run: (isFixed) => {
      const points = 121_445;
      const logits = normal([2, points], 1).sub(2);
      const masks = uniform([points, 2], 2).less(0.5).cast("float32");
      return tf.autocast("float16", () => {
        const divisor = isFixed ? points : 1;
        const ifInside = logits.neg().softplus().div(divisor);
        const ifOutside = logits.softplus().div(divisor);
        const cost = ifInside.matmul(masks).add(ifOutside.matmul(tf.sub(1, masks)));
        return isFixed ? cost : cost.cast("float32").div(points);
      });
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
    url: github("pytorch/pytorch/issues/124783"),
    name: "a float32 histogram stops at 2 to the 24th",
    cause: /^absorption scatterAdd/,
    run: (isFixed) => {
      const dtype = isFixed ? "float64" : "float32";
      const counts = new tf.Variable(tf.constant([2 ** 24 - 2000, 1_447_240], dtype), {
        name: "counts",
      });
      repeat(3, (step) => {
        const labels = uniform([20_000], step).less(0.08).cast("int32");
        tf.scatterAdd(counts, labels, tf.ones([20_000], dtype));
      });
      return counts;
    },
  },
  {
    url: github("pytorch/pytorch/issues/96429"),
    name: "a sampling grid is turned into pixels in float16",
    cause: /^(rounding (add|multiply|subtract|floor)|cancellation subtract)/,
    run: (isFixed) => {
      const size = 192;
      const image = draw([size, 3], 1, 1, "float16");
      const grid = stored(tf.range(112).mul(2).add(1).div(112).sub(1), "float16");
      const dtype = wideIf(isFixed, "float16");
      const stretched = grid.cast(dtype).add(1).mul(size);
      const pixel = stretched.sub(1).div(2);
      const left = pixel.floor();
      const share = pixel.sub(left).expandDims(1);
      const [a, b] = [0, 1].map((offset) =>
        image.gather(left.cast("int32").add(offset)).cast(dtype),
      );
      return a.mul(tf.sub(1, share)).add(b.mul(share)).cast("float16");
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
