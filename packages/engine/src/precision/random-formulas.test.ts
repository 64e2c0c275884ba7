// Short formulas drawn at random, judged by the same formula in float64.
import { expect, test } from "vitest";
import { normal } from "../../test/precision.ts";
import * as tf from "../index.ts";

const FORMULAS = 300;
const lastAxis = { axis: -1, keepdims: true };

/** Each takes the latest value, and may take an earlier one. */
const STEPS: ((x: tf.Tensor, earlier: tf.Tensor) => tf.Tensor)[] = [
  (x) => x.exp(),
  (x) => x.abs().log(),
  (x) => x.square(),
  (x) => x.abs().sqrt(),
  (x) => x.sigmoid(),
  (x) => x.tanh(),
  (x) => x.sin(),
  (x) => x.softmax(),
  (x) => x.logSoftmax(),
  (x) => tf.sub(1, x),
  (x) => x.mul(100),
  (x) => x.mul(0.01),
  (x) => x.add(1e-6),
  (x) => tf.div(1, x),
  (x) => x.sub(x.mean(lastAxis)),
  (x) => x.div(x.abs().sum(lastAxis)),
  (x) => x.mul(x.square().mean(lastAxis).add(1e-6).rsqrt()),
  (x) => x.cumsum({ axis: -1 }),
  (x) => x.matmul(normal([16, 16], 2, 0.25).cast(x.dtype)),
  (x) => x.clipByValue(-5, 5),
  (x, earlier) => x.add(earlier),
  (x, earlier) => x.sub(earlier),
  (x, earlier) => x.mul(earlier),
  (x, earlier) => x.div(earlier),
];

function drawFormula(seed: number) {
  const draws = Array.from(tf.random.statelessUniform([16], [seed, 3]).dataSync() as Float32Array);
  const pick = <T>(choices: readonly T[]) => choices[Math.floor(draws.pop()! * choices.length)];
  const [spread, level] = [pick([1e-3, 0.03, 1, 5, 30, 300]), pick([0, 0, 1, 100])];
  const steps = Array.from({ length: pick([2, 3, 4, 5]) }, () => pick(STEPS));
  return (dtype: tf.DType) => {
    const first = normal([8, 16], 1, spread).add(level).cast(dtype);
    return steps.reduce((x, step) => step(x, first), first);
  };
}

test.each(["float16", "bfloat16"])(
  "a formula that is far off in %s has one finding",
  async (dtype) => {
    const counts = new Map<number, number>();
    for (let seed = 0; seed < FORMULAS; seed++) {
      const formula = drawFormula(seed);
      const exact = formula("float64");
      const size = exact.norm().item();
      // Outside these bounds float64 has failed too, or the result should be 0.
      if (!(size > 1e-9 && size < 1e30)) continue;
      if (formula(dtype).cast("float64").sub(exact).norm().item() < size / 2) continue;
      counts.set(seed, (await tf.precision.diagnose(() => formula(dtype))).length);
    }
    expect(counts.size).toBeGreaterThan(10);
    expect([...counts].filter(([, count]) => count !== 1)).toEqual([]);
  },
);
