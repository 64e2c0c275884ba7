// A mask's own rounding is no fault, and hides none.
import { describe, expect, test } from "vitest";
import { here, normal, summaryOf } from "../../test/precision.ts";
import * as tf from "../index.ts";

const causal = tf.bandPart(tf.ones([16, 16]), -1, 0);
/** The first five tokens are padding, so their rows are wholly masked. */
const padded = causal.mul(tf.range(16).greaterEqual(5).cast("float32"));

describe.each(["bfloat16", "float32"])("a mask in %s", (dtype) => {
  describe.each([-1e4, -1e9, -3e38])("of %d", (size) => {
    const maskOf = (kept: tf.Tensor) => tf.sub(1, kept).mul(size).cast(dtype);

    test.each([
      ["before", (scores: tf.Tensor, bias: tf.Tensor) => scores.add(bias.add(maskOf(padded)))],
      ["after", (scores: tf.Tensor, bias: tf.Tensor) => scores.add(bias).add(maskOf(padded))],
    ])("is healthy over whole rows, %s a bias", async (_name, mask) => {
      const run = () =>
        mask(normal([16, 16], 1).cast(dtype), normal([16, 16], 2).cast(dtype)).softmax();
      expect(await summaryOf(run)).toEqual([]);
    });

    test("leaves the blame with scores that have lost their digits", async () => {
      const line = here() + 2;
      const run = () => {
        const scores = normal([16, 16], 1, 3).add(200).cast("bfloat16");
        return scores.cast(dtype).add(maskOf(causal)).softmax();
      };
      const findings = await tf.precision.diagnose(run, { verify: true });
      expect(findings.map((each) => [each.op, each.line, each.mattered?.op, each.cured])).toEqual([
        ["cast", line, "softmax", true],
      ]);
    });
  });
});

test.each<[string, (x: tf.Tensor) => tf.Tensor]>([
  ["a factor", (x) => x.mul(2)],
  ["a division", (x) => x.div(8)],
])("a saturating cast may clip a mask after %s", async (_name, scale) => {
  const run = () =>
    scale(normal([16, 16], 1).add(causal.sub(1).mul(1e9)))
      .cast("float16", { saturate: true })
      .softmax();
  expect(await summaryOf(run)).toEqual([]);
});
