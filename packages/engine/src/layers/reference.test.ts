import { describe, expect, test } from "vitest";
import { MODES } from "../../test/modes.ts";
import { camelCase, expectRecorded, loadCases, toTensor } from "../../test/reference.ts";
import * as tf from "../index.ts";

/** float32 sums of a few dozen terms, in another order. */
const TOLERANCE = { atol: 1e-5, rtol: 1e-5 };

function optionsOf(args) {
  const convert = (key, value) =>
    key === "reduction" ? tf.losses.Reduction[value] : value.values ? toValue(value) : value;
  const toValue = (value) => (Array.isArray(value) ? value : toTensor(value));
  return Object.fromEntries(
    Object.entries(args).map(([key, value]) => [camelCase(key), convert(key, value)]),
  );
}

function functionOf({ loss, layer, args, inputs, weights }) {
  if (loss) return (...operands) => tf.losses[camelCase(loss)](...operands, optionsOf(args));
  const made = tf.layers[layer[0].toLowerCase() + layer.slice(1).replace("2D", "2d")](
    optionsOf(args),
  );
  made.build(inputs[0].shape);
  made.setWeights(weights.map(toTensor));
  return made;
}

describe.each(Object.entries(MODES))("TensorFlow's losses and layers, %s", (mode, run) => {
  // A layer needs the sizes that its weights depend on.
  const cases = loadCases("layers").filter(({ loss }) => loss || !mode.includes("unknown"));
  test.each(cases)("$name", async (recorded) => {
    const f = functionOf(recorded);
    const [output, gradient] = await run((...inputs) => {
      const energy = (last) =>
        f(...inputs.slice(0, -1), last)
          .square()
          .sum();
      return [f(...inputs), ...(recorded.gradient ? [tf.grad(energy)(inputs.at(-1))] : [])];
    }, recorded.inputs.map(toTensor));
    expectRecorded(output, recorded.output, TOLERANCE);
    if (recorded.gradient) expectRecorded(gradient, recorded.gradient, TOLERANCE);
  });
});

describe("losses", () => {
  test("are computed wide and rounded once, and stay wide under autocast", () => {
    const predictions = tf.constant([300, 0, 0, 0], "float16");
    const loss = () => tf.losses.meanSquaredError([0, 0, 0, 0], predictions);
    expect([loss().dtype, loss().item()]).toEqual(["float16", 22496]);
    expect(tf.autocast("float16", loss).item()).toBe(22500);
    expect(tf.losses.meanAbsoluteError(tf.constant([0.1], "float64"), [0.1]).item()).toBe(0);
  });

  test("take labels of any dtype, and an empty batch", () => {
    expect(tf.losses.hingeLoss(tf.constant([true, false]), [0.5, 2]).item()).toBe(1.75);
    expect(tf.losses.meanSquaredError(tf.zeros([0]), tf.zeros([0])).item()).toBe(0);
  });

  test.each([
    [() => tf.losses.meanSquaredError([1, 2], [[1], [2]]), "labels [2] and predictions [2, 1]"],
    [() => tf.losses.softmaxCrossEntropy([1], [[1, 2]]), "use sparseSoftmaxCrossEntropy"],
    [() => tf.losses.sparseSoftmaxCrossEntropy([2], [[1, 2]]), "label"],
    [() => tf.losses.logLoss([[1, 0]], [[1, 0]], { weights: [1, 1] }), "as many axes"],
    [() => tf.losses.huberLoss([1], [1], { delta: -1 }), "delta must be"],
    [() => tf.losses.hingeLoss([1], [1], { reduction: "avg" }), "must be one of"],
    [() => tf.losses.meanSquaredError([1], tf.constant([1], "int32")), "Cast it"],
  ])("mistake %# is explained", (action, words) => {
    expect(action).toThrow(words);
  });
});
