import * as tf from "../../src/index.ts";
import { half, normal, repeat, train, wideIf } from "../precision.ts";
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

export const TRAINING_LIBRARIES: Report[] = [
  {
    url: github("huggingface/transformers/issues/17433"),
    name: "a padded query's masked scores all become minus infinity",
    cause: /^overflow add/,
    run: (isFixed) => {
      const [query, key] = [linear("query", 16, 1, 0.9), linear("key", 16, 2, 0.9)];
      const [value, output] = [linear("value", 16, 3, 0.25), linear("output", 16, 4, 0.25)];
      const x = draw([8, 16], 5, 1, "float16");
      const isToken = tf.range(8).greaterEqual(2);
      const visible = tf.logicalAnd(causal(8), isToken);
      const mask = tf.where(visible, half(0), half(-65504));
      const keyBias = half(-2.5);
      return tf.nameScope("attention", () => {
        const q = query(x).mul(0.1).add(1);
        const k = key(x).mul(0.1).add(keyBias);
        const scores = q.matmul(k, { transposeB: true });
        const dtype = wideIf(isFixed, "float16");
        const masked = scores.cast(dtype).add(mask.cast(dtype));
        const weights = tf.softmax(masked).cast("float16");
        return x.add(output(weights.matmul(value(x))));
      });
    },
  },
  {
    url: github("huggingface/transformers/pull/46277"),
    name: "a vision pooler scales its features past 65,504 before it standardizes them",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const level = uniform([32], 1).mul(2000).add(300);
      const patches = stored(normal([6, 4, 32], 2, 500).add(level), "float16");
      const centre = stored(level.mul(34).minimum(60000), "float16");
      const gain = half(1e-4);
      const projector = linear("projector", 16, 3, 0.2);
      const dtype = wideIf(isFixed, "float16");
      const features = tf.nameScope("pooler", () => {
        const pooled = patches.mean(1).cast(dtype);
        const scaled = pooled.mul(Math.sqrt(1152));
        const centred = scaled.sub(centre.cast(dtype));
        return centred.mul(gain.cast(dtype)).cast("float16");
      });
      return projector(features);
    },
  },
  {
    url: github("pytorch/pytorch/issues/85791"),
    name: "a cross-entropy sums a whole batch in float16 before it divides",
    cause: /^overflow reduceSum/,
    run: (isFixed) => {
      const [batch, length, vocabulary] = [20, 1025, 40];
      const head = linear("head", vocabulary, 1, 0.2);
      const logits = head(draw([batch * length, 4], 2, 1, "float16"));
      const labels = classes(batch * length, vocabulary);
      return tf.nameScope("crossEntropy", () => {
        const losses = tf.nn.sparseSoftmaxCrossEntropyWithLogits(labels, logits);
        const total = losses.cast(wideIf(isFixed, "float16")).sum();
        return total.div(batch * length);
      });
    },
  },
  {
    url: github("pytorch/pytorch/issues/65298"),
    name: "the product of two squared norms overflows and every cosine is zero",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const encoder = linear("encoder", 2048, 1, 0.25);
      const views = normal([10, 16], 2);
      let a = encoder(stored(views, "float16"));
      let b = encoder(stored(views.add(normal([10, 16], 3, 0.7)), "float16"));
      if (isFixed) [a, b] = [a, b].map((x) => x.div(tf.norm(x, lastAxis)));
      return tf.nameScope("cosine", () => {
        const dot = a.mul(b).sum(-1);
        const [aa, bb] = [a.square().sum(-1), b.square().sum(-1)];
        const both = aa.mul(bb);
        return dot.div(both.sqrt());
      });
    },
  },
  {
    url: github("speechbrain/speechbrain/issues/1129"),
    name: "a relative length of one token is truncated to none",
    cause: /^rounding (divide|multiply|cast)/,
    run: (isFixed) => {
      const longest = 41;
      const relative = tf.constant([41, 1, 30, 12], "float32").div(longest);
      const absolute = relative.mul(longest);
      const lengths = (isFixed ? absolute.round() : absolute).cast("int32");
      const mask = tf.range(longest).cast("int32").less(lengths.expandDims(1)).cast("float32");
      const logits = linear("head", 6, 1, 0.3)(normal([4, longest, 8], 2));
      const labels = classes(4 * longest, 6).reshape([4, longest]);
      const losses = tf.nn.sparseSoftmaxCrossEntropyWithLogits(labels, logits);
      return losses.mul(mask).sum(-1);
    },
  },
  {
    url: github("hpcaitech/Open-Sora/pull/523"),
    name: "a video's height times its width overflows in the timestep shift",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "float16");
      const [height, width] = [half([360]).cast(dtype), half([640]).cast(dtype)];
      const times = tf.nameScope("timestepTransform", () => {
        const area = height.mul(width);
        const ratio = area.div(512).div(512).mul(15).sqrt();
        const t = tf.constant([1, 0.75, 0.5, 0.25, 0], dtype);
        const below = t.mul(ratio.sub(1)).add(1);
        return t.mul(ratio).div(below).unstack();
      });
      const velocity = linear("velocity", 16, 1, 0.2);
      let latents = draw([4, 16], 2, 1, "float16");
      repeat(4, (i) => {
        const dt = times[i].sub(times[i + 1]).cast("float16");
        latents = latents.add(velocity(latents).mul(dt));
      });
      return latents;
    },
  },
  {
    url: github("Lightning-AI/pytorch-lightning/issues/18620"),
    name: "an epoch's mean loss is added up in bfloat16",
    cause: /^absorption (add|assignAdd)/,
    run: (isFixed) => {
      const head = linear("head", 10, 1, 0.1);
      const logits = head(draw([600, 4, 8], 2, 1, "bfloat16"));
      const labels = classes(2400, 10).reshape([600, 4]);
      const losses = tf.nn.sparseSoftmaxCrossEntropyWithLogits(labels, logits).mean(-1);
      const dtype = wideIf(isFixed, "bfloat16");
      let total = tf.zeros([], dtype);
      for (const loss of losses.unstack()) {
        const weighted = loss.cast(dtype).mul(4);
        total = total.add(weighted);
      }
      return total.div(2400);
    },
  },
  {
    url: github("linkedin/Liger-Kernel/pull/1433"),
    name: "a distillation gradient is taken from logits that were rounded before they were widened",
    cause: /^(cancellation subtract|rounding matmul)/,
    run: (isFixed) => {
      const kernel = draw([32, 128], 1, 0.7, "bfloat16");
      const features = normal([16, 32], 2);
      const teacher = stored(features, "bfloat16");
      const student = stored(features.add(normal([16, 32], 3, 0.03)), "bfloat16");
      const project = (x: tf.Tensor) =>
        isFixed ? x.matmul(kernel, { outputType: "float32" }) : x.matmul(kernel).cast("float32");
      const logP = tf.logSoftmax(project(teacher));
      const divergence = (x: tf.Tensor) => {
        const logQ = tf.logSoftmax(project(x));
        const [p, q] = [logP.exp(), logQ.exp()];
        const logM = p.add(q).mul(0.5).log();
        const fromTeacher = p.mul(logP.sub(logM));
        const fromStudent = q.mul(logQ.sub(logM));
        return fromTeacher.add(fromStudent).sum().div(32);
      };
      return tf.grad(divergence)(student);
    },
  },
  {
    url: github("google-deepmind/optax/issues/1754"),
    name: "Adam divides zero by zero for the rows of an embedding that no token uses",
    cause: /^(hyperparameter|underflow|nan) .*adam/i,
    run: (isFixed) => {
      const table = new tf.Variable(draw([12, 8], 1, 0.1, "float16"), { name: "embeddings" });
      const tokens = classes(8, 8);
      const targets = draw([8, 8], 2, 2, "float16");
      const optimizer = new tf.train.AdamOptimizer(0.01, isFixed ? { slotDtype: "float32" } : {});
      const loss = () => {
        const error = tf.gather(table, tokens).sub(targets);
        return error.square().sum();
      };
      train(optimizer, loss, 3);
      return table.add(0);
    },
  },
  {
    url: github("ROCm/FlyDSL/pull/1020"),
    name: "the tail of the attention weights is lost in fp8 but still counted in their sum",
    cause: /^underflow cast/,
    run: (isFixed) => {
      const keys = 4096;
      const sink = tf.oneHot(0, keys).mul(8.5);
      const q = normal([4, 16], 1);
      const k = tf.concat([tf.zeros([1, 16]), normal([keys - 1, 16], 2)], 0);
      const v = stored(normal([keys, 8], 3, 0.25).add(1), "float8_e4m3fn");
      return tf.nameScope("attention", () => {
        const scores = q.matmul(k, { transposeB: true }).div(5).add(sink);
        const shifted = scores.sub(scores.max(lastAxis));
        const p = shifted.exp().mul(isFixed ? 256 : 1);
        const total = p.sum(lastAxis);
        const narrow = p.cast("float8_e4m3fn");
        const context = narrow.matmul(v, { outputType: "float32" });
        return context.div(total);
      });
    },
  },
  {
    url: github("dropbox/gemlite/issues/39"),
    name: "NVFP4's block scales become zero for small weights",
    cause: /^underflow cast/,
    run: (isFixed) => {
      const weights = normal([16, 4, 16], 1, 0.0015);
      const restored = tf.nameScope("quantize", () => {
        const wanted = weights.abs().max(lastAxis).div(6);
        const outer = isFixed ? wanted.max().div(448) : tf.constant(1, "float32");
        const scales = wanted.div(outer).cast("float8_e4m3fn");
        const codes = weights.div(wanted).cast("float4_e2m1fn");
        const step = scales.cast("float32").mul(outer);
        return codes.cast("float32").mul(step);
      });
      return normal([8, 64], 2).matmul(restored.reshape([16, 64]), { transposeB: true });
    },
  },
  {
    url: github("pytorch/ao/issues/3356"),
    name: "a padded row of zeros gets an fp8 scale of zero in LoRA training",
    cause: /^(nan|overflow) divide/,
    run: (isFixed) => {
      const isToken = tf.range(16).less(13).cast("float32").reshape([16, 1]);
      const x = normal([16, 32], 1).mul(isToken);
      const frozen = stored(normal([32, 8], 2, 0.2), "float8_e4m3fn");
      const [down, up] = [linear("loraA", 4, 3, 0.2), linear("loraB", 8, 4, 0.01)];
      const loss = () => {
        const amax = x.abs().max(lastAxis);
        const scale = (isFixed ? amax.maximum(1e-12) : amax).div(448);
        const codes = x.div(scale).cast("float8_e4m3fn", { saturate: true });
        const base = codes.matmul(frozen, { outputType: "float32" }).mul(scale);
        const logits = base.add(up(down(x)));
        return tf.losses.sparseSoftmaxCrossEntropy(classes(16, 8), logits);
      };
      return train(new tf.train.AdamWOptimizer(2e-4), loss, 3);
    },
  },
  {
    url: github("pytorch/executorch/pull/21417"),
    name: "a chunked recurrence inverts its cumulative decay",
    cause: /^(overflow|underflow) exp/,
    run: (isFixed) => {
      const x = normal([32, 16], 1);
      const [q, k, v] = ["query", "key", "value"].map((name, i) => linear(name, 8, 2 + i, 0.25)(x));
      const logDecay = linear("gate", 8, 5, 1.5)(x).softplus().mul(-1.5);
      return tf.nameScope("recurrence", () => {
        if (isFixed) {
          let state = tf.zeros([8, 8]);
          const [qs, ks, vs, decays] = [q, k, v, logDecay.exp()].map((rows) => rows.split(32));
          const outputs = qs.map((row, t) => {
            const written = ks[t].matmul(vs[t], { transposeA: true });
            state = state.mul(decays[t].transpose()).add(written);
            return row.matmul(state);
          });
          return tf.concat(outputs, 0);
        }
        const cumulative = tf.cumsum(logDecay);
        const keys = k.mul(cumulative.neg().exp());
        const queries = q.mul(cumulative.exp());
        const scores = queries.matmul(keys, { transposeB: true });
        return tf.where(causal(32), scores, 0).matmul(v);
      });
    },
  },
  {
    url: github("thinking-machines-lab/tinker-cookbook/pull/188"),
    name: "a preference loss takes the logarithm of a sigmoid that has underflowed",
    cause: /^underflow sigmoid/,
    run: (isFixed) => {
      const policy = linear("policy", 1, 1, 1);
      const [chosen, rejected] = [normal([8, 16], 2, 8), normal([8, 16], 3, 8)];
      const reference = tf.constant([[20], [-35], [5], [1400], [-10], [60], [0], [-25]], "float32");
      const loss = () => {
        const margin = policy(chosen).sub(policy(rejected));
        const scaled = margin.sub(reference).mul(0.1);
        const likelihood = isFixed ? tf.logSigmoid(scaled) : scaled.sigmoid().log();
        return likelihood.mean().neg();
      };
      return train(new tf.train.AdamOptimizer(1e-3), loss, 3);
    },
  },
  {
    url: github("keras-team/keras/issues/377"),
    name: "a cross-entropy's upper clip is one in float32",
    cause:
      /^(hyperparameter (constant|clipByValue|minimum)|rounding (constant|clipByValue|sigmoid))/,
    run: (isFixed) => {
      const model = tf.layers.sequential([
        linear("hidden", 16, 1, 1),
        tf.relu,
        linear("out", 1, 2, 1.2),
      ]);
      const x = normal([32, 8], 3);
      const y = stored(model(x).greater(0), "float32");
      const epsilon = isFixed ? 1e-7 : 1e-9;
      const loss = () => {
        const p = model(x).sigmoid();
        const clipped = p.clipByValue(epsilon, 1 - epsilon);
        const positive = y.mul(clipped.log());
        const negative = tf.sub(1, y).mul(tf.sub(1, clipped).log());
        return positive.add(negative).mean().neg();
      };
      return train(new tf.train.GradientDescentOptimizer(0.05), loss, 3);
    },
  },
  {
    url: github("tenstorrent/tt-xla/issues/5332"),
    name: "a vocoder's phase is stored in bfloat16 and its sines turn to noise",
    cause: /^(rounding|absorption) (cast|cumsum)/,
    run: (isFixed) => {
      const pitch = tf.linspace(180, 220, 12000).cast("float32").reshape([-1, 1]);
      const harmonics = tf.constant([1, 2, 3, 4], "float32");
      const sines = tf.nameScope("sineGenerator", () => {
        const increments = pitch.mul(harmonics).mul((2 * Math.PI) / 24000);
        const phase = tf.cumsum(increments).cast(wideIf(isFixed, "bfloat16"));
        return phase.sin().mul(0.1).cast("bfloat16");
      });
      return linear("merge", 1, 1, 0.7)(sines).tanh();
    },
  },
  {
    url: github("young-geng/EasyLM/pull/50"),
    name: "an RMS norm squares a massive activation and returns zeros",
    cause: /^overflow square/,
    run: (isFixed) => {
      const massive = tf
        .oneHot(5, 32)
        .mul(tf.oneHot(classes(8, 4), 4).at(":, :1"))
        .mul(1200);
      const x = stored(normal([8, 32], 1, 3).add(massive), "float16");
      const normalized = tf.nameScope("rmsNorm", () => {
        const wide = x.cast(wideIf(isFixed, "float16"));
        const power = wide.square().mean(lastAxis);
        const inverse = power.add(1e-6).rsqrt();
        return wide.mul(inverse).cast("float16");
      });
      const kernel = draw([32, 16], 2, 0.8, "float16");
      const likeliest = x.cast("float32").matmul(kernel.cast("float32")).argmax(-1);
      const labels = tf.constant(likeliest.cast("int32").arraySync(), "int32");
      const logits = normalized.matmul(kernel).cast("float32");
      return tf.nn.sparseSoftmaxCrossEntropyWithLogits(labels, logits);
    },
  },
  {
    url: github("HabanaAI/vllm-fork/pull/503"),
    name: "ALiBi's biases are too coarse in bfloat16 on a long sequence",
    cause: /^(rounding|absorption) (cast|multiply|add)/,
    run: (isFixed) => {
      const length = 2048;
      const dtype = wideIf(isFixed, "bfloat16");
      const slopes = tf.constant([[0.5], [0.25], [0.125], [0.0625]], "float32");
      const positions = tf.range(length).cast("float32");
      const bias = slopes.mul(positions).cast(dtype);
      const q = draw([4, 16], 1, 0.25, "bfloat16");
      const [k, v] = [draw([length, 16], 2, 1, "bfloat16"), draw([length, 16], 3, 1, "bfloat16")];
      return tf.nameScope("attention", () => {
        const scores = q.matmul(k, { transposeB: true }).cast("float32");
        const weights = tf.softmax(scores.add(bias.cast("float32")));
        return weights.cast("bfloat16").matmul(v);
      });
    },
  },
];
