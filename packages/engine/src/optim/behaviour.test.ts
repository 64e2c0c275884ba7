// TensorFlow's own tests of its optimizers, by their figures.
import { describe, expect, test } from "vitest";
import { failureOf } from "../../test/modes.ts";
import { FLOATS, TRAINERS } from "../../test/optimizers.ts";
import * as tf from "../index.ts";

const { train } = tf;
const filled = (value, dtype) => tf.constant([value, value], dtype);

function expectClose(actual: tf.Tensor, expected: number[]) {
  // bfloat16 is too coarse for TensorFlow's 1e-2 over several steps.
  const tolerance = { float16: 1e-3, bfloat16: 2e-2 }[actual.dtype] ?? 1e-6;
  const isClose = (x, y) => Math.abs(x - y) <= tolerance * (1 + Math.abs(y));
  expect([...actual.dataSync()].map((x, i) => (isClose(x, expected[i]) ? expected[i] : x))).toEqual(
    expected,
  );
}

describe.each(Object.keys(TRAINERS))("%s", (mode) => {
  const start = TRAINERS[mode];
  /** A graph takes the loss itself. */
  const lossOf = (compute): any => (mode === "graph" ? compute() : compute);

  async function run(make, dtype, steps, from, gradients, isSparse = false) {
    const training = await start(() => {
      const variables = from.map((values) => new tf.Variable(values, dtype));
      const optimizer = make();
      const gradientOf = (i) => {
        const values = tf.constant(gradients[i], dtype);
        return isSparse ? new tf.IndexedSlices(values.at("1:"), [1], { denseShape: [2] }) : values;
      };
      const step = () =>
        optimizer.applyGradients(variables.map((each, i) => [gradientOf(i), each]));
      return { variables, step };
    });
    for (let i = 0; i < steps; i++) await training.step();
    return Promise.all(training.variables.map((each) => training.read(each)));
  }

  const AB = [
    [1, 2],
    [3, 4],
  ];
  const EVEN = [
    [0.1, 0.1],
    [0.01, 0.01],
  ];
  const UNEVEN = [
    [0.1, 0.2],
    [0.01, 0.02],
  ];
  const ZEROS = [
    [0, 0],
    [0, 0],
  ];
  const penalties = { l1RegularizationStrength: 0.001, l2RegularizationStrength: 2 };

  describe.each(FLOATS)("%s", (dtype) => {
    test.each([
      ["GradientDescent", {}, 1, AB, EVEN, [0.7, 1.7, 2.97, 3.97]],
      ["Adagrad", {}, 3, AB, EVEN, [-1.6026099, -0.6026099, 2.7156792, 3.7156792]],
      ["Ftrl", {}, 3, ZEROS, UNEVEN, [-2.6026096, -4.2969852, -0.2843208, -0.566949]],
      [
        "Ftrl",
        {},
        3,
        [
          [1, 2],
          [4, 3],
        ],
        UNEVEN,
        [-2.5560725, -3.987294, -0.2823224, -0.5609667],
      ],
      [
        "Ftrl",
        penalties,
        10,
        [
          [1, 2],
          [4, 3],
        ],
        UNEVEN,
        [-0.2405994, -0.4682935, -0.0240615, -0.0483051],
      ],
    ])("%s %j, %i steps from %j", async (name, options, steps, from, gradients, expected) => {
      const make = () => new train[`${name}Optimizer`](3, options);
      expectClose(tf.concat(await run(make, dtype, steps, from, gradients), 0), expected);
    });

    test("the learning rate may be a tensor of any float dtype", async () => {
      for (const rateDtype of FLOATS) {
        const make = () => new train.GradientDescentOptimizer(tf.constant(3, rateDtype));
        expectClose((await run(make, dtype, 1, AB, EVEN))[0], [0.7, 1.7]);
      }
    });

    test.each([
      ...["ADD_N", "EXPERIMENTAL_TREE", "EXPERIMENTAL_ACCUMULATE_N"].map((method) => [
        { aggregationMethod: tf.AggregationMethod[method] },
        [-14, -13, -6, -5],
      ]),
      [{ gradLoss: [42, -42] }, [-629, 632, -375, 382]],
    ])("minimize of 5a + 3b with %j", async (options, expected) => {
      const { a, b, step, read } = await start(() => {
        const [a, b] = AB.map((values) => new tf.Variable(values, dtype));
        const optimizer = new train.GradientDescentOptimizer(3);
        return {
          a,
          b,
          step: () =>
            optimizer.minimize(
              lossOf(() => a.mul(5).add(b.mul(3))),
              options,
            ),
        };
      });
      await step();
      expectClose(tf.concat([await read(a), await read(b)], 0), expected);
    });

    test("a linear layer learns from a fed input", async () => {
      const x = tf.constant([[7, 3, 5, 9]], dtype);
      const { w, c, step, read } = await start(() => {
        const w = new tf.Variable(tf.range(1, 9).reshape([4, 2]).cast(dtype));
        const c = new tf.Variable([2, 3], dtype);
        const optimizer = new train.GradientDescentOptimizer(0.1);
        return {
          w,
          c,
          step: (fed) => optimizer.minimize(lossOf(() => fed.matmul(w).add(c).sum())),
        };
      }, [x]);
      await step(x);
      expectClose(await read(w), [0.3, 1.3, 2.7, 3.7, 4.5, 5.5, 6.1, 7.1]);
      expectClose(await read(c), [1.9, 2.9]);
    });

    test("Adam's beta accumulators are the powers for the coming step", async () => {
      const { optimizer, step, read } = await start(() => {
        const [w, optimizer] = [new tf.Variable([1, 2], dtype), new train.AdamOptimizer()];
        return { optimizer, step: () => optimizer.applyGradients([[filled(0.1, dtype), w]]) };
      });
      for (const t of [1, 2, 3]) {
        const powers = await Promise.all(optimizer.getBetaAccumulators().map((each) => read(each)));
        expectClose(tf.stack(powers), [0.9 ** t, 0.999 ** t]);
        await step();
      }
    });
  });

  test.each(["int32", "int64", "float32"])("a %s globalStep goes from 0 to 1", async (dtype) => {
    const { globalStep, step, read } = await start(() => {
      const [w, globalStep] = [new tf.Variable([1, 2]), new tf.Variable(0, dtype)];
      const optimizer = new train.GradientDescentOptimizer(3);
      return {
        globalStep,
        step: () =>
          optimizer.minimize(
            lossOf(() => w.square()),
            { globalStep },
          ),
      };
    });
    await step();
    expect(Number((await read(globalStep)).item())).toBe(1);
  });

  describe.each([false, true])("sparse: %s", (isSparse) => {
    test.each([
      ["float16", -0.5, "Adagrad"],
      ["float32", -0.5, "Adagrad"],
      ["float16", 0, "GradientDescent"],
      ["float32", 0, "GradientDescent"],
    ])("in %s, Ftrl at power %d is %s", async (dtype, learningRatePower, name) => {
      const final = async (make) =>
        tf.concat(await run(make, dtype, 3, ZEROS, UNEVEN, isSparse), 0);
      const peer = await final(() => new train[`${name}Optimizer`](3));
      expectClose(await final(() => new train.FtrlOptimizer(3, { learningRatePower })), [
        ...peer.dataSync(),
      ]);
    });
  });

  test("minimize refuses a loss with no variables, and one with no gradients", async () => {
    const attempt = (trainable, listsIt) =>
      failureOf(async () => {
        const training = await start(() => {
          const [w, other] = [
            new tf.Variable(1, { trainable }),
            new tf.Variable(2, { trainable: false }),
          ];
          const optimizer = new train.GradientDescentOptimizer(3);
          return {
            step: () =>
              optimizer.minimize(
                lossOf(() => other.square()),
                listsIt ? { varList: [w] } : {},
              ),
          };
        });
        await training.step();
      });
    expect(await attempt(false, false)).toMatch(/^ValueError: minimize: No variables/);
    expect(await attempt(true, false)).toMatch(/^ValueError: .*No gradients/);
    expect(await attempt(true, true)).toMatch(/^ValueError: minimize: No gradients .*"Variable"/);
  });

  describe("VariableClippingOptimizer", () => {
    async function clip(axes, gradient, options = {}, dtype = "float32") {
      const { w, free, step, read } = await start(() => {
        const [w, free] = [0, 1].map(
          () =>
            new tf.Variable(
              [
                [3, 4],
                [7, 9],
                [0, 1],
              ],
              dtype,
            ),
        );
        const inner = new train.GradientDescentOptimizer(1, options);
        const optimizer = new train.VariableClippingOptimizer(inner, [[w, axes]], 2);
        return {
          w,
          free,
          step: () =>
            optimizer.applyGradients([
              [gradient(dtype), w],
              [gradient(dtype), free],
            ]),
        };
      });
      await step();
      expectClose(await read(free), [3, 4, 6, 8, 0, 1]);
      return read(w);
    }
    const dense = (dtype) =>
      tf.constant(
        [
          [0, 0],
          [1, 1],
          [0, 0],
        ],
        dtype,
      );
    const sparse = (dtype) => new tf.IndexedSlices(tf.fill([2, 2], 0.5, dtype), [1, 1]);
    const byColumn = [6 / 45 ** 0.5, 8 / 9, 12 / 45 ** 0.5, 16 / 9, 0, 2 / 9];

    test.each([
      ["each row", [1], dense, [1.2, 1.6, 1.2, 1.6, 0, 1]],
      ["only the rows that changed", [1], sparse, [3, 4, 1.2, 1.6, 0, 1]],
      ["each column", [0], dense, byColumn],
      ["all rows when the axes include 0", [-2], sparse, byColumn],
    ])("clips %s", async (_, axes, gradient, expected) => {
      expectClose(await clip(axes, gradient), expected);
      expectClose(await clip(axes, gradient, { masterWeights: true }, "float16"), expected);
    });
  });
});

test("two update operations of one optimizer share its slot", async () => {
  const graph = new tf.Graph();
  const { a, optimizer, updates, init } = graph.asDefault(() => {
    const [a, optimizer] = [new tf.Variable([1, 2]), new train.AdagradOptimizer(3)];
    const updates = [0, 1].map(() => optimizer.applyGradients([[filled(0.1, "float32"), a]]));
    return { a, optimizer, updates, init: tf.globalVariablesInitializer() };
  });
  expect(optimizer.getSlotNames()).toEqual(["accumulator"]);
  expect(updates.map(({ name }) => name)).toEqual(["Adagrad", "Adagrad_1"]);
  const session = new tf.Session({ graph });
  for (const operation of [init, ...updates, updates[0]]) await session.run(operation);
  expectClose(await session.run(a), [-1.6026099, -0.6026099]);
  expectClose(await session.run(optimizer.getSlot(a, "accumulator")), [0.13, 0.13]);
});
