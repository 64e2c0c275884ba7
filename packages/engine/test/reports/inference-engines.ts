import * as tf from "../../src/index.ts";
import { normal, repeat, train, wideIf } from "../precision.ts";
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

export const INFERENCE_ENGINES: Report[] = [
  {
    url: github("huggingface/transformers/pull/28673"),
    name: "autocast narrows the queries and keys that were widened for it",
    cause: /^overflow matmul/,
    run: (isFixed) => {
      const norm = tf.layers.layerNorm({ name: "norm" });
      const [query, key] = [linear("query", 80, 1, 16), linear("key", 80, 2, 16)];
      const [value, head] = [linear("value", 16, 3, 0.2), linear("head", 8, 4, 0.2)];
      const x = normal([12, 32], 5);
      return tf.autocast("float16", () => {
        const hidden = norm(x);
        const q = query(hidden).cast("float32");
        const k = key(hidden).cast("float32");
        const product = () => q.matmul(k, { transposeB: true });
        const scores = tf.nameScope("scores", () =>
          isFixed ? tf.autocast(null, product) : product(),
        );
        const scaled = scores.div(Math.sqrt(80));
        const weights = tf.softmax(tf.where(causal(12), scaled, -Infinity));
        return head(weights.matmul(value(hidden)));
      });
    },
  },
  {
    url: github("vllm-project/vllm/pull/17364"),
    name: "the residual stream outgrows float16 and every token comes out the same",
    cause: /^overflow add/,
    run: (isFixed) => {
      const outlier = tf.oneHot(3, 32);
      let residual = draw([6, 32], 1, 60, "float16").cast(wideIf(isFixed, "float16"));
      const massive = stored(outlier.mul(19000), "float16");
      repeat(4, (i) => {
        const norm = tf.layers.rmsNorm({ name: `norm${i}` });
        const mlp = linear(`mlp${i}`, 32, 10 + i, 150);
        const hidden = norm(residual).cast("float16");
        const branch = mlp(hidden).add(massive);
        residual = residual.add(branch.cast(residual.dtype));
      });
      const final = tf.layers.rmsNorm({ name: "final" })(residual);
      return linear("head", 20, 2, 0.3)(final.cast("float16"));
    },
  },
  {
    url: github("pytorch/pytorch/issues/41527"),
    name: "a layer norm's epsilon vanishes and a row of zeros becomes NaN",
    cause: /^underflow (constant|add|cast)/,
    run: (isFixed) => {
      const table = tf.concat([tf.zeros([1, 10], "float16"), draw([7, 10], 1, 1, "float16")], 0);
      const embedded = tf.gather(table, tf.constant([3, 5, 1, 6, 0, 0], "int32"));
      const normalized = tf.nameScope("layerNorm", () => {
        const x = embedded.cast(wideIf(isFixed, "float16"));
        const centred = x.sub(x.mean(lastAxis));
        const variance = centred.square().mean(lastAxis);
        const inverse = variance.add(1e-12).rsqrt();
        return centred.mul(inverse).cast("float16");
      });
      return linear("dense", 4, 2, 0.3)(normalized);
    },
  },
  {
    url: github("huggingface/transformers/issues/48428"),
    name: "TF32 rounds the positions in the rotary product",
    cause: /^(rounding|absorption) (matmul|cast|fakeQuantize)/,
    run: (isFixed) => {
      const positions = tf.range(8192, 8256).cast("float32").reshape([64, 1]);
      const rates = Array.from({ length: 8 }, (_, i) => 1e6 ** (-i / 8));
      const frequencies = tf.constant([rates], "float32");
      const [query, key] = [linear("query", 16, 1, 0.25), linear("key", 16, 2, 0.25)];
      const x = normal([64, 16], 3);
      return tf.autocast(tf.quant.recipes.tf32, () => {
        const angles = tf.nameScope("rotary", () =>
          isFixed ? positions.mul(frequencies) : positions.matmul(frequencies),
        );
        const [cos, sin] = [angles.cos(), angles.sin()];
        const [q, k] = [query(x), key(x)].map((heads) => {
          const [a, b] = heads.split(2, { axis: -1 });
          const first = a.mul(cos).sub(b.mul(sin));
          const second = b.mul(cos).add(a.mul(sin));
          return tf.concat([first, second], -1);
        });
        const scores = q.matmul(k, { transposeB: true }).div(4);
        return tf.softmax(scores).matmul(x);
      });
    },
  },
  {
    url: github("modelscope/DiffSynth-Studio/pull/1501"),
    name: "the last timestep rounds up to 1,000 and falls off the noise table",
    cause: /^(rounding|absorption) cast/,
    run: (isFixed) => {
      const betas = tf.linspace(0.00085 ** 0.5, 0.012 ** 0.5, 1000).square();
      const kept = tf.cumprod(tf.sub(1, betas));
      const sampled = tf.constant([999, 120, 37, 240], "float32");
      const timesteps = sampled.cast("bfloat16");
      const whole = timesteps.cast("int32");
      const index = isFixed ? whole.minimum(999) : whole;
      // The thread's lookup throws. This one gives a row of zeros, so that there is a result.
      const alpha = tf.oneHot(index, 1000).mul(kept).sum(lastAxis);
      const signal = normal([4, 16], 1).mul(alpha.sqrt());
      const noise = normal([4, 16], 2).mul(tf.sub(1, alpha).sqrt());
      return { alpha, noisy: signal.add(noise) };
    },
  },
  {
    url: github("vllm-project/vllm/pull/890"),
    name: "a temperature near zero sends the best logits to infinity",
    cause: /^overflow divide/,
    run: (isFixed) => {
      const norm = tf.layers.rmsNorm({ name: "norm" });
      const head = linear("head", 200, 1, 0.6);
      const logits = head(norm(draw([3, 32], 2, 1, "float16")));
      return tf.nameScope("sampler", () => {
        const tempered = logits.cast(wideIf(isFixed, "float16")).div(1e-4);
        return tf.softmax(tempered.cast("float32"));
      });
    },
  },
  {
    url: github("linkedin/Liger-Kernel/issues/512"),
    name: "a chunked loss adds up the head's gradient in bfloat16",
    cause: /^absorption (add|assignAdd)/,
    run: (isFixed) => {
      const chunks = 512;
      const kernel = draw([8, 16], 1, 0.2, "bfloat16");
      const hidden = stored(normal([chunks, 4, 8], 2, 0.5).add(1), "bfloat16");
      const targets = tf.oneHot(classes(4, 3), 16);
      const dtype = wideIf(isFixed, "bfloat16");
      let gradient = tf.zeros([8, 16], dtype);
      for (const chunk of hidden.unstack()) {
        const logits = chunk.matmul(kernel).cast("float32");
        const error = tf.softmax(logits).sub(targets);
        const share = error.div(4 * chunks).cast("bfloat16");
        const part = chunk.matmul(share, { transposeA: true });
        gradient = gradient.add(part.cast(dtype));
      }
      return gradient.cast("bfloat16");
    },
  },
  {
    url: github("fla-org/flash-linear-attention/pull/676"),
    name: "a norm's bfloat16 gains never leave one",
    cause: /^lostUpdate /,
    run: (isFixed) => {
      const norm = tf.layers.rmsNorm({ name: "norm", dtype: wideIf(isFixed, "bfloat16") });
      const [up, head] = [linear("up", 16, 1, 0.02), linear("head", 4, 2, 0.02)];
      const x = draw([32, 16], 3, 1, "bfloat16");
      const optimizer = new tf.train.AdamOptimizer(1e-3, { beta2: 0.95, slotDtype: "float32" });
      const loss = () => {
        const hidden = norm(x).cast("bfloat16");
        const logits = head(up(hidden).silu()).cast("float32");
        return tf.losses.sparseSoftmaxCrossEntropy(classes(32, 4), logits);
      };
      train(optimizer, loss, 30);
      return norm.getWeights()[0];
    },
  },
  {
    url: github("tensorflow/tensorflow/issues/38357"),
    name: "gradients overflow even at the lowest loss scale, so every step is skipped",
    cause: /^overflow (cast|matmul|multiply)/,
    run: (isFixed) => {
      const [body, head] = [linear("body", 16, 1, 0.3), linear("head", 1, 2, 0.3)];
      const x = normal([64, 8], 3);
      const y = x.matmul(normal([8, 1], 4, 0.5));
      const adam = new tf.train.AdamOptimizer(0.02);
      // The reported scaler cannot go below 1, which is where it ends up.
      const options = isFixed ? { initialScale: 2 ** -8 } : { initialScale: 1, dynamic: false };
      const optimizer = new tf.train.LossScaleOptimizer(adam, options);
      const loss = () => {
        const predicted = tf.autocast("float16", () => head(body(x).relu()));
        const error = tf.losses.meanSquaredError(y, predicted.cast("float32"));
        return error.mul(1e6);
      };
      return train(optimizer, loss, 15);
    },
  },
  {
    url: github("Dao-AILab/flash-attention/pull/2250"),
    name: "a short accumulator stops taking in the values of a long context",
    cause: /^absorption matmul/,
    run: (isFixed) => {
      const keys = 65536;
      const accumulate = tf.floatFormat({ exponentBits: 8, mantissaBits: 13 });
      const p = stored(uniform([2, keys], 1).mul(0.9).add(0.1), "float8_e4m3fn").cast("float32");
      const v = stored(normal([keys, 4], 2, 0.3).add(1), "float8_e4m3fn").cast("float32");
      return tf.nameScope("context", () => {
        const total = p.sum(lastAxis);
        if (!isFixed) return p.matmul(v, { accumulate }).div(total);
        const pTiles = p.reshape([2, -1, 128]).transpose([1, 0, 2]);
        const tiles = pTiles.matmul(v.reshape([-1, 128, 4]), { accumulate });
        return tiles.sum(0).div(total);
      });
    },
  },
  {
    url: github("pytorch/ao/issues/1766"),
    name: "an e5m2 scale is worked out in float16",
    cause: /^overflow divide/,
    run: (isFixed) => {
      const activations = linear("up", 32, 1, 0.015)(draw([8, 16], 2, 1, "float16")).relu();
      const restored = tf.nameScope("toFloat8", () => {
        const x = activations.cast(wideIf(isFixed, "float16"));
        const scale = tf.div(57344, x.abs().max());
        const codes = x.mul(scale).cast("float8_e5m2", { saturate: true });
        return codes.cast(x.dtype).div(scale);
      });
      return linear("down", 16, 3, 0.2)(restored.cast("float16"));
    },
  },
  {
    url: github("flashinfer-ai/flashinfer/pull/3803"),
    name: "the chosen experts' sigmoids are all zero and are divided by their sum",
    cause: /^underflow sigmoid/,
    run: (isFixed) => {
      const shift = tf.oneHot(2, 6).mul(-120).reshape([6, 1]);
      const logits = stored(normal([6, 16], 1, 2).add(shift), "bfloat16");
      const bias = normal([16], 2, 0.3).add(12);
      const gates = tf.nameScope("router", () => {
        const scores = logits.cast("float32").sigmoid();
        const { indices } = scores.add(bias).topK({ k: 4 });
        const chosen = scores.mul(tf.oneHot(indices, 16).sum(1));
        const total = chosen.sum(lastAxis);
        return chosen.div(isFixed ? total.add(1e-20) : total).mul(2.5);
      });
      const experts = normal([6, 16, 8], 3);
      return experts.mul(gates.expandDims(-1)).sum(1);
    },
  },
  {
    url: github("MakazhanAlpamys/Soup/issues/342"),
    name: "a policy ratio overflows at a padded position and the gradient is NaN",
    cause: /^overflow exp/,
    run: (isFixed) => {
      const head = linear("head", 12, 1, 0.3);
      const hidden = normal([16, 8], 2);
      const tokens = tf.oneHot(classes(16, 12), 12);
      const logProbabilities = () => tf.logSoftmax(head(hidden)).mul(tokens).sum(-1);
      const mask = tf.range(16).less(14).cast("float32");
      const stale = tf.sub(1, mask).mul(100);
      const old = stored(logProbabilities().sub(stale), "float32");
      const advantages = tf.constant([...Array(8).fill(-0.8), ...Array(8).fill(0.8)], "float32");
      const loss = () => {
        const logRatio = logProbabilities().sub(old);
        const ratio = (isFixed ? logRatio.mul(mask) : logRatio).exp();
        const clipped = ratio.clipByValue(0.8, 1.2);
        const gain = ratio.mul(advantages).minimum(clipped.mul(advantages));
        return gain.mul(mask).sum().div(-14);
      };
      return train(new tf.train.AdamOptimizer(1e-3), loss, 3);
    },
  },
  {
    url: github("google/flax/issues/1491"),
    name: "batch norm's variance comes out negative on flat synthetic images",
    cause: /^cancellation subtract/,
    run: (isFixed) => {
      const images = normal([4, 8, 8, 3], 1, 0.02).add(200);
      const kernelInitializer = tf.randomNormalInitializer({ stddev: 0.3, seed: 2 });
      const features = tf.layers.conv2d(16, 3, { name: "stem", kernelInitializer })(images);
      const axis = [0, 1, 2];
      const normalized = tf.nameScope("batchNorm", () => {
        const mean = features.mean({ axis });
        const centred = features.sub(mean);
        const variance = isFixed
          ? centred.square().mean({ axis })
          : features.square().mean({ axis }).sub(mean.square());
        return centred.mul(variance.add(1e-5).rsqrt());
      });
      return linear("head", 4, 3, 0.3)(normalized.relu());
    },
  },
  {
    url: github("apache/mxnet/issues/17703"),
    name: "an embedding's gradient stops growing at 32",
    cause: /^absorption .*scatter/i,
    run: (isFixed) => {
      const count = 50000;
      const dtype = wideIf(isFixed, "float16");
      const tokens = classes(count, 4);
      const upstream = stored(normal([count, 2], 1, 0.001).add(0.01), "float16");
      const gradient = new tf.Variable(tf.ones([4, 2], dtype), { name: "embeddingGradient" });
      tf.scatterAdd(gradient, tokens, upstream.cast(dtype));
      return gradient.cast("float16");
    },
  },
  {
    url: github("vllm-project/vllm-ascend/pull/17068"),
    name: "a router's bfloat16 logits choose the wrong experts",
    cause: /^(rounding|absorption) (matmul|topK)/,
    run: (isFixed) => {
      const hidden = stored(normal([64, 64], 1).add(1), "bfloat16");
      const gate = stored(normal([64, 128], 2, 0.02).sub(0.06), "bfloat16");
      const gates = tf.nameScope("router", () => {
        const logits = isFixed
          ? hidden.matmul(gate, { outputType: "float32" })
          : hidden.matmul(gate).cast("float32");
        const { values, indices } = logits.topK({ k: 8 });
        const weights = tf.softmax(values).expandDims(-1);
        return tf.oneHot(indices, 128).mul(weights).sum(1);
      });
      return gates.matmul(normal([128, 16], 3));
    },
  },
  {
    url: github("Tencent-Hunyuan/UniRL/pull/438"),
    name: "a noise level is rounded before it is scaled and embedded",
    cause: /^rounding (cast|multiply)/,
    run: (isFixed) => {
      const levels = Array.from({ length: 10 }, (_, i) => 1 - i / 10);
      const shifted = levels.map((level) => (5 * level) / (1 + 4 * level));
      const sigmas = tf.constant(shifted, "float32").reshape([10, 1]);
      const timesteps = sigmas.cast(wideIf(isFixed, "bfloat16")).mul(1000);
      const embedding = tf.nameScope("timeEmbedding", () => {
        const exponents = tf
          .range(16)
          .cast("float32")
          .mul(-Math.log(1e4) / 16);
        const angles = timesteps.cast("float32").mul(exponents.exp());
        return tf.concat([angles.cos(), angles.sin()], -1);
      });
      const [first, second] = [linear("first", 32, 1, 0.25), linear("second", 16, 2, 0.25)];
      return tf.autocast("bfloat16", () => second(first(embedding).silu()));
    },
  },
  {
    url: github("NVIDIA/Model-Optimizer/issues/1633"),
    name: "an exported NVFP4 block scale is past e4m3's range and becomes NaN",
    cause: /^overflow cast/,
    run: (isFixed) => {
      const calibrated = normal([16, 4, 16], 1, 0.02);
      const weights = calibrated.mul(1.06);
      const restored = tf.nameScope("export", () => {
        const outer = calibrated
          .abs()
          .max()
          .div(6 * 448);
        const wanted = weights.abs().max(lastAxis).div(outer.mul(6));
        const scales = (isFixed ? wanted.minimum(448) : wanted).cast("float8_e4m3fn");
        const step = scales.cast("float32").mul(outer);
        const codes = weights.div(step).clipByValue(-6, 6).cast("float4_e2m1fn");
        return codes.cast("float32").mul(step);
      });
      return normal([8, 64], 2).matmul(restored.reshape([16, 64]), { transposeB: true });
    },
  },
];
