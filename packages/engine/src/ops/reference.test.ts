import { describe, expect, test } from "vitest";
import { failureOf, MODES } from "../../test/modes.ts";
import { camelCase, expectRecorded, loadCases, toTensor } from "../../test/reference.ts";
import * as tf from "../index.ts";

/** The keywords that TensorFlow requires, which are positional here. */
const POSITIONAL = {
  clip_by_value: ["clip_value_min", "clip_value_max"],
  unsorted_segment_sum: ["num_segments"],
  conv2d: ["strides", "padding"],
  max_pool: ["ksize", "strides", "padding"],
  avg_pool: ["ksize", "strides", "padding"],
  reshape: ["shape"],
  concat: ["axis"],
  tile: ["multiples"],
  pad: ["paddings"],
  one_hot: ["depth"],
};

function call({ op, attrs }, inputs) {
  const positional = POSITIONAL[op] ?? [];
  const keywords = Object.entries(attrs).filter(([key]) => !positional.includes(key));
  return (tf[camelCase(op)] ?? tf.nn[camelCase(op)])(
    ...(op === "concat" || op === "stack" ? [inputs] : inputs),
    ...positional.map((key) => attrs[key]),
    Object.fromEntries(keywords.map(([key, value]) => [camelCase(key), value])),
  );
}

function outputAndGradients(recorded, inputs) {
  const output = call(recorded, inputs);
  if (!recorded.cotangent) return [output];
  const floats = inputs.map((_, i) => i).filter((i) => recorded.gradients[i] !== null);
  const weighted = (xs) =>
    call(
      recorded,
      inputs.map((x, i) => xs[i] ?? x),
    ).mul(toTensor(recorded.cotangent));
  return [output, tf.grad(weighted)(Object.fromEntries(floats.map((i) => [i, inputs[i]])))];
}

describe.each(Object.entries(MODES))("TensorFlow's ops, %s", (_mode, run) => {
  test.each(loadCases("ops").map((recorded) => [recorded.name, recorded]))(
    "%s",
    async (_name, recorded) => {
      const attempt = () =>
        run((...inputs) => outputAndGradients(recorded, inputs), recorded.inputs.map(toTensor));
      if (recorded.error) return expect(await failureOf(attempt)).toMatch(`${recorded.error}:`);
      const [output, gradients = {}] = await attempt();
      expectRecorded(output, recorded.output, recorded);
      for (const [i, gradient] of Object.entries(gradients)) {
        expectRecorded(gradient, recorded.gradients[i], recorded.gradient_check, { anyZero: true });
      }
    },
  );
});

describe.each(Object.entries(MODES))("TensorFlow's casts, %s", (_mode, run) => {
  // TensorFlow rounds these twice. cast.test.ts has the values that one rounding gives.
  const roundedTwice = /^b?float16\/from-float64-near-ties$/;
  const cases = loadCases("casts").filter(({ name }) => !roundedTwice.test(name));
  test.each(cases.map((recorded) => [recorded.name, recorded]))(
    "%s",
    async (_name, { input, dtype, output }) => {
      expectRecorded(await run((x) => x.cast(dtype), [toTensor(input)]), output);
      expectRecorded(toTensor({ ...input, dtype }), output);
    },
  );
});
