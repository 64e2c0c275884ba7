import * as tf from "../../src/index.ts";
import { normal, repeat, wideIf } from "../precision.ts";
import { github, lastAxis, type Report, stored, uniform } from "./report.ts";

export const DISTRIBUTIONS_AND_GRADIENTS: Report[] = [
  {
    url: github("pyro-ppl/pyro/issues/1706"),
    name: "a binomial's log-probability of five million trials moves in steps of 4",
    cause: /^cancellation (subtract|add)/,
    run: (isFixed) => {
      const dtype = isFixed ? "float64" : "float32";
      const [trials, successes] = [5e6, 3849];
      const logits = tf.constant(
        Array.from({ length: 16 }, (_, i) => -8 + i / 4096),
        dtype,
      );
      const shift = logits.neg().relu();
      const normalizer = logits.add(shift.mul(2)).exp().log1p().mul(trials);
      const logProbability = logits.mul(successes).add(shift.mul(trials)).sub(normalizer);
      // A sampler accepts or rejects by the change from where it stands.
      return logProbability.sub(logProbability.slice([0], [1]));
    },
  },
  {
    url: github("pytorch/xla/issues/6089"),
    name: "a range counts in float16, and never reaches its end",
    cause: /^absorption add/,
    run: (isFixed) => {
      let next = tf.constant(1900, isFixed ? "int32" : "float16");
      let length = 0;
      // The real loop has no second condition, and hangs.
      for (; next.less(2100).item() && length < 400; length++) next = next.add(1);
      return [length, next];
    },
  },
  {
    url: github("pytorch/executorch/pull/8123"),
    name: "a uniform draw below 1 is 1 in bfloat16",
    cause: /^rounding cast/,
    run: (isFixed) => {
      const draws = uniform([2000], 1);
      const narrow = (isFixed ? draws.mul(1 - 2 ** -8) : draws).cast("bfloat16");
      return narrow.less(1).all();
    },
  },
  {
    url: github("huggingface/transformers/issues/48835"),
    name: "21 minutes of audio are one token short, as float32 counts the samples",
    cause: /^(rounding|absorption) cast/,
    run: (isFixed) => {
      const hop = 3200;
      const samples = tf.constant([480_000, 9476 * hop + 1, 7_200_001], "int32");
      return isFixed
        ? samples.add(hop - 1).floordiv(hop)
        : samples.cast("float32").div(hop).ceil().cast("int32");
    },
  },
  {
    url: github("OpenRLHF/OpenRLHF/pull/1335"),
    name: "a clipped KL penalty is finite, and its gradient is NaN",
    cause: /^overflow exp/,
    run: (isFixed) => {
      const reference = tf.constant([-1.2, -0.4, -2, -0.7, -3.1, -0.2]);
      const penalty = (policy: tf.Tensor) => {
        const gap = reference.sub(policy);
        const bounded = isFixed ? tf.minimum(gap, 10) : gap;
        return bounded.exp().sub(1).sub(bounded).clipByValue(-10, 10).mean();
      };
      return tf.valueAndGrad(penalty)(tf.constant([-0.6, -1.1, -102, -1.5, -2.2, -0.9]));
    },
  },
  {
    url: github("jax-ml/jax/issues/34139"),
    name: "the gradient of a sinc near 0 is noise",
    cause: /^(cancellation|rounding divide)/,
    run: (isFixed) => {
      const sinc = (x: tf.Tensor) => {
        const angle = x.mul(Math.PI);
        const squared = angle.square();
        return (
          isFixed
            ? squared
                .div(120)
                .sub(1 / 6)
                .mul(squared)
                .add(1)
            : angle.sin().div(angle)
        ).sum();
      };
      return tf.grad(sinc)(tf.constant([1e-6, 3e-6, -7e-6, 1e-5, 2e-5, -4e-5, 6e-5, 1e-4]));
    },
  },
  {
    url: github("vllm-project/vllm/pull/13232"),
    name: "the routed experts' output is multiplied by 16 in float16",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const factor = 16;
      const massive = tf.oneHot(5, 32).mul(6000);
      const routed = stored(normal([4, 32], 1, 40).add(massive), "float16");
      const [shared, residual] = [2, 3].map((seed) =>
        stored(normal([4, 32], seed, 200), "float16"),
      );
      // The norm does not see a common factor, so the other two terms can be divided instead.
      const hidden = isFixed
        ? routed.add(shared.div(factor)).add(residual.div(factor))
        : routed.mul(factor).add(shared).add(residual);
      return tf.layers.rmsNorm({ dtype: "float16" })(hidden);
    },
  },
  {
    url: github("ROCm/aiter/pull/5535"),
    name: "attention's long tail is 0 in float8, and stays in the denominator",
    cause: /^underflow cast/,
    run: (isFixed) => {
      const scores = tf.where(tf.range(2048).equal(0), 0, tf.fill([2048], -7)).expandDims(0);
      const lift = isFixed ? 448 : 1;
      const weights = scores.sub(scores.max(lastAxis)).exp().mul(lift);
      const values = tf.ones([2048, 4]);
      return weights
        .cast("float8_e4m3fn")
        .cast("float32")
        .matmul(values)
        .div(weights.sum(lastAxis));
    },
  },
  {
    url: github("kekzl/imp/issues/1544"),
    name: "NVFP4 with no global scale clips every block above 2,688",
    cause: /^overflow cast/,
    run: (isFixed) => {
      const outliers = tf
        .oneHot(tf.constant([3, -1, -1, 9, -1, -1, -1, -1], "int32"), 16)
        .mul(9000);
      const x = stored(normal([8, 16], 1, 20).add(outliers), "float16").cast("float32");
      const global = isFixed
        ? x
            .abs()
            .max()
            .div(6 * 448)
        : tf.constant(1);
      const narrow = (t: tf.Tensor, dtype: tf.DType) =>
        t.cast(dtype, { saturate: true }).cast("float32");
      const scales = narrow(x.abs().max(lastAxis).div(global.mul(6)), "float8_e4m3fn").mul(global);
      return narrow(x.div(scales), "float4_e2m1fn").mul(scales);
    },
  },
  {
    url: github("ggml-org/llama.cpp/pull/27016"),
    name: "float32 activations are narrowed for a float16 down projection",
    cause: /^overflow cast/,
    run: (isFixed) => {
      const spike = tf.oneHot(tf.constant([7, -1, -1, -1], "int32"), 64).mul(1.5e5);
      const x = normal([4, 64], 1, 5).add(spike);
      const w = stored(normal([64, 16], 2, 0.02), "float16");
      const scale = isFixed ? tf.pow(2, x.abs().max().div(32_768).log2().ceil().relu()) : 1;
      return tf.matmul(x.div(scale).cast("float16"), w, { outputType: "float32" }).mul(scale);
    },
  },
  {
    url: github("keras-team/keras/pull/23566"),
    name: "the gradient of a reciprocal root overflows when a vector of 0.01 is normalized",
    cause: /^overflow (rsqrt|pow|multiply)/,
    run: (isFixed) => {
      const x = stored(normal([4, 4], 1, 0.002).add(0.008), "float16");
      const direction = stored(normal([4, 4], 2), "float16");
      // The backend's derivative takes the cube in the dtype of the root, before the incoming gradient.
      const rsqrt = tf.customGradient((s: tf.Tensor) => {
        const root = s.rsqrt();
        return [root, (dy: tf.Tensor) => root.pow(3).mul(-0.5).mul(dy)];
      });
      const loss = (input: tf.Tensor) => {
        const wide = input.cast(wideIf(isFixed, "float16"));
        return wide
          .mul(rsqrt(wide.square().sum(lastAxis)))
          .cast("float16")
          .mul(direction)
          .sum();
      };
      return tf.grad(loss)(x);
    },
  },
  {
    url: github("pytorch/pytorch/issues/18450"),
    name: "a log-determinant multiplies a hundred small pivots first, in float64",
    cause: /^underflow reduceProd/,
    run: (isFixed) => {
      const pivots = tf.constant(
        Array.from({ length: 100 }, (_, i) => 10 ** (i / 99 - 4)),
        "float64",
      );
      return isFixed ? pivots.log().sum() : pivots.prod().log();
    },
  },
  {
    url: github("OpenRLHF/OpenRLHF/pull/1334"),
    name: "a group's mean reward is rounded in bfloat16, and its advantages are all one way",
    cause: /^(cancellation subtract|rounding reduceMean)/,
    run: (isFixed) => {
      const groups = [
        [1, 1, 1, 1.0078125],
        [2.5, 2.515625, 2.5, 2.5],
        [0.75, 0.75, 0.75390625, 0.75],
      ];
      const rewards = tf.constant(groups, "bfloat16").cast(wideIf(isFixed, "bfloat16"));
      const deviation = rewards.std(lastAxis).mul(Math.sqrt(4 / 3));
      return rewards.sub(rewards.mean(lastAxis)).div(deviation.add(1e-9));
    },
  },
  {
    url: github("pytorch/pytorch/issues/104157"),
    name: "the gradient of one pixel that is enlarged to 64 by 64 stops at 2,048",
    cause: /^absorption reduceSum/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "float16");
      // The kernel adds each output's gradient into its source, atomically and in the source's dtype.
      const enlarge = tf.customGradient((pixels: tf.Tensor) => [
        pixels.broadcastTo([4, 64 * 64]),
        (dy: tf.Tensor) => dy.sum({ ...lastAxis, accumulate: dtype }),
      ]);
      return tf.grad((pixels: tf.Tensor) => enlarge(pixels).sum())(normal([4, 1], 1).cast(dtype));
    },
  },
  {
    url: github("linkedin/Liger-Kernel/pull/1329"),
    name: "a confident class's probability is stored in bfloat16 before 1 is taken off",
    cause: /^(cancellation (subtract|add)|rounding cast)/,
    run: (isFixed) => {
      const tokens = 16;
      const hot = tf.oneHot(tf.range(tokens), 64);
      const margins = tf.linspace(9, 12, tokens).expandDims(1);
      const logits = stored(normal([tokens, 64], 1, 0.5).add(hot.mul(margins)), "bfloat16");
      const shares = logits.cast("float32").softmax().div(tokens);
      const buffer = shares.cast(wideIf(isFixed, "bfloat16")).cast("float32");
      return buffer
        .sub(hot.div(tokens))
        .cast("bfloat16")
        .mul(hot.cast("bfloat16"))
        .sum({ axis: -1 });
    },
  },
  {
    url: github("huggingface/trl/issues/6688"),
    name: "frozen weights drift as an adapter is merged and unmerged for every rollout",
    cause: /^(rounding|absorption) (cast|add|subtract|assign)/,
    run: (isFixed) => {
      const dtype = wideIf(isFixed, "bfloat16");
      const initial = stored(uniform([32, 32], 1).sub(0.5).mul(0.09), "bfloat16");
      const w = new tf.Variable(initial.cast(dtype), { trainable: false });
      const delta = normal([32, 8], 2, 0.05).matmul(normal([8, 32], 3, 0.1));
      repeat(100, () => {
        w.assign(w.cast("float32").add(delta).cast(dtype));
        w.assignSub(delta.cast(dtype));
      });
      return w;
    },
  },
  {
    url: github("pytorch/pytorch/issues/110366"),
    name: "normalized float16 probabilities fail the check that they add up to 1",
    cause: /^rounding (divide|reduceSum)/,
    run: (isFixed) => {
      const weights = stored(uniform([32, 100], 1).mul(0.38).add(0.08), "float16").cast(
        wideIf(isFixed, "float16"),
      );
      const probabilities = weights.div(weights.sum(lastAxis));
      return probabilities.sum({ axis: -1 }).sub(1).abs().less(1e-6).all();
    },
  },
];
