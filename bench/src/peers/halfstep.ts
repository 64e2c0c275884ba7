import type * as Engine from "@halfstep/engine";
import type { DType, Tensor } from "@halfstep/engine";
import {
  ADAM,
  cycle,
  type Library,
  type ModelName,
  type Numbers,
  ROSENBROCK,
  TRANSFORMER,
} from "./workloads.ts";

type Network = (x: Tensor, weights: Tensor[]) => Tensor;

function networks(tf: typeof Engine): Record<ModelName, Network> {
  const block = (x: Tensor, filters: Tensor, bias: Tensor): Tensor =>
    tf.nn.maxPool(tf.nn.conv2d(x, filters, 1, "SAME").add(bias).relu(), 2, 2, "VALID");
  const normalize = (x: Tensor): Tensor => {
    const centred = x.sub(x.mean({ axis: -1, keepdims: true }));
    return centred.div(centred.square().mean({ axis: -1, keepdims: true }).add(1e-5).sqrt());
  };
  const { batch, length, width, heads } = TRANSFORMER;
  return {
    mlp: (x, [w1, b1, w2, b2]) => x.matmul(w1).add(b1).relu().matmul(w2).add(b2),
    cnn: (x, [f1, b1, f2, b2, w, b]) =>
      block(block(x, f1, b1), f2, b2)
        .reshape([x.shape[0], -1])
        .matmul(w)
        .add(b),
    transformer(x, [wq, wk, wv, wo, up, down, readout]) {
      const normal = normalize(x);
      const [q, k, v] = [wq, wk, wv].map((w) =>
        normal.matmul(w).reshape([batch, length, heads, -1]).transpose([0, 2, 1, 3]),
      );
      const attention = q
        .matmul(k, { transposeB: true })
        .mul((width / heads) ** -0.5)
        .softmax();
      const mixed = x.add(
        attention.matmul(v).transpose([0, 2, 1, 3]).reshape([-1, width]).matmul(wo),
      );
      return mixed.add(normalize(mixed).matmul(up).relu().matmul(down)).matmul(readout);
    },
  };
}

export interface Settings {
  readonly dtype?: DType;
  readonly isEager?: boolean;
}

export function halfstep(
  tf: typeof Engine,
  { dtype = "float32", isEager }: Settings = {},
): Required<Library> {
  const tensor = ({ shape, values }: Numbers): Tensor => tf.constant(values, { shape, dtype });
  const compile = isEager ? <F>(f: F): F => f : tf.jit;
  const first = async (x: Tensor): Promise<number> => (await x.data())[0];
  // float16 rounds the usual epsilon to 0.
  const { learningRate, ...options } = dtype === "float16" ? { ...ADAM, epsilon: 1e-4 } : ADAM;
  return {
    name: "Halfstep",
    matmul(a, b) {
      const left = tensor(a);
      const right = tensor(b);
      return () => left.matmul(right).data();
    },
    train(name, { weights, batches }) {
      const network = networks(tf)[name];
      const variables = weights.map((w) => new tf.Variable(tensor(w)));
      const adam = new tf.train.AdamOptimizer(learningRate, options);
      const step = compile((x: Tensor, labels: Tensor) =>
        adam.minimize(() =>
          tf.nn.sparseSoftmaxCrossEntropyWithLogits(labels, network(x, variables)).mean(),
        ),
      );
      const next = cycle(
        batches.map(({ inputs, labels }) => [tensor(inputs), tf.constant(labels)] as const),
      );
      return () => first(step(...next()));
    },
    adam(weights, gradient) {
      const w = new tf.Variable(tensor(weights));
      const g = tensor(gradient);
      const adam = new tf.train.AdamOptimizer(learningRate, options);
      return () => {
        adam.applyGradients([[g, w]]);
        return first(w.at(0));
      };
    },
    rosenbrock: () => () => {
      const [x, y] = ROSENBROCK.start.map((value) => new tf.Variable(value));
      const momentum = new tf.train.MomentumOptimizer(ROSENBROCK.learningRate, {
        momentum: ROSENBROCK.momentum,
      });
      const step = tf.jit(
        () =>
          void momentum.minimize(() =>
            tf.sub(1, x).square().add(y.sub(x.square()).square().mul(100)),
          ),
      );
      let sum = 0;
      for (let i = 0; i < ROSENBROCK.steps; i++) {
        step();
        sum = x.item() + y.item();
      }
      return sum;
    },
  };
}
