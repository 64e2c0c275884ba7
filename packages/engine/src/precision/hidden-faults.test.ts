// Faults that leave every value finite and the loss plausible, each beside healthy programs like it.
import { describe, expect, test } from "vitest";
import { normal, repeat, summaryOf } from "../../test/precision.ts";
import * as tf from "../index.ts";

const { diagnose, withRemedy } = tf.precision;
const lastAxis = { axis: -1 };

/** Returns the finding, and the program's result under its remedy. */
async function expectOneCured<T>(run: () => T, cause: string) {
  const findings = await diagnose(run, { verify: true });
  expect(findings.map(({ kind, op, cured }) => `${kind} ${op} ${cured}`)).toEqual([
    `${cause} true`,
  ]);
  return { finding: findings[0], mended: withRemedy(findings[0].remedy!, run) };
}

describe("an overflow that an op turns into its limit", () => {
  // The second is 67,600.
  const squares = () => tf.constant([200, 260], "float16").square();

  describe.each<[string, (x: tf.Tensor) => tf.Tensor, number, number]>([
    ["clipByValue", (x) => x.clipByValue(0, 80), 1000, 67.6],
    ["minimum", (x) => tf.minimum(80, x), 1000, 67.6],
    ["relu6", (x) => tf.nn.relu6(x), 13_000, 5.2],
    ["tanh", (x) => x.tanh(), 40_000, Math.tanh(1.69)],
    ["sigmoid", (x) => x.sigmoid(), 40_000, 1 / (1 + Math.exp(-1.69))],
  ])("%s", (_name, saturate, divisor, expected) => {
    test("is found if the true value falls short of the limit", async () => {
      const run = () => saturate(squares().div(divisor));
      const { mended } = await expectOneCured(run, "overflow square");
      expect(mended.at(1).item()).toBeCloseTo(expected, 3);
    });

    test("is healthy if the true value reaches it too", async () => {
      expect(await summaryOf(() => saturate(squares().div(divisor / 8)))).toEqual([]);
    });
  });

  test("is found where it is broadcast against the limits", async () => {
    const limits = () => tf.fill([3, 2], 80, "float16");
    await expectOneCured(() => squares().div(1000).clipByValue(0, limits()), "overflow square");
  });

  test("is not blamed for the error of the other operand", async () => {
    const rough = () => tf.constant([150, 150.06], "float16").cos();
    expect(await summaryOf(() => tf.minimum(squares(), rough()))).toEqual([]);
  });
});

