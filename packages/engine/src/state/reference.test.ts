import { describe, expect, test } from "vitest";
import { failureOf, MODES } from "../../test/modes.ts";
import { camelCase, expectRecorded, loadCases, toTensor } from "../../test/reference.ts";
import * as tf from "../index.ts";

/** Where Halfstep departs from TensorFlow, what it gives instead. */
function withDepartures(recorded) {
  if (recorded.name.startsWith("scatter_add/wrong-dtype"))
    return { ...recorded, error: "TypeError" };
  if (recorded.name !== "scatter_div/by-zero/float32") return recorded;
  const { initial } = recorded;
  const values = initial.values.map((x, i) => (i < initial.shape[1] ? x / 0 : x));
  return { ...recorded, error: undefined, exact: true, output: { ...initial, values } };
}

function access({ op, index }, variable, operands) {
  if (op === "slice_read") return variable.at(index);
  if (op === "slice_assign") return variable.at(index).assign(...operands);
  return op === "sparse_read"
    ? variable.sparseRead(...operands)
    : tf[camelCase(op)](variable, ...operands);
}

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
