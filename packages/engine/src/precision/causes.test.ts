// One cause is one finding, under its right name, with a fix that is enough.
import { describe, expect, test } from "vitest";
import { normal, repeat, summaryOf } from "../../test/precision.ts";
import * as tf from "../index.ts";

const { diagnose, withRemedy } = tf.precision;
const lastAxis = { axis: -1, keepdims: true };

/** The remedy that is given without `verify` must leave no finding at all. */
async function expectOneMended(run: () => unknown, cause: string, dtype: tf.DType) {
  const findings = await diagnose(run);
  expect(findings.map(({ kind, op, remedy }) => `${kind} ${op} ${remedy?.dtype}`)).toEqual([
    `${cause} ${dtype}`,
  ]);
  expect(await summaryOf(() => withRemedy(findings[0].remedy!, run))).toEqual([]);
}

describe("one rounding that shows in several ways", () => {
  test.each<[string, string, () => unknown]>([
    [
      "a noise schedule's roots and ratios",
      "rounding subtract",
      () => {
        const betas = tf.linspace(1e-4, 0.02, 1000).cast("bfloat16");
        const kept = tf.sub(1, betas).cumprod();
        const noise = tf.sub(1, kept).sqrt();
        const signalToNoise = kept.div(tf.sub(1, kept));
        return [noise, signalToNoise, tf.div(1, kept).sub(1).sqrt()];
      },
    ],
    [
      "scores that are ranked, and taken from 1",
      "rounding sigmoid",
      () => {
        const scores = normal([64], 1).add(9).cast("bfloat16").sigmoid();
        const best = tf.topK(scores, 8).indices;
        return [scores, best, tf.sub(1, scores).log()];
      },
    ],
    [
      "a clock that drifts and then stops",
      "absorption add",
      () => {
        let time = tf.constant(0, "bfloat16");
        const waves: tf.Tensor[] = [];
        repeat(600, (step) => {
          time = time.add(0.01);
          if (step % 50 === 0) waves.push(time.mul(6).sin());
        });
        return [time, waves];
      },
    ],
    [
      "probabilities whose logarithms and reciprocals are taken",
      "underflow softmax",
      () => {
        const chances = normal([8, 16], 1, 12).cast("float16").softmax();
        const entropy = chances.log().mul(chances).sum();
        return [entropy, tf.div(1, chances).mean()];
      },
    ],
  ])("%s", (_name, cause, run) => expectOneMended(run, cause, "float32"));
});

describe("an overflow that its gradient repeats", () => {
  test.each<[string, number, number, (x: tf.Tensor) => tf.Tensor]>([
    ["divide", 0, 1e-4, (x) => tf.div(1, x)],
    ["square", 1e4, 100, (x) => x.mul(x.square().mean(lastAxis).add(1e-6).rsqrt())],
  ])("in %s", async (op, level, spread, layer) => {
    const x = normal([8, 16], 1, spread).add(level).cast("float16");
    const run = () => tf.valueAndGrad((y: tf.Tensor) => layer(y).sum())(x);
    const findings = await diagnose(run);
    expect(findings.map(({ kind, op: at, phase }) => [kind, at, phase])).toEqual([
      ["overflow", op, "forward"],
    ]);
  });
});

