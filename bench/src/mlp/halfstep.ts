import * as tf from "@halfstep/engine";
import { ADAM, BATCH, BATCHES, cycle, INITIAL, INPUTS, type Step } from "./workload.ts";

export function halfstepStep(dtype: tf.DType, isCompiled: boolean = true): Step {
  const [w1, b1, w2, b2] = INITIAL.map(
    ({ shape, values }) => new tf.Variable(tf.constant(values, { shape, dtype })),
  );
  const { learningRate, ...options } = ADAM;
  const adam = new tf.train.AdamOptimizer(learningRate, options);
  const train = (images: tf.Tensor, labels: tf.Tensor): tf.Tensor =>
    adam.minimize(() => {
      const logits = images.matmul(w1).add(b1).relu().matmul(w2).add(b2);
      return tf.nn.sparseSoftmaxCrossEntropyWithLogits(labels, logits).mean();
    });
  const step = isCompiled ? tf.jit(train) : train;
  const next = cycle(
    BATCHES.map(
      ({ images, labels }) =>
        [tf.constant(images, { shape: [BATCH, INPUTS], dtype }), tf.constant(labels)] as const,
    ),
  );
  return () => step(...next()).item();
}
