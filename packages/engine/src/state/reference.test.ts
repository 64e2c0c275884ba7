import { describe, expect, test } from "vitest";
import { failureOf, MODES } from "../../test/modes.ts";
import { expectRecorded, loadCases, toTensor } from "../../test/reference.ts";
import { access, withDepartures } from "../../test/replay.ts";
import * as tf from "../index.ts";

describe.each(Object.entries(MODES))("TensorFlow's variables, %s", (_mode, run) => {
  test.each(loadCases("variables").map((recorded) => [recorded.name, withDepartures(recorded)]))(
    "%s",
    async (_name, recorded) => {
      const operands = [recorded.indices, recorded.updates].filter(Boolean).map(toTensor);
      if (recorded.error) {
        const variable = new tf.Variable(toTensor(recorded.initial));
        const failure = await failureOf(() =>
          run((...inputs) => access(recorded, variable, inputs), operands),
        );
        expect(failure).toMatch(`${recorded.error}:`);
        return expectRecorded(variable, recorded.initial);
      }
      const [result, after] = await run((...inputs) => {
        const variable = new tf.Variable(toTensor(recorded.initial));
        return [access(recorded, variable, inputs), variable.readValue()];
      }, operands);
      expectRecorded(result, recorded.output, recorded);
      expectRecorded(after, recorded.updates ? recorded.output : recorded.initial, recorded);
    },
  );
});
