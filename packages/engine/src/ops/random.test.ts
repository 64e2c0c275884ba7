import { describe, expect, test } from "vitest";
import { MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

const { random } = tf;

describe.each(Object.entries(MODES))("%s", (_mode, run) => {
  test("statelessUniform gives TensorFlow's bits", async () => {
    const values = await run(
      (seed) => random.statelessUniform([5], seed),
      [tf.constant([1, 2], "int32")],
    );
    expect(values.arraySync()).toEqual([
      0.8440604209899902, 0.19204533100128174, 0.9962232112884521, 0.16038739681243896,
      0.27199018001556396,
    ]);
  });

  test("draws repeat after setSeed, with the bits of the eager run", async () => {
    const draws = () => [
      random.uniform([3]),
      random.normal([3]),
      random.truncatedNormal([3]),
      random.shuffle(tf.range(9)),
    ];
    random.setSeed(5);
    const expected = draws().map((x) => x.arraySync());
    random.setSeed(5);
    expect((await run(draws)).map((x) => x.arraySync())).toEqual(expected);
    expect(draws().map((x) => x.arraySync())).not.toEqual(expected);
  });
});

test("other seeds, integers and normal values are TensorFlow's too", () => {
  expect(random.statelessUniform([3], [-7n, 2n ** 40n]).arraySync()).toEqual([
    0.9024876356124878, 0.5437160730361938, 0.6288002729415894,
  ]);
  expect(random.statelessUniform([3], [-7, 3]).arraySync()).toEqual([
    0.4737715721130371, 0.01799190044403076, 0.04378318786621094,
  ]);
  expect(
    random.statelessUniform([5], [1, 2], { minval: -3, maxval: 100, dtype: "int32" }).arraySync(),
  ).toEqual([93, 49, 15, 41, 42]);
  expect(
    random
      .statelessUniform([3], [1, 2], { maxval: 1000, dtype: "int64" })
      .cast("int32")
      .arraySync(),
  ).toEqual([444, 278, 67]);
  expect(random.statelessNormal([4], [1, 2]).arraySync()).toEqual(
    [0.544110119342804, 0.20738030970096588, 0.0735643208026886, 0.04643455147743225].map((x) =>
      expect.closeTo(x, 6),
    ),
  );
});

test("a compiled function draws anew on each call, as the function does", () => {
  const draw = () => random.normal([2]);
  const three = (f) => (random.setSeed(1), [f(), f(), f()].map((x) => x.arraySync()));
  expect(three(tf.jit(draw))).toEqual(three(draw));
  expect(new Set(three(draw).flat()).size).toBe(6);
});

test("a graph's own seed starts its draws again in each session", async () => {
  const graph = new tf.Graph();
  const x = graph.asDefault(() => (random.setSeed(3), random.uniform([])));
  const twice = async (session) => [(await session.run(x)).item(), (await session.run(x)).item()];
  const first = await twice(new tf.Session({ graph }));
  expect(await twice(new tf.Session({ graph }))).toEqual(first);
  expect(first[0]).not.toBe(first[1]);
});

test.each(["float16", "bfloat16", "float64", "float8_e4m3fn"])(
  "one seed gives one model in %s",
  (dtype) => {
    for (const draw of [random.normal, random.truncatedNormal]) {
      const single = draw([500], { stddev: 0.1, seed: 4 });
      expect(draw([500], { stddev: 0.1, seed: 4, dtype }).arraySync()).toEqual(
        single.cast(dtype).arraySync(),
      );
    }
  },
);

test.each([
  ["bfloat16", 0, 1, 1 - 2 ** -8],
  ["float4_e2m1fn", -1, 3, 2],
  ["float16", -2, -1, -1 - 2 ** -10],
  ["float32", 2 ** 23, 2 ** 23 + 2, 2 ** 23 + 1],
])("a uniform %s stays below maxval", (dtype, minval, maxval, greatest) => {
  const x = random.uniform([30_000], { minval, maxval, dtype, seed: 1 });
  expect(x.min().item()).toBeGreaterThanOrEqual(minval);
  expect(x.max().item()).toBe(greatest);
});

test("the distributions have their moments", () => {
  const momentsOf = (x) => [x.mean().item(), tf.reduceStd(x).item()];
  const near = (...values) => values.map((x) => expect.closeTo(x, 2));
  expect(momentsOf(random.normal([400_000], { mean: 1, stddev: 0.5, seed: 1 }))).toEqual(
    near(1, 0.5),
  );
  const truncated = random.truncatedNormal([200_000], { seed: 1 });
  expect([...momentsOf(truncated), truncated.abs().max().item()]).toEqual(near(0, 0.8796, 2));
  expect(truncated.abs().max().item()).toBeLessThanOrEqual(2);
});

test("shuffle keeps each row whole", () => {
  const rows = tf.range(100).reshape([50, 2]);
  const shuffled = random.shuffle(rows, { seed: 1 });
  expect(shuffled.arraySync()).not.toEqual(rows.arraySync());
  expect(shuffled.gather(tf.argsort(shuffled.at(":, 0"))).arraySync()).toEqual(rows.arraySync());
});

test("dropout drops its share, and keeps the mean", () => {
  const kept = tf.nn.dropout(tf.ones([100_000], "float16"), 0.75, { seed: 1 });
  expect(new Set(kept.arraySync())).toEqual(new Set([0, 4]));
  expect(kept.mean().item()).toBeCloseTo(1, 1);
});
