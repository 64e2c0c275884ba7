import { describe, expect, test } from "vitest";
import { failureOf, MODES } from "../../test/modes.ts";
import { expectRecorded, loadCases, toTensor } from "../../test/reference.ts";
import { outputAndGradients } from "../../test/replay.ts";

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