describe("a gradient through a saturated activation", () => {
  /** Trains gates that start at `start`, and returns where they end. */
  function trainGates(dtype: tf.DType, start: number, lossOf: (z: tf.Tensor) => tf.Tensor) {
    const gates = new tf.Variable(tf.fill([8], start));
    const adam = new tf.train.LossScaleOptimizer(new tf.train.AdamOptimizer(0.1), {
      initialScale: 1024,
    });
    repeat(3, () => adam.minimize(() => lossOf(gates.cast(dtype)).cast("float32").mean()));
    return gates.mean().item();
  }

  test.each<["tanh" | "sigmoid", tf.DType, number]>([
    ["tanh", "bfloat16", 4],
    ["tanh", "bfloat16", -4],
    ["tanh", "float16", 5],
    ["sigmoid", "bfloat16", 7],
    ["sigmoid", "float16", 9],
  ])("is found where %s in %s is stuck at %d", async (name, dtype, start) => {
    const run = () => trainGates(dtype, start, (z) => z[name]().sub(0.25).square());
    const { mended } = await expectOneCured(run, `rounding ${name}`);
    expect(run()).toBe(start);
    expect(Math.abs(mended)).toBeCloseTo(Math.abs(start) - 0.3, 1);
  });

  test.each([
    ["bfloat16", 3.44],
    ["float16", 4.48],
  ])("is found where tanh in %s stops one step short of 1, at %d", async (dtype, start) => {
    const run = () => tf.grad((z: tf.Tensor) => z.cast(dtype).tanh())(tf.fill([8], start));
    const { finding, mended } = await expectOneCured(run, "rounding tanh");
    expect(finding.message).toMatch(/too near its limit.* no right digits/);
    expect(run().div(mended).mean().item()).toBeGreaterThan(1.8);
  });

  test("is found where the lost gradient is differentiated again", async () => {
    const slope = tf.grad((z: tf.Tensor) => z.tanh());
    const run = () => tf.grad(slope)(tf.fill([8], 4.2).cast("bfloat16"));
    await expectOneCured(run, "rounding tanh");
  });

  test("does not hide scores that the trained gates go on to saturate", async () => {
    const run = () => {
      const gates = new tf.Variable(tf.fill([64], 7));
      const loss = () => gates.cast("bfloat16").sigmoid().sub(0.25).square().cast("float32").mean();
      new tf.train.AdamOptimizer(0.1).minimize(loss);
      return normal([64], 1).add(gates).add(2).cast("bfloat16").sigmoid();
    };
    expect((await diagnose(run)).map(({ message }) => message)).toEqual([
      expect.stringContaining("gradient is lost"),
      expect.stringContaining("can no longer be ranked"),
    ]);
  });

  test("counts every result that is at the limit", async () => {
    const run = () => tf.grad((z: tf.Tensor) => z.tanh())(tf.constant([20, 4, 20], "bfloat16"));
    const { finding } = await expectOneCured(run, "rounding tanh");
    expect(finding.message).toContain("in 3 of 3 elements: tanh(4)");
  });

  describe.each([
    ["bfloat16", 7],
    ["float16", 9],
  ])("in %s, is healthy", (dtype, start) => {
    test.each<[string, (z: tf.Tensor) => tf.Tensor]>([
      ["at its target", (z) => z.sigmoid().sub(1).square()],
      ["under a loss that leads further into saturation", (z) => z.sigmoid().neg()],
      ["where other elements have a slope", (z) => z.mul(tf.linspace(0, 1, 8).cast(dtype)).tanh()],
      ["where float32 has no slope either", (z) => z.mul(2).tanh()],
    ])("%s", async (_name, lossOf) => {
      expect(await summaryOf(() => trainGates(dtype, start, lossOf))).toEqual([]);
    });

    test("in a forget gate that is held open while the rest learns", async () => {
      const run = () => {
        const forget = new tf.Variable(tf.fill([4], start));
        const w = new tf.Variable(normal([4, 4], 1, 0.5));
        const loss = () => {
          let cell = tf.zeros([8, 4], dtype);
          repeat(3, (step) => {
            const added = normal([8, 4], step + 2)
              .matmul(w)
              .cast(dtype)
              .tanh();
            cell = cell.mul(forget.cast(dtype).sigmoid()).add(added);
          });
          return cell.cast("float32").square().mean();
        };
        const adam = new tf.train.AdamOptimizer(0.01);
        return new tf.train.LossScaleOptimizer(adam, { initialScale: 8192 }).minimize(loss);
      };
      expect(await summaryOf(run)).toEqual([]);
    });
  });
});

