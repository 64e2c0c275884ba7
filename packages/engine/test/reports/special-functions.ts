import * as tf from "../../src/index.ts";
import { normal, repeat, wideIf } from "../precision.ts";
import { github, lastAxis, type Report, stored, uniform } from "./report.ts";

export const SPECIAL_FUNCTIONS: Report[] = [
  {
    url: github("uxlfoundation/oneDNN/pull/5626"),
    name: "a block's scale is rounded down to a power of two, and its largest value is NaN in float8",
    cause: /^(overflow|nan) cast/,
    run: (isFixed) => {
      const peaks = tf.constant([[1.3], [1.83], [1.6], [1.1]]);
      const x = tf.concat([uniform([4, 31], 1).mul(2).sub(1), peaks], 1);
      const scale = tf.pow(2, x.abs().max(lastAxis).log2().floor().sub(8));
      return x.div(scale).cast("float8_e4m3fn", { saturate: isFixed }).cast("float32").mul(scale);
    },
  },
  {
    url: github("tinygrad/tinygrad/pull/17883"),
    name: "the inverse sinh of 1e20 squares its argument",
    cause: /^overflow square/,
    run: (isFixed) => {
      const x = tf.constant([3, 250, 1e10, 1e19, 1e20, 1e30]);
      if (!isFixed) return x.add(x.square().add(1).sqrt()).log();
      return x.log().add(x.reciprocal().square().add(1).sqrt().log1p());
    },
  },
  {
    url: github("openvinotoolkit/openvino/pull/31654"),
    name: "a float16 softplus takes the exponential of more than 11",
    cause: /^overflow exp/,
    run: (isFixed) => {
      const x = stored(normal([4, 32], 1, 4).add(4), "float16");
      return x.cast(wideIf(isFixed, "float16")).exp().add(1).log().cast("float16");
    },
  },
  {
    url: github("unslothai/unsloth-zoo/pull/1240"),
    name: "the KL estimate of a policy next to its reference is 0 or negative",
    cause: /^cancellation subtract/,
    run: (isFixed) => {
      const policy = stored(uniform([64], 1).mul(-0.5).sub(0.1), "float32");
      const drift = uniform([64], 2)
        .mul(2e-4)
        .add(5e-5)
        .mul(normal([64], 3).sign());
      const delta = stored(policy.add(drift), "float32").sub(policy);
      return isFixed ? delta.expm1().sub(delta) : delta.exp().sub(delta).sub(1);
    },
  },
  {
    url: github("unslothai/unsloth-zoo/pull/600"),
    name: "a gated MLP's two projections fit float16, and their product does not",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const x = stored(normal([4, 32], 1, 30), "bfloat16").cast("float32");
      const [gate, up] = [2, 3].map((seed) => new tf.Variable(normal([32, 64], seed)));
      const down = new tf.Variable(normal([64, 32], 4, 0.01));
      const dtype = isFixed ? "bfloat16" : "float16";
      const project = (input: tf.Tensor, w: tf.Tensor) => input.cast(dtype).matmul(w.cast(dtype));
      const mixed = project(project(x, gate).gelu().mul(project(x, up)), down);
      return x.add(mixed.cast("float32"));
    },
  },
  {
    url: github("jax-ml/jax/issues/17199"),
    name: "a normal's survival function is 1 less its distribution function",
    cause: /^cancellation subtract/,
    run: (isFixed) => {
      const cdf = (z: tf.Tensor) => z.mul(-Math.SQRT1_2).erfc().mul(0.5);
      const x = tf.constant([5, 6, 7, 8, 9, 10]);
      return isFixed ? cdf(x.neg()) : tf.sub(1, cdf(x));
    },
  },
  {
    url: github("keras-team/keras/pull/21238"),
    name: "LAMB's second decay of 0.999 is 1 in bfloat16",
    cause: /^hyperparameter/,
    run: (isFixed) => {
      const w = new tf.Variable(normal([8, 4], 1, 0.3).cast("bfloat16"));
      const [x, y] = [
        stored(normal([16, 8], 2), "bfloat16"),
        stored(normal([16, 4], 3), "bfloat16"),
      ];
      const lamb = new tf.train.LAMBOptimizer(0.05, { beta2: isFixed ? 0.996 : 0.999 });
      repeat(4, () => lamb.minimize(() => x.matmul(w).sub(y).square().mean()));
      return w;
    },
  },
  {
    url: github("Dao-AILab/flash-attention/pull/2694"),
    name: "float8 attention weights are clipped under a maximum that lags behind",
    cause: /^overflow cast/,
    run: (isFixed) => {
      const scores = normal([8, 512], 1, 1.5);
      const values = stored(normal([512, 8], 2), "float8_e4m3fn").cast("float32");
      const stale = scores.slice([0, 0], [8, 128]).max(lastAxis);
      const weights = scores
        .sub(stale)
        .exp()
        .mul(2 ** (isFixed ? 4 : 8));
      const narrow = weights.cast("float8_e4m3fn", { saturate: true }).cast("float32");
      return narrow.matmul(values).div(weights.sum(lastAxis));
    },
  },
  {
    url: github("hexgrad/kokoro/pull/353"),
    name: "a vocoder's ninth harmonic is scrambled by its growing float16 phase",
    cause: /^rounding (cumsum|multiply|divide)/,
    run: (isFixed) => {
      const [harmonic, hop, rate, turn] = [9, 300, 24_000, 2 ** 20];
      const pitch = stored(tf.range(320).cast("float32").div(15).sin().mul(12).add(200), "float16");
      if (!isFixed)
        return pitch
          .div(rate)
          .mul(harmonic)
          .cumsum()
          .mul(2 * Math.PI * hop)
          .sin();
      const steps = pitch
        .cast("float64")
        .mul((turn * hop) / rate)
        .round()
        .cast("int32");
      const phase = steps.cumsum().mod(turn).mul(harmonic).mod(turn);
      return phase
        .cast("float32")
        .mul((2 * Math.PI) / turn)
        .sin()
        .cast("float16");
    },
  },
  {
    url: github("deepspeedai/DeepSpeed/pull/8533"),
    name: "Muon narrows a scaled gradient before it normalizes it",
    cause: /^overflow cast/,
    run: (isFixed) => {
      const gradient = normal([8, 32], 1).mul(2 ** 15);
      const unit = (g: tf.Tensor) => g.div(g.norm().add(1e-7));
      let x = isFixed ? unit(gradient).cast("float16") : unit(gradient.cast("float16"));
      repeat(5, () => {
        const gram = x.matmul(x.transpose());
        x = x.mul(3.4445).add(gram.mul(-4.775).add(gram.matmul(gram).mul(2.0315)).matmul(x));
      });
      return x;
    },
  },
  {
    url: github("apache/tvm/pull/20239"),
    name: "25 is rounded to four decimals in float16, and is infinite",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const x = tf.constant([25, 125, 0.5, 3.140625], "float16").cast(wideIf(isFixed, "float16"));
      return x.mul(1e4).round().div(1e4).cast("float16");
    },
  },
  {
    url: github("pytorch/pytorch/pull/193766"),
    name: "560 floor-divided by 3 is 187 in bfloat16",
    cause: /^rounding (subtract|divide)/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "bfloat16");
      const a = tf.constant([560, 100, 596, 31, 668, 700], "bfloat16").cast(dtype);
      const b = tf.constant([3, 7, 3, 4, 3, 5], "bfloat16").cast(dtype);
      return a.sub(a.mod(b)).div(b).floor().cast("bfloat16");
    },
  },
  {
    url: github("NVIDIA-NeMo/RL/pull/4161"),
    name: "an advantage is divided by the residue of seven equal rewards' deviation",
    cause: /^cancellation subtract/,
    run: (isFixed) => {
      const rewards = tf.constant(
        [0.35, 0.4, 0.3, 0.6].map((reward) => [0, ...Array<number>(7).fill(reward)]),
      );
      const others = tf.sub(1, tf.eye(8));
      const [baseline, squares] = [rewards, rewards.square()].map((r) => r.matmul(others).div(7));
      const deviation = squares
        .sub(baseline.square())
        .mul(7 / 6)
        .relu()
        .sqrt();
      return rewards
        .sub(baseline)
        .div(tf.where(deviation.greater(isFixed ? 1e-3 : 0), deviation, 1));
    },
  },
  {
    url: github("NVIDIA-NeMo/Automodel/pull/2549"),
    name: "rotary frequencies are cast with their model, and widened again too late",
    cause: /^rounding cast/,
    run: (isFixed) => {
      const exact = tf.pow(500_000, tf.range(32).cast("float32").div(-32));
      const buffer = exact.cast(wideIf(isFixed, "bfloat16"));
      const positions = tf.range(64).mul(32).cast("float32").expandDims(1);
      return positions.mul(buffer.cast("float32")).cos().cast("bfloat16");
    },
  },
  {
    url: github("vllm-project/speculators/pull/668"),
    name: "a draft model learns in bfloat16, and its norm's gains stay at 1",
    cause: /^lostUpdate/,
    run: (isFixed) => {
      const dtype = "bfloat16";
      const norm = tf.layers.rmsNorm({ dtype });
      const head = new tf.Variable(normal([32, 16], 1, 0.02).cast(dtype));
      const x = stored(normal([16, 32], 2), dtype);
      const adam = new tf.train.AdamOptimizer(5e-4, { beta2: 0.95, masterWeights: isFixed });
      const loss = () =>
        tf.losses.sparseSoftmaxCrossEntropy(tf.range(16), norm(x).matmul(head).cast("float32"));
      repeat(30, () => adam.minimize(loss));
      return norm.variables[0];
    },
  },
  {
    url: github("huggingface/transformers/pull/8561"),
    name: "the logged loss falls to 0, as it is the growth of a bfloat16 total",
    cause: /^absorption add/,
    run: (isFixed) => {
      const losses = stored(normal([600], 1, 0.2).add(3), "bfloat16").unstack();
      const logged: number[] = [];
      let [total, before] = [tf.constant(0, "bfloat16"), 0];
      losses.forEach((loss, step) => {
        total = total.add(loss);
        if (step % 10 !== 9) return;
        logged.push((total.item() - before) / 10);
        if (isFixed) total = tf.constant(0, "bfloat16");
        else before = total.item();
      });
      return logged;
    },
  },
  {
    url: github("pytorch/pytorch/pull/187574"),
    name: "the quantiles of 50 million values are looked up at float32 ranks",
    cause: /^(rounding|absorption) (multiply|constant)/,
    run: (isFixed) => {
      const size = 50_000_000;
      const q = tf.constant(
        [0.125, 0.25, 0.5, 0.625, 0.75, 0.875, 1],
        isFixed ? "float64" : "float32",
      );
      const ranks = q.mul(size - 1);
      const below = ranks.floor();
      return [below.cast("int32"), ranks.sub(below).cast("float32")];
    },
  },
  {
    url: github("abetlen/llama-cpp-python/issues/990"),
    name: "log-probabilities are made from the exponentials of raw float32 logits",
    cause: /^overflow exp/,
    run: (isFixed) => {
      const logits = normal([4, 256], 1, 3).add(tf.constant([[12], [340], [395], [360]]));
      const shifted = isFixed ? logits.sub(logits.max(lastAxis)) : logits;
      const terms = shifted.exp();
      return terms.div(terms.sum(lastAxis)).log();
    },
  },
];
