import { expect, test } from "vitest";
import { MODES } from "../../test/modes.ts";
import { startRun } from "../core/run.ts";
import * as tf from "../index.ts";

const { conv2d, dense, dropout, embedding, flatten, layerNorm, maxPooling2d, sequential } =
  tf.layers;
const shapesOf = (layer) => layer.variables.map(({ shape }) => shape);

test("the spellings of Keras and TensorFlow.js give one model", () => {
  const x = tf.random.statelessNormal([2, 3], [1, 2]);
  const outputs = [
    () => sequential([dense(4, { activation: "relu" }), dense(1)])(x),
    () => sequential(dense(4), tf.relu, dense(1)).call(x, { training: true }),
    () => tf.sequential({ layers: [dense({ units: 4, activation: tf.relu }), dense(1)] }).apply(x),
    () => {
      const model = tf.sequential();
      model.add(dense({ units: 4, inputShape: [3], activation: "relu" }));
      model.add(dense({ units: 1, kernelInitializer: "glorot_uniform" }));
      expect(model.countParams()).toBe(21);
      return model.predict(x.arraySync());
    },
  ].map((run) => (tf.random.setSeed(1), run().arraySync()));
  expect(outputs).toEqual(outputs.map(() => outputs[0]));
});

test("variables are made once, named, and listed in order", () => {
  startRun();
  const [shared, frozen] = [dense(8, { useBias: false }), dense(1, { trainable: false })];
  const model = sequential([conv2d(2, 3), maxPooling2d(), flatten(), shared, shared, frozen]);
  expect([model.built, model.variables]).toEqual([false, []]);
  expect(() => shared.kernel).toThrow("no kernel yet");
  expect(model(tf.ones([5, 6, 6, 1])).shape).toEqual([5, 1]);
  expect(shapesOf(model)).toEqual([[3, 3, 1, 2], [2], [8, 8], [8, 1], [1]]);
  expect(model.trainableVariables.map(({ name }) => name)).toEqual([
    "conv2d/kernel:0",
    "conv2d/bias:0",
    "dense/kernel:0",
  ]);
  expect(String(frozen)).toBe(
    "<tf.Layer 'dense_1': 9 parameters>\n  dense_1/kernel:0 float32 [8, 1]\n  dense_1/bias:0 float32 [1]",
  );
  expect(shared(tf.ones([8])).shape).toEqual([8]);
});

test.each(["float64", "float16", "bfloat16", "float8_e4m3fn", "float10_e4m5"])(
  "one seed gives the float32 model, rounded to %s",
  (dtype) => {
    const [wide, narrow] = ["float32", dtype].map((each) => {
      tf.random.setSeed(3);
      const model = sequential([embedding(300, 4), sequential([layerNorm(), dense(3)])], {
        dtype: each,
      });
      expect(model([[299, 257]]).dtype).toBe(each);
      return model.getWeights();
    });
    tf.test.assertAllEqual(
      narrow,
      wide.map((w) => w.cast(dtype)),
    );
  },
);

test("a layer takes its first input's dtype, or casts inputs to the one that it was given", () => {
  const [follows, fixed] = [dense(1), dense(1, { dtype: "bfloat16" })];
  expect(follows(tf.ones([1, 2], "float16")).dtype).toBe("float16");
  expect(follows([[1, 2]]).dtype).toBe("float16");
  expect(() => follows(tf.ones([1, 2]))).toThrow(
    "its variables are float16, but the input is float32",
  );
  expect(fixed(tf.ones([1, 2], "uint8")).dtype).toBe("bfloat16");
});

test("under autocast the variables are float32 and the activations narrow", () => {
  const model = sequential([dense(2), dense(2), layerNorm(), dense(1)]);
  expect(tf.autocast("float16", () => model([[1, 2]])).dtype).toBe("float16");
  expect(new Set(model.variables.map(({ dtype }) => dtype))).toEqual(new Set(["float32"]));
});

test("layer norm survives a variance that float16 cannot hold", () => {
  expect(layerNorm()(tf.constant([[-1000, 1000]], "float16")).arraySync()).toEqual([[-1, 1]]);
});

test.each(Object.entries(MODES).slice(0, -1))(
  "a model made at its first call gives the same bits, %s",
  async (_, run) => {
    const x = tf.random.statelessNormal([2, 4, 4, 1], [1, 2], { dtype: "bfloat16" });
    const program = (input) =>
      sequential([
        conv2d(2, 2, { seed: 1 }),
        flatten(),
        dropout(0.5, { seed: 2 }),
        layerNorm(),
        dense(3, { seed: 3 }),
      ])(input, true);
    expect((await run(program, [x])).arraySync()).toEqual(program(x).arraySync());
  },
);

