// How recorded cases are replayed, on any back end.
import * as tf from "../src/index.ts";
import { camelCase, toTensor } from "./reference.ts";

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

export function outputAndGradients(recorded, inputs) {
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

/** Where Halfstep departs from TensorFlow, what it gives instead. */
export function withDepartures(recorded) {
  if (recorded.name.startsWith("scatter_add/wrong-dtype"))
    return { ...recorded, error: "TypeError" };
  if (recorded.name !== "scatter_div/by-zero/float32") return recorded;
  const { initial } = recorded;
  const values = initial.values.map((x, i) => (i < initial.shape[1] ? x / 0 : x));
  return { ...recorded, error: undefined, exact: true, output: { ...initial, values } };
}

export function access({ op, index }, variable, operands) {
  if (op === "slice_read") return variable.at(index);
  if (op === "slice_assign") return variable.at(index).assign(...operands);
  return op === "sparse_read"
    ? variable.sparseRead(...operands)
    : tf[camelCase(op)](variable, ...operands);
}

export async function replay(train, recorded, dtype = recorded.initial.dtype) {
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
export const isDeparture = ({ name, dtype, sparse }) =>
  (name.startsWith("Adam/edge-subnormal-flush") && dtype !== "float16") ||
  (name.startsWith("Ftrl/edge-zero-accumulator") && sparse);

export function toleranceOf({ sparse, dtype, exact, atol = 0, rtol = 0 }) {
  if (!sparse) return { exact, atol, rtol };
  const room = 8 * tf.finfo(dtype).eps;
  return { exact: false, atol: atol + room, rtol: rtol + room };
}
