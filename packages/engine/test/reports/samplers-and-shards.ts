import * as tf from "../../src/index.ts";
import { normal, repeat, train, wideIf } from "../precision.ts";
import { classes, draw, github, lastAxis, linear, type Report, stored, uniform } from "./report.ts";

export const SAMPLERS_AND_SHARDS: Report[] = [
  {
    url: github("huggingface/diffusers/pull/13316"),
    name: "an autoencoder's norm meets a pixel of zeros",
    cause: /^(underflow \w+|nan divide|hyperparameter maximum)/,
    run: (isFixed) => {
      const frames = tf.pad(draw([1, 4, 4, 3], 1, 1, "float16"), [
        [0, 0],
        [1, 0],
        [0, 0],
        [0, 0],
      ]);
      const features = tf.layers.conv2d(8, 1, { useBias: false, seed: 2, name: "conv_in" })(frames);
      const normed = tf.nameScope("rms_norm", () => {
        const x = features.cast(wideIf(isFixed, "float16"));
        const length = x.norm(lastAxis).maximum(1e-12);
        return x.div(length).cast("float16");
      });
      const active = normed.mul(Math.sqrt(8)).silu();
      return tf.layers.conv2d(3, 3, { padding: "same", seed: 3, name: "conv_out" })(active);
    },
  },
  {
    url: github("pytorch/pytorch/issues/42479"),
    name: "distances by matrix product vanish far from the origin",
    cause: /^cancellation (subtract|add)/,
    run: (isFixed) => {
      const points = stored(normal([12, 2], 1, 80).add(512_700).round(), "float32");
      const centres = stored(normal([6, 2], 2, 80).add(512_700).round(), "float32");
      if (isFixed) return points.expandDims(1).sub(centres).square().sum(-1).sqrt();
      const lengths = points.square().sum(lastAxis).add(centres.square().sum(-1));
      const cross = points.matmul(centres, { transposeB: true }).mul(2);
      return lengths.sub(cross).maximum(0).sqrt();
    },
  },
  {
    url: github("pytorch/pytorch/issues/147437"),
    name: "Adam turns a float16 feature extractor to NaN in one step",
    cause: /^(hyperparameter|underflow) Adam/,
    run: (isFixed) => {
      const extractor = linear("extractor", 16, 1, 0.25);
      const frozen = draw([16, 4], 2, 0.02, "float16");
      const x = draw([32, 8], 3, 1, "float16");
      const adam = new tf.train.AdamOptimizer(1e-3, { masterWeights: isFixed });
      const optimizer = isFixed
        ? new tf.train.LossScaleOptimizer(adam, { initialScale: 1024 })
        : adam;
      const loss = () => {
        const logits = extractor(x).gelu().matmul(frozen);
        return tf.losses.sparseSoftmaxCrossEntropy(classes(32, 4), logits.cast("float32"));
      };
      return train(optimizer, loss, 4);
    },
  },
  {
    url: github("pytorch/pytorch/issues/98828"),
    name: "a loss scale doubles to infinity and every later step is skipped",
    cause: /^overflow multiply/,
    run: (isFixed) => {
      const weights = new tf.Variable(normal([5, 1], 1, 0.02), { name: "weights" });
      const scale = new tf.Variable(tf.constant(65_536), { name: "scale" });
      const [x, y] = [normal([16, 5], 2), normal([16, 1], 3, 1e-4)];
      const loss = (w: tf.Tensor) => x.matmul(w).sub(y).square().mean();
      repeat(180, () => {
        const scaled = tf.grad((w: tf.Tensor) => loss(w).mul(scale))(weights);
        if (!scaled.isFinite().all().item()) return scale.assign(scale.mul(0.5));
        weights.assignSub(scaled.div(scale).mul(0.01));
        if (isFixed && scale.item() >= 2 ** 127) return scale;
        return scale.assign(scale.mul(2));
      });
      return loss(weights);
    },
  },
  {
    url: github("huggingface/trl/pull/6550"),
    name: "a policy's divergence estimate takes the exponential of a large log-ratio",
    cause: /^overflow exp/,
    run: (isFixed) => {
      const hidden = draw([32, 16], 1, 1, "float16");
      const chosen = tf.oneHot(classes(32, 8), 8).cast("float16");
      const [policy, reference] = [linear("policy", 8, 2, 1.1), linear("reference", 8, 3, 0.3)].map(
        (head) => head(hidden).logSoftmax().mul(chosen).sum(-1),
      );
      const dtype = wideIf(isFixed, "float16");
      const gap = reference.cast(dtype).sub(policy.cast(dtype));
      const logRatio = isFixed ? gap.minimum(20) : gap;
      const divergence = logRatio.exp().sub(logRatio).sub(1);
      return divergence.mean().mul(0.04);
    },
  },
  {
    url: github("keras-team/keras/issues/22586"),
    name: "a group norm's input is narrowed before the layer can scale it down",
    cause: /^overflow cast/,
    run: (isFixed) => {
      const images = uniform([1, 8, 8, 16], 1).mul(10_000).add(60_000);
      const input = isFixed ? images : images.cast("float16");
      const normed = tf.layers.groupNorm(4, { name: "group_norm" })(input).cast("float16");
      return tf.layers.conv2d(4, 3, { seed: 2, name: "conv" })(normed);
    },
  },
  {
    url: github("huggingface/transformers/pull/42775"),
    name: "an activation just over its calibrated range is cast to fp8",
    cause: /^(overflow|nan) cast/,
    run: (isFixed) => {
      const hidden = linear("up", 32, 1, 0.5)(normal([16, 16], 2)).gelu();
      const calibratedMax = hidden.abs().max().item() / 1.05;
      const scale = calibratedMax / 448;
      const scaled = hidden.div(scale);
      const codes = (isFixed ? scaled.clipByValue(-448, 448) : scaled).cast("float8_e4m3fn");
      return linear("down", 16, 3, 0.2)(codes.cast("float32")).mul(scale);
    },
  },
  {
    url: github("pytorch/pytorch/issues/61890"),
    name: "a mesh that is rotated in TF32 comes out rough",
    cause: /^(rounding (matmul|cast)|cancellation subtract)/,
    run: (isFixed) => {
      const along = tf.linspace(60, 70, 64);
      const vertices = stored(
        tf.stack([along, along.mul(0.1).sin().add(80), along.mul(0.3).add(70)], 1),
        "float32",
      );
      const [cos, sin] = [Math.cos(0.4), Math.sin(0.4)];
      const rotation = tf.constant([
        [cos, 0, sin],
        [0, 1, 0],
        [-sin, 0, cos],
      ]);
      const turned = tf.autocast(isFixed ? null : tf.quant.recipes.tf32, () =>
        vertices.matmul(rotation),
      );
      const edges = turned.at("1:").sub(turned.at(":-1"));
      return edges.div(edges.norm(lastAxis));
    },
  },
  {
    url: github("Nerogar/OneTrainer/issues/996"),
    name: "weight decay is applied before stochastic rounding can help it",
    cause: /^(hyperparameter|lostUpdate|absorption) (multiply|assign|constant)/,
    run: (isFixed) => {
      const [rate, decay] = [1e-3, 0.5];
      const weights = new tf.Variable(draw([16, 16], 1, 0.5, "bfloat16"), { name: "weights" });
      repeat(200, (step) => {
        const direction = normal([16, 16], 10 + step, 0.3);
        const decayed = weights.cast(wideIf(isFixed, "bfloat16")).mul(1 - rate * decay);
        const next = decayed.cast("float32").sub(direction.mul(rate));
        weights.assign(next.cast("bfloat16", { rounding: "stochastic", seed: step }));
      });
      return weights.cast("float32").norm();
    },
  },
  {
    url: github("pytorch/pytorch/issues/106395"),
    name: "gradients are reduced over 384 ranks in bfloat16",
    cause: /^absorption add/,
    run: (isFixed) => {
      const world = 384;
      const common = normal([32], 1, 0.01);
      const local = normal([world, 32], 2, 0.002).add(common);
      const sent = local.div(world).cast(wideIf(isFixed, "bfloat16"));
      const reduced = tf.nameScope("reduce_scatter", () =>
        sent.unstack().reduce((sum, rank) => sum.add(rank)),
      );
      return reduced.cast("float32");
    },
  },
  {
    url: github("huggingface/diffusers/issues/7188"),
    name: "an image encoder's convolutions grow past float16",
    cause: /^overflow conv2d/,
    run: (isFixed) => {
      const image = stored(uniform([1, 16, 16, 3], 1).mul(2).sub(1), "float16");
      const conv = (name: string, seed: number, stddev: number, strides = 1) => {
        const kernelInitializer = tf.randomNormalInitializer({ stddev, seed });
        return tf.layers.conv2d(8, 3, { padding: "same", strides, kernelInitializer, name });
      };
      const encoder = tf.layers.sequential([
        conv("conv_in", 2, 8),
        conv("down0", 3, 5, 2),
        conv("down1", 4, 5, 2),
        tf.layers.groupNorm(2),
        tf.silu,
        conv("conv_out", 5, 0.1),
      ]);
      return encoder(image.cast(wideIf(isFixed, "float16"))).mul(0.13025);
    },
  },
];
