import { describe, expect, test } from "vitest";
import { expectError } from "../../test/errors.ts";
import { TRAINERS } from "../../test/optimizers.ts";
import * as tf from "../index.ts";

const { GradientDescentOptimizer: Descent, LossScaleOptimizer } = tf.train;

function descend(optimizer, w, steps) {
  const gradient = tf.onesLike(w);
  for (let i = 0; i < steps; i++) optimizer.applyGradients([[gradient, w]]);
  return w.cast("float64");
}

// The proximal rule gives the new weight, and not an update, so the driver treats it apart.
describe.each([Descent, tf.train.ProximalGradientDescentOptimizer])("%o", (Class) => {
  const after = (options, count = 1) =>
    descend(new Class(2 ** -12, options), new tf.Variable(tf.fill([count], 1.5, "bfloat16")), 256);

  test("updates of 1/32 of a unit in the last place are lost without a remedy", () => {
    expect([after({}).item(), after({ slotDtype: "float32" }).item()]).toEqual([1.5, 1.5]);
  });

  test.each([{ masterWeights: true }, { kahan: true }])("%j keeps them all", (options) => {
    expect(after(options).item()).toBe(1.5 - 1 / 16);
  });

  test("stochastic rounding keeps them on average", () => {
    const count = 4096;
    // Each step is a coin that moves the weight by 2^-7 once in 32 throws.
    const deviation = 2 ** -7 * Math.sqrt((256 * (1 / 32) * (31 / 32)) / count);
    const mean = after({ rounding: "stochastic", seed: 1 }, count).mean().item();
    expect(Math.abs(mean - (1.5 - 1 / 16))).toBeLessThan(4 * deviation);
  });
});

test("stochastic rounding repeats from a seed, and draws anew for each variable", () => {
  const run = (streamSeed, seed?) => {
    tf.random.setSeed(streamSeed);
    const pair = [0, 1].map(() => new tf.Variable(tf.ones([64], "float16")));
    const optimizer = new Descent(2 ** -12, { rounding: "stochastic", seed });
    optimizer.minimize(() => pair[0].add(pair[1]));
    expect(pair[0].arraySync()).not.toEqual(pair[1].arraySync());
    return pair[0].arraySync();
  };
  expect(run(1)).toEqual(run(1));
  expect(run(1)).not.toEqual(run(2));
  expect(run(1, 7)).toEqual(run(2, 7));
  expect(run(1, 7)).not.toEqual(run(1, 8));
});

test("the remedies work on float32 weights too", () => {
  const fall = (options) =>
    1.5 -
    descend(new Descent(2 ** -26, options), new tf.Variable(tf.fill([256], 1.5)), 64)
      .mean()
      .item();
  expect([fall({ masterWeights: true }), fall({ kahan: true })]).toEqual([0, 2 ** -20]);
  expect(fall({ rounding: "stochastic", seed: 1 }) * 2 ** 20).toBeCloseTo(1, 1);
});

test.each([{ masterWeights: true }, { kahan: true }])(
  "%j follows an assignment to the weight",
  (options) => {
    const [w, optimizer] = [new tf.Variable([1, Infinity], "float16"), new Descent(0.25, options)];
    descend(optimizer, w, 1);
    w.assign([8, 4]);
    expect(descend(optimizer, w, 1).arraySync()).toEqual([7.75, 3.75]);
  },
);

test("a graph's master copy starts as its weight does", async () => {
  const { w, optimizer, read } = await TRAINERS.graph(() => {
    const w = new tf.Variable(tf.random.normal([4], { dtype: "float16" }));
    const optimizer = new Descent(1, { masterWeights: true });
    return { w, optimizer, step: () => optimizer.minimize(w.square()) };
  });
  expect((await read(optimizer.getSlot(w, "master"))).arraySync()).toEqual(
    (await read(w)).arraySync(),
  );
});

describe("slotDtype", () => {
  const adam = (dtype, options) => {
    const [w, optimizer] = [
      new tf.Variable([1, 1], dtype),
      new tf.train.AdamOptimizer(0.125, options),
    ];
    for (let i = 0; i < 2; i++) optimizer.applyGradients([[[0, 0.5], w]]);
    return [w.arraySync(), optimizer.getSlot(w, "v").dtype];
  };

  test("a wider one cures default Adam in both 16-bit dtypes", () => {
    expect(adam("float16", {})[0][0]).toBeNaN();
    expect(adam("bfloat16", {})[0][1]).toBeLessThan(-1000);
    for (const dtype of ["float16", "bfloat16"]) {
      expect(adam(dtype, { slotDtype: "float32" })).toEqual([[1, 0.75], "float32"]);
    }
  });

  test("a narrower one, or one that is neither, leaves the arithmetic wide", () => {
    for (const dtype of ["float32", "float16"]) {
      expect(adam(dtype, { slotDtype: "bfloat16" })).toEqual([
        [1, expect.closeTo(0.75, 2)],
        "bfloat16",
      ]);
    }
  });
});