test("dropout acts only in training, and a seed fixes a sequence of different masks", () => {
  const x = tf.ones([64]);
  expect(dropout(0.5)(x).arraySync()).toEqual(x.arraySync());
  const masks = (wrap) => {
    const layer = wrap(dropout({ rate: 0.5, seed: 1 }));
    return [0, 1, 2].map(() => layer(x, { training: true }).arraySync());
  };
  const eager = masks((layer) => layer);
  expect(new Set(eager.flat())).toEqual(new Set([0, 2]));
  expect(new Set(eager.map(String)).size).toBe(3);
  expect(masks(tf.jit)).toEqual(eager);
});

test("a model trains in a graph, with any batch size and a fed training flag", async () => {
  const graph = new tf.Graph();
  const { x, training, y, step, init } = graph.asDefault(() => {
    tf.random.setSeed(1);
    const [x, training] = [
      tf.placeholder("float32", { shape: [null, 1, 1] }),
      tf.placeholder("bool"),
    ];
    const y = sequential([flatten(), dense(16), dropout(0.1), dense(1)])(x, { training });
    const loss = tf.losses.meanSquaredError(x.reshape([-1, 1]).mul(2), y);
    const step = new tf.train.GradientDescentOptimizer(0.02).minimize(loss);
    return { x, training, y, step, init: tf.globalVariablesInitializer() };
  });
  const session = new tf.Session({ graph });
  await session.run(init);
  for (let i = 0; i < 100; i++)
    await session.run(step, {
      feedDict: [
        [x, [[[-1]], [[1]]]],
        [training, true],
      ],
    });
  const predicted = await session.run(y, {
    feedDict: [
      [x, [[[0.5]]]],
      [training, false],
    ],
  });
  tf.test.assertAllClose(predicted, [[1]], { atol: 0.2 });
});

test("setWeights assigns all or nothing", () => {
  const layer = dense(1, { inputDim: 2, kernelInitializer: tf.onesInitializer() });
  expect(() =>
    layer.setWeights([
      [[5], [5]],
      [1, 2],
    ]),
  ).toThrow("has shape [1], but its value has [2]");
  expect(layer([[1, 2]]).item()).toBe(3);
});

test.each([
  [() => dense(tf.ones([1, 2]), 3), "make the layer first"],
  [() => dense(), "units must be a whole number"],
  [() => dense(2, { activation: "rleu" }), "activation must be one of"],
  [() => dense(2, { use_bias: false }), 'Did you mean "useBias"'],
  [() => dense(2, { dtype: "int32" }), "not a floating-point"],
  [() => dense(2, { inputDim: 3 })([[1, 2]]), "does not fit an input of shape [1, 2]"],
  [() => dense(2)(tf.ones([1, 2], "int32")), "Cast it first"],
  [() => conv2d(2, 3)(tf.ones([4, 4, 1])), "must have rank 4"],
  [() => embedding(3, 2)([3]), "not in [0, 3)"],
  [() => dropout(1), "below 1"],
  [() => sequential([dense(1), 3]), "another layer or a function"],
  [() => sequential([dense])([[1]]), "make the layer first"],
])("mistake %# is explained", (action, words) => {
  expect(action).toThrow(words);
});

/** One block with one head, and the norms first. */
function transformer(tokens: number, length: number, width: number, dtype: string) {
  const [words, places] = [tokens, length].map((count) => embedding(count, width, { dtype }));
  const [norm, query, key, value] = [layerNorm(), dense(width), dense(width), dense(width)];
  const feedForward = sequential([
    layerNorm(),
    dense(2 * width, { activation: "gelu" }),
    dropout(0.1),
    dense(width),
  ]);
  const head = sequential([layerNorm(), dense(tokens)]);
  return (ids, training) => {
    let x = words(ids).add(places(tf.range(length)));
    const normal = norm(x);
    const scores = tf.einsum("bqd,bkd->bqk", query(normal), key(normal)).div(Math.sqrt(width));
    x = x.add(scores.softmax().matmul(value(normal)));
    return head(x.add(feedForward(x, { training })));
  };
}

test.each(["float32", "bfloat16"])(
  "a one-block transformer learns to reverse sequences in %s",
  (dtype) => {
    tf.random.setSeed(1);
    const model = transformer(8, 5, 16, dtype);
    const adam = new tf.train.AdamOptimizer(0.005, { masterWeights: dtype !== "float32" });
    const batch = (size) => tf.random.uniform([size, 5], { maxval: 8, dtype: "int32" });
    const step = tf.jit((ids) =>
      adam.minimize(() =>
        tf.losses.sparseSoftmaxCrossEntropy(tf.reverse(ids, [1]), model(ids, true)),
      ),
    );
    const losses = Array.from({ length: 200 }, () => step(batch(32)).item());
    expect(losses[0]).toBeGreaterThan(1.5);
    expect(losses.at(-1)).toBeLessThan(0.1);
    const unseen = batch(100);
    const isRight = model(unseen, false)
      .argmax(-1)
      .cast("int32")
      .equal(tf.reverse(unseen, [1]));
    expect(isRight.cast("float32").mean().item()).toBeGreaterThan(0.98);
  },
);
