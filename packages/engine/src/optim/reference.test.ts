import { describe, expect, test } from "vitest";
import { slotsOf, TRAINERS } from "../../test/optimizers.ts";
import { camelCase, expectRecorded, loadCases, toTensor, valuesOf } from "../../test/reference.ts";
import * as tf from "../index.ts";

async function replay(train, recorded, dtype = recorded.initial.dtype) {
  const steps = recorded.gradients.map((gradient) =>
    recorded.sparse
      ? [toTensor(gradient.values), toTensor(gradient.indices)]
      : [toTensor(gradient).cast(dtype)],
  );
  const run = await train(() => {
    const variable = new tf.Variable(toTensor(recorded.initial).cast(dtype));
    const globalStep = new tf.Variable(0n);
    const { learningRate, ...options } = Object.fromEntries(
      Object.entries(recorded.args).map(([key, value]) => [camelCase(key), value]),
    );
    if (recorded.optimizer === "AdagradDAOptimizer") options.globalStep = globalStep;
    const optimizer = new tf.train[recorded.optimizer](learningRate, options);
    const step = (values, indices) =>
      optimizer.applyGradients(
        [[indices ? new tf.IndexedSlices(values, indices) : values, variable]],
        { globalStep },
      );
    return { variable, optimizer, step };
  }, steps[0]);
  const history = [];
  for (const inputs of steps) {
    await run.step(...inputs);
    history.push(await run.read(run.variable));
  }
  return { run, first: history[0], last: history.at(-1) };
}

/** TensorFlow flushes subnormals, and its sparse Ftrl divides 0 by 0 where its dense one does not. */
const isDeparture = ({ name, dtype, sparse }) =>
  (name.startsWith("Adam/edge-subnormal-flush") && dtype !== "float16") ||
  (name.startsWith("Ftrl/edge-zero-accumulator") && sparse);

function toleranceOf({ sparse, dtype, exact, atol = 0, rtol = 0 }) {
  if (!sparse) return { exact, atol, rtol };
  const room = 8 * tf.finfo(dtype).eps;
  return { exact: false, atol: atol + room, rtol: rtol + room };
}

const cases = loadCases("optimizers");

describe.each(Object.entries(TRAINERS))("%s", (_mode, train) => {
  test.each(cases.filter((each) => !each.error && !isDeparture(each)))(
    "TensorFlow's $name",
    async (recorded) => {
      const { run, first, last } = await replay(train, recorded);
      const [{ expected }, tolerance] = [recorded, toleranceOf(recorded)];
      expectRecorded(first, expected.first, tolerance);
      expectRecorded(last, expected.last, tolerance);
      expect(run.optimizer.getSlotNames()).toEqual(Object.keys(expected.slots).sort());
      for (const [name, slot] of Object.entries(slotsOf(run.optimizer, run.variable))) {
        expectRecorded(await run.read(slot), expected.slots[name], tolerance);
      }
    },
  );

  test.each(loadCases("keras-optimizers"))("Keras's $name", async (recorded) => {
    const actual = await replay(train, recorded);
    const start = valuesOf(recorded.initial);
    for (const [when, steps] of Object.entries({ first: 1, last: recorded.gradients.length })) {
      // Against the distance moved, since at the default rate a weight hardly changes.
      const moved = Math.max(
        ...valuesOf(recorded.expected[when]).map((x, i) => Math.abs(x - start[i])),
      );
      // Keras rounds a decayed weight twice a step, and the driver once.
      const tolerance = { exact: false, atol: 5e-5 * moved, rtol: steps * 2 ** -23 };
      expectRecorded(actual[when], recorded.expected[when], tolerance);
    }
  });
});

test.each(cases.filter((each) => each.error))(
  "$name, which TensorFlow refuses, is near float64's run",
  async (recorded) => {
    const widen = (encoded) => ({ ...encoded, dtype: "float64" });
    const gradients = recorded.gradients.map((each) =>
      recorded.sparse ? { ...each, values: widen(each.values) } : each,
    );
    const wide = await replay(TRAINERS.eager, { ...recorded, gradients }, "float64");
    const { first } = await replay(TRAINERS.eager, recorded);
    const expected = { ...recorded.initial, values: [...wide.first.dataSync()] };
    expectRecorded(first, expected, toleranceOf({ ...recorded, sparse: true }));
  },
);