describe("LossScaleOptimizer", () => {
  test.each(Object.entries(TRAINERS))(
    "%s: halves on a bad step, and doubles after good ones",
    async (_, start) => {
      const { w, optimizer, step, read } = await start(() => {
        const w = new tf.Variable(0);
        const optimizer = new LossScaleOptimizer(new Descent(1), { growthSteps: 2 });
        return { w, optimizer, step: (x) => optimizer.minimize(() => w.mul(x)) };
      }, [tf.constant(0)]);
      const history = [];
      for (const x of [1, NaN, 1, 1, 1, Infinity, 1]) {
        await step(tf.constant(x));
        const values = await Promise.all(
          [optimizer.lossScale, w, optimizer.iterations].map((each) => read(each)),
        );
        history.push(`2^${Math.log2(values[0].item())} ${values[1].item()} ${values[2].item()}`);
      }
      expect(history).toEqual([
        "2^15 -1 1",
        "2^14 -1 1",
        "2^14 -2 2",
        "2^15 -3 3",
        "2^15 -4 4",
        "2^14 -4 4",
        "2^14 -5 5",
      ]);
    },
  );

  test("by default it doubles at the 2,000th good step", () => {
    const [w, optimizer] = [new tf.Variable(0), new LossScaleOptimizer(new Descent(1))];
    const step = tf.jit(() => optimizer.minimize(() => w));
    for (let i = 0; i < 1999; i++) step();
    expect(optimizer.lossScale.item()).toBe(2 ** 15);
    step();
    expect(optimizer.lossScale.item()).toBe(2 ** 16);
  });

  test("it saves a gradient that underflows in float16, and returns the unscaled loss", () => {
    const run = (wrap) => {
      const w = new tf.Variable(1, "float16");
      const optimizer = wrap(new Descent(2 ** 26, { masterWeights: true }));
      const loss = () =>
        w
          .mul(2 ** -14)
          .cast("float32")
          .mul(2 ** -14);
      const [[gradient]] = optimizer.computeGradients(loss);
      return [gradient.item(), optimizer.minimize(loss).item(), w.item()];
    };
    expect(run((inner) => inner)).toEqual([0, 2 ** -28, 1]);
    expect(run((inner) => new LossScaleOptimizer(inner))).toEqual([2 ** -28, 2 ** -28, 0.75]);
  });

  test("a fixed scale stays, and still skips", () => {
    const w = new tf.Variable(0);
    const optimizer = new LossScaleOptimizer(new Descent(1), {
      initialScale: 8,
      dynamic: false,
      growthSteps: 1,
    });
    for (const x of [1, NaN, 1]) optimizer.minimize(() => w.mul(x));
    expect([optimizer.lossScale.item(), w.item()]).toEqual([8, -2]);
  });

  test("the scale reaches neither 0 nor infinity", () => {
    const w = new tf.Variable(0);
    const scaleAfter = (gradient) => {
      const optimizer = new LossScaleOptimizer(new Descent(1), { growthSteps: 1 });
      for (let i = 0; i < 200; i++) optimizer.applyGradients([[gradient, w]]);
      return optimizer.lossScale.item();
    };
    expect([scaleAfter(NaN), scaleAfter(1)]).toEqual([2 ** -14, 2 ** 127]);
  });

  test("one bad gradient skips every variable, and the clipping around or within", () => {
    const [a, b] = [new tf.Variable([3, 4]), new tf.Variable(1)];
    const clip = (inner) => new tf.train.VariableClippingOptimizer(inner, new Map([[a, [0]]]), 1);
    for (const optimizer of [
      clip(new LossScaleOptimizer(new Descent(1))),
      new LossScaleOptimizer(clip(new Descent(1))),
    ]) {
      optimizer.minimize(() => a.add(b.mul(Infinity)));
      expect([a.arraySync(), b.item()]).toEqual([[3, 4], 1]);
    }
  });

  test("it shares the inner optimizer's rate, and refuses bad options", () => {
    const optimizer = new LossScaleOptimizer(new Descent(1));
    optimizer.learningRate = 0.5;
    expect(optimizer.inner.learningRate).toBe(0.5);
    expectError(() => new LossScaleOptimizer(optimizer), /ValueError: .*scales the loss already/);
    for (const options of [{ initialScale: 0 }, { initialScale: 1e40 }, { growthSteps: 0 }]) {
      expectError(
        () => new LossScaleOptimizer(new Descent(1), options),
        /ValueError: LossScaleOptimizer/,
      );
    }
  });
});