describe("the dtype that is advised is wide enough", () => {
  describe.each(["float16", "bfloat16"])("from %s", (dtype) => {
    test.each([
      [0.01, "float32"],
      [1e-3, "float64"],
      [1e-4, "float64"],
    ])("for exp(d) - 1 - d at %d", async (size, wide) => {
      const run = () => {
        const d = normal([64], 1, size).cast(dtype);
        return d.exp().sub(1).sub(d);
      };
      await expectOneMended(run, "cancellation subtract", wide);
    });
  });

  test("for a divisor of which some values are small, and a few are 0", async () => {
    const run = () => {
      const divisor = tf.constant([1, 1e-3, 2e-3, 3e-3, 1e-4], "float16").square();
      return tf.div(1, divisor);
    };
    await expectOneMended(run, "overflow divide", "float32");
  });

  test("for the smallest of the values that became 0", async () => {
    const run = () => tf.constant([0, -30, -200], "float16").sigmoid().log();
    await expectOneMended(run, "underflow sigmoid", "float64");
  });

  test("for an angle of many turns", async () => {
    const run = () => normal([64], 1, 100).add(4000).cast("bfloat16").square().sin();
    await expectOneMended(run, "rounding square", "float64");
  });

  function likelihood(terms: number) {
    let product = tf.constant(1, "float16");
    repeat(terms, () => (product = product.mul(0.125)));
    return product.log();
  }

  test.each([
    [20, "float32"],
    [100, "float64"],
  ])("for a product of %d terms", async (terms, wide) => {
    await expectOneMended(() => likelihood(terms), "underflow multiply", wide);
  });

  test("or none is, for a product of 400 terms", async () => {
    const [{ kind, remedy, fix }] = await diagnose(() => likelihood(400));
    expect([kind, remedy]).toEqual(["underflow", undefined]);
    expect(fix).toContain("logarithms");
  });

  test("and is not all that it takes, for the distances of points from themselves", async () => {
    const findings = await diagnose(() => {
      const points = normal([32, 8], 1, 0.1).add(10).cast("float16");
      const norms = points.square().sum(lastAxis);
      return norms.add(norms.transpose()).sub(points.matmul(points.transpose()).mul(2)).sqrt();
    });
    expect(findings.map(({ kind, remedy }) => [kind, remedy])).toEqual([
      ["cancellation", undefined],
    ]);
    expect(findings[0].fix).toMatch(/in float32.* In some elements the difference should be 0/);
  });
});

test.each<[string, () => tf.Tensor]>([
  ["softmax", () => tf.constant([1000, 0]).softmax()],
  ["sigmoid", () => tf.constant([-1000, 0]).sigmoid()],
  ["reduceProd", () => tf.fill([400], 0.1).prod()],
])("zeros from %s are its underflow, also where float64 has them", async (op, zeros) => {
  expect(await summaryOf(() => zeros().log())).toEqual([`underflow ${op}`]);
});

test("a product with a factor of 0 has not underflowed", async () => {
  expect(await summaryOf(() => tf.constant([0.5, 0]).prod().log())).toEqual(["overflow log"]);
});

test("a difference of small values cancels, and does not underflow", async () => {
  const run = () => {
    const x = normal([64], 1, 3e-3).cast("float16");
    return tf.div(1e-6, x.sub(x.tanh()));
  };
  expect(await summaryOf(run)).toEqual(["cancellation subtract"]);
});

describe("a wrong result is not excused", () => {
  test("by an abs between a difference and its logarithm", async () => {
    const run = () => {
      const x = normal([8, 16], 1, 1e-3).add(1).cast("float16");
      return x.sub(x.mean(lastAxis)).abs().log();
    };
    expect(run().min().item()).toBe(-Infinity);
    expect(await summaryOf(run)).toEqual(["cancellation subtract"]);
  });

  test("by the size of the terms that cancel in a formula's gradient", async () => {
    const slope = tf.grad((x: tf.Tensor) => x.sin().div(x).sum());
    const run = () => slope(tf.linspace(1e-5, 2e-4, 16));
    const findings = await diagnose(run, { verify: true });
    expect(findings.map(({ mattered, cured }) => [mattered?.op, mattered?.phase, cured])).toEqual([
      ["add", "backward", true],
    ]);
  });

  describe("by a float32 addition to a narrow total of gradients", () => {
    const addGradient = (total: tf.Tensor, step: number) => {
      const loss = (w: tf.Tensor) => normal([4, 16], step).matmul(w).square().mean();
      return total
        .cast("float32")
        .add(tf.grad(loss)(normal([16, 16], 1)))
        .cast("bfloat16");
    };

    test("in a variable", async () => {
      const run = () => {
        const total = new tf.Variable(tf.zeros([16, 16], "bfloat16"), { name: "total" });
        repeat(256, (step) => total.assign(addGradient(total, step)));
      };
      const findings = await diagnose(run, { verify: true });
      expect(findings.map(({ kind, variable, cured }) => [kind, variable, cured])).toEqual([
        ["absorption", "total", true],
      ]);
    });

    test("in a plain tensor", async () => {
      let total = tf.zeros([16, 16], "bfloat16");
      const run = () => repeat(256, (step) => (total = addGradient(total, step)));
      expect(await summaryOf(run)).toEqual(["absorption cast"]);
    });
  });
});