describe("a regression's targets, while the model is far from their level", () => {
  type Loss = (targets: tf.Tensor, predictions: tf.Tensor) => tf.Tensor;

  function fit(
    targetsOf: (signal: tf.Tensor, step: number) => tf.Tensor,
    loss: Loss = tf.losses.meanSquaredError,
  ) {
    const w = new tf.Variable(tf.zeros([4, 1]));
    const adam = new tf.train.AdamOptimizer(0.01);
    repeat(4, (step) => {
      const x = normal([16, 4], step);
      const targets = targetsOf(x.matmul(tf.fill([4, 1], 0.5)), step).cast("bfloat16");
      adam.minimize(() => loss(targets.cast("float32"), x.matmul(w)));
    });
  }

  test.each<[string, Loss]>([
    ["a squared error", tf.losses.meanSquaredError],
    ["Huber's loss", tf.losses.huberLoss],
    ["an absolute error by hand", (targets, predictions) => predictions.sub(targets).abs().mean()],
    [
      "a residual that is widened before it is squared",
      (targets, predictions) =>
        predictions.cast("bfloat16").sub(targets.cast("bfloat16")).cast("float32").square().mean(),
    ],
  ])("are found flat at 1,000 ± 3, under %s", async (_name, loss) => {
    const run = () => fit((signal) => signal.mul(3).add(1000), loss);
    const { finding } = await expectOneCured(run, "rounding cast");
    expect(finding.message).toMatch(/regression's targets in bfloat16.* 4 apart/);
  });

  test("are found in a column beside one that varies widely", async () => {
    const run = () =>
      fit(
        (signal) => signal.mul([300, 3]).add([0, 1000]),
        (targets, y) => y.sub(targets).square().mean(),
      );
    const { finding } = await expectOneCured(run, "rounding cast");
    expect(finding.message).toMatch(/column 1 of a regression's targets.* around 1000/);
  });

  test("are found in a head beside one that varies widely", async () => {
    const twoHeads: Loss = (targets, predictions) => {
      const other = normal([16, 1], 9, 300).cast("bfloat16").cast("float32");
      const first = tf.losses.meanSquaredError(other, predictions);
      return first.add(tf.losses.meanSquaredError(targets, predictions));
    };
    await expectOneCured(() => fit((signal) => signal.mul(3).add(1000), twoHeads), "rounding cast");
  });

  test("are one finding for a training and a validation set", async () => {
    const run = () => {
      const w = new tf.Variable(normal([4, 1], 1));
      const training = normal([32, 1], 2, 3).add(1000).cast("bfloat16");
      const validation = normal([32, 1], 3, 3).add(1000).cast("bfloat16");
      const first = normal([32, 4], 4).matmul(w).cast("bfloat16");
      const second = normal([32, 4], 5).matmul(w).cast("bfloat16");
      return [first.sub(training).square().mean(), second.sub(validation).square().mean()];
    };
    const { finding } = await expectOneCured(run, "rounding cast");
    expect(finding.remedy?.lines).toHaveLength(4);
  });

  test.each<[string, Parameters<typeof fit>[0]]>([
    ["1,000 ± 30", (signal) => signal.mul(30).add(1000)],
    ["one value", (signal) => signal.mul(0).add(1001)],
    ["a confident teacher's probabilities", (signal) => signal.add(7).sigmoid()],
    [
      "one flat batch among exact ones",
      (signal, step) => (step === 2 ? signal.mul(3).add(1000) : signal.mul(50).round()),
    ],
    ["a series that varies between batches", (signal, step) => signal.add(600 + 50 * step)],
  ])("are healthy as %s", async (_name, targetsOf) => {
    expect(await summaryOf(() => fit(targetsOf))).toEqual([]);
  });
});

describe("a policy's ratio that should be 1, and is a few percent off", () => {
  function policyGradient(dtype: tf.DType, range: number) {
    const logits = normal([64, 8], 1, 4);
    const actions = tf.oneHot(tf.range(64).mod(8), 8);
    const advantages = normal([64], 2);
    const logProbability = (x: tf.Tensor) => x.logSoftmax().mul(actions).sum(lastAxis);
    const old = logProbability(logits);
    return tf.grad((x: tf.Tensor) => {
      const ratio = logProbability(x.cast(dtype).cast("float32")).sub(old).exp();
      const clipped = ratio.clipByValue(1 - range, 1 + range);
      return tf.minimum(ratio.mul(advantages), clipped.mul(advantages)).mean();
    })(logits);
  }
  const exact = policyGradient("float32", 0.2);
  const errorOf = (gradient: tf.Tensor) => gradient.sub(exact).norm().div(exact.norm()).item();

  test("is healthy inside the usual clip range, where the gradient is right", async () => {
    const run = () => policyGradient("bfloat16", 0.2);
    expect(errorOf(run())).toBeLessThan(0.03);
    expect(await summaryOf(run)).toEqual([]);
  });

  test("is healthy after a small step, although its logarithm has few right digits", async () => {
    const old = normal([64], 1, 0.3).sub(3);
    const run = () =>
      old
        .add(normal([64], 2, 0.02))
        .cast("float16")
        .cast("float32")
        .sub(old)
        .exp();
    expect(await summaryOf(run)).toEqual([]);
  });

  test("is found where the range is narrower than its error", async () => {
    const run = () => policyGradient("bfloat16", 4e-4);
    const { finding, mended } = await expectOneCured(run, "rounding cast");
    expect(finding.mattered?.op).toBe("clipByValue");
    expect(errorOf(run())).toBeGreaterThan(0.5);
    expect(errorOf(mended)).toBeLessThan(1e-4);
  });
});

describe("a ratio whose logarithm is all rounding error", () => {
  type Clamp = (ratio: tf.Tensor, range: number) => tf.Tensor;

  function gradientUnder(clamp: Clamp, range: number) {
    const old = normal([64], 1).sub(3);
    const ratioOf = (x: tf.Tensor) => x.cast("bfloat16").cast("float32").sub(old).exp();
    return tf.grad((x: tf.Tensor) => clamp(ratioOf(x), range))(old.add(normal([64], 2, 5e-5)));
  }

  describe.each<[string, Clamp]>([
    ["maximum and minimum", (ratio, range) => tf.minimum(tf.maximum(ratio, 1 - range), 1 + range)],
    ["a limit that comes first", (ratio, range) => tf.minimum(1 + range, ratio)],
    ["a comparison", (ratio, range) => tf.where(ratio.greater(1 + range), 1 + range, ratio)],
    ["an upper limit alone", (ratio, range) => ratio.clipByValue(0, 1 + range)],
    [
      "limits for each element",
      (ratio, range) => ratio.clipByValue(tf.fill([64], 1 - range), tf.fill([64], 1 + range)),
    ],
    [
      "limits in bfloat16",
      (ratio, range) => ratio.cast("bfloat16").clipByValue(1 - range, 1 + range),
    ],
  ])("clamped by %s", (_name, clamp) => {
    test("is found where the range is narrower than its error", async () => {
      const run = () => gradientUnder(clamp, 4e-4);
      const { mended } = await expectOneCured(run, "rounding cast");
      expect(run().mean().item()).toBeLessThan(0.75);
      expect(mended.mean().item()).toBeCloseTo(1, 3);
    });

    test("is healthy inside the usual range", async () => {
      expect(await summaryOf(() => gradientUnder(clamp, 0.2))).toEqual([]);
    });
  });

  test("is healthy when it is truncated at 1, where any rounding decides", async () => {
    expect(await summaryOf(() => gradientUnder((ratio) => tf.minimum(ratio, 1), 0))).toEqual([]);
  });
});

test("quantized terms that add up to 0 are healthy before a step of 1e10, as in a NeRF", async () => {
  const run = () => {
    const product = () => normal([256, 4], 1).matmul(normal([4, 16], 2));
    const density = tf.autocast(tf.quant.recipes.nvfp4, product).relu();
    return tf.sub(1, density.mul(-1e10).exp());
  };
  expect(await summaryOf(run)).toEqual([]);
});

describe("an adapter that is merged into quantized weights", () => {
  const base = () => tf.quant.fakeQuantize(normal([64, 64], 1, 0.1), "nf4", { axis: 0 });
  const delta = () => normal([64, 4], 2, 0.02).matmul(normal([4, 64], 3, 0.02));

  test("is found lost where the sum is quantized, which no remedy can widen", async () => {
    const findings = await diagnose(() =>
      tf.quant.quantize(base().add(delta()), "nf4", { axis: 0 }),
    );
    expect(findings.map(({ kind, format, remedy }) => [kind, format, remedy])).toEqual([
      ["absorption", "nf4", undefined],
    ]);
  });

  test("is found lost in a variable", async () => {
    const run = async () => {
      const w = new tf.Variable(base());
      w.assignAdd(delta());
      await tf.quant.quantizeWeights(w, "nf4");
    };
    expect(await summaryOf(run)).toEqual(["absorption quantize"]);
  });

  test("is healthy while it is learnt through the rounding, and validated", async () => {
    const run = () => {
      const [frozen, x] = [base(), normal([32, 64], 4)];
      const down = new tf.Variable(normal([64, 4], 2, 0.1));
      const up = new tf.Variable(tf.zeros([4, 64]));
      const output = () => x.matmul(frozen.add(down.matmul(up)));
      const loss = () => tf.autocast({ weights: "nf4" }, output).square().mean();
      const adam = new tf.train.AdamOptimizer(0.01);
      repeat(3, () => [adam.minimize(loss), loss().item()]);
    };
    expect(await summaryOf(run)).toEqual([]);
  });
});
