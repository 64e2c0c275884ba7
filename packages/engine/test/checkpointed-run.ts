// The run whose checkpoints Halfstep 0.1 wrote to fixtures/, after three steps and after six.
export function checkpointedRun(tf, seed: number) {
  tf.random.setSeed(seed);
  const model = tf.layers.sequential(
    [tf.layers.dense(4, { activation: "tanh" }), tf.layers.dropout(0.25), tf.layers.dense(1)],
    { dtype: "bfloat16", inputShape: [3] },
  );
  const adam = new tf.train.AdamOptimizer(0.05, { masterWeights: true, rounding: "stochastic" });
  const optimizer = new tf.train.LossScaleOptimizer(adam, { growthSteps: 2 });
  const loss = () =>
    model(tf.random.normal([8, 3]), { training: true })
      .sub(1)
      .square()
      .mean();
  const train = (steps: number) => {
    for (let i = 0; i < steps; i++) optimizer.minimize(loss);
  };
  return { state: { variables: { model: model.variables }, optimizer }, train };
}
