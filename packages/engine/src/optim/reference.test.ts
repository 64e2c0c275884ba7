import { describe, expect, test } from "vitest";
import { slotsOf, TRAINERS } from "../../test/optimizers.ts";
import { expectRecorded, loadCases, valuesOf } from "../../test/reference.ts";
import { isDeparture, replay, toleranceOf } from "../../test/replay.ts";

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