describe("healthy programs like those", () => {
  test("a narrow weight that takes its steps in float32", async () => {
    const run = () => {
      const w = new tf.Variable(normal([16, 16], 1).cast("bfloat16"));
      repeat(64, (step) => {
        const wide = w.cast("float32");
        const gradient = tf.grad((v: tf.Tensor) =>
          normal([16, 16], step).matmul(v).square().mean(),
        )(wide);
        w.assign(wide.sub(gradient).cast("bfloat16"));
      });
    };
    expect(await summaryOf(run)).toEqual([]);
  });

  test.each(["softmax", "logSoftmax", "sigmoid", "softplus", "cos"] as const)(
    "centred logits whose error is lost in %s",
    async (op) => {
      const x = normal([8, 16], 1, 0.03).add(1).cast("bfloat16");
      expect(await summaryOf(() => x.add(0.1).sub(x.mean(lastAxis).add(0.1))[op]())).toEqual([]);
    },
  );

  test("a quantizer that truncates, where only each row's largest value should be whole", async () => {
    const x = normal([64, 32], 1);
    expect(await summaryOf(() => x.div(x.abs().max(lastAxis).div(127)).cast("int8"))).toEqual([]);
  });

  test("a solver that stops at a tolerance", async () => {
    const run = () => {
      const squares = normal([64], 1).abs().add(1);
      let roots = squares;
      while (!roots.square().sub(squares).abs().less(1e-4).all().item())
        roots = roots.add(squares.div(roots)).mul(0.5);
      return roots;
    };
    expect(await summaryOf(run)).toEqual([]);
  });

  test("a check whose tolerance suits the dtype", async () => {
    const run = () =>
      normal([32, 100], 1).cast("float16").softmax().sum(lastAxis).sub(1).abs().less(0.01);
    expect(await summaryOf(run)).toEqual([]);
  });
});

describe("two faults behind one helper's line stay two", () => {
  test("of a cast", async () => {
    const narrow = (x: tf.Tensor) => x.cast("bfloat16");
    const run = () => {
      const frequencies = narrow(tf.pow(1e4, tf.linspace(0, -1, 16))).cast("float32");
      const angles = tf.linspace(0, 4096, 256).round().reshape([-1, 1]).mul(frequencies);
      return [angles.cos(), narrow(tf.range(1024))];
    };
    expect(await summaryOf(run)).toEqual(["rounding cast", "absorption cast"]);
  });

  test("of a product", async () => {
    const dense = (x: tf.Tensor, w: tf.Tensor) => x.cast("float16").matmul(w.cast("float16"));
    const scaledLoss = (w: tf.Tensor) =>
      dense(normal([64, 16], 1, 10), w)
        .cast("float32")
        .sum()
        .mul(4096);
    const findings = await diagnose(() => [
      dense(normal([8, 16], 1, 300), normal([16, 16], 2, 300)),
      tf.grad(scaledLoss)(normal([16, 16], 2, 0.3)),
    ]);
    expect(findings.map(({ phase }) => phase)).toEqual(["forward", "backward"]);
  });
});

describe("exact zeros among the differences leave the remedy as it is", () => {
  test("in a comparison of all pairs", async () => {
    const run = () => {
      const scores = normal([64], 1, 0.05).add(4).cast("bfloat16");
      return scores.reshape([-1, 1]).sub(scores).greater(0).cast("float32").sum(lastAxis);
    };
    await expectOneMended(run, "cancellation subtract", "float32");
  });

  test("in a check against a reference", async () => {
    const run = () => {
      const x = normal([64, 32], 1, 0.1).add(2);
      const narrow = x.cast("bfloat16");
      const variance = narrow.square().mean(lastAxis).sub(narrow.mean(lastAxis).square());
      const reference = x.sub(x.mean(lastAxis)).square().mean(lastAxis);
      return [variance, variance.cast("float32").sub(reference).abs().max()];
    };
    expect((await diagnose(run)).map(({ remedy }) => remedy?.dtype)).toEqual(["float32"]);
  });
});
