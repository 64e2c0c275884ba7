import { expect, test } from "vitest";
import { OWN, PORTABLE } from "../../test/graph-programs.ts";
import { build, contents, imported, runSteps } from "../../test/graphs.ts";
import * as tf from "../index.ts";

const PRECISIONS = {
  float16: (callback) => tf.autocast("float16", callback),
  bfloat16: (callback) => tf.autocast("bfloat16", callback),
  "scaled fp8": (callback) => tf.autocast("float8_e4m3fn", { scaling: "perTensor" }, callback),
};

function model(x: tf.Tensor) {
  const kernel = new tf.Variable(tf.reshape(tf.linspace(0.1, 1.3, 12), [3, 4]), { name: "w" });
  const hidden = tf.relu(x.matmul(kernel));
  const image = tf.nn.conv2d(hidden.reshape([1, 2, 4, 1]), tf.fill([2, 2, 1, 1], 0.3), 1, "SAME");
  return [hidden, tf.einsum("ij,kj->ik", hidden, hidden), tf.softmax(hidden), image.sum()].map(
    (y) => tf.identity(y),
  );
}

const resultsOf = async (graph, fetches) => (await runSteps(graph, fetches, 1)).map(contents);

test.each(Object.entries(PRECISIONS))(
  "a graph imported under %s is the graph built under it",
  async (_, inPrecision) => {
    const plain = build(model);
    const built = inPrecision(() => build(model));
    const graph = inPrecision(() => imported(plain.graph.toGraphDef()));
    const results = await resultsOf(graph, plain.fetches);
    expect(results).toEqual(await resultsOf(built.graph, built.fetches));
    expect(results).not.toEqual(await resultsOf(plain.graph, plain.fetches));
  },
);

test("every kind of node can be imported under autocast", () => {
  for (const program of Object.values({ ...PORTABLE, ...OWN })) {
    const { graph, fetches } = build(program);
    const mixed = PRECISIONS.bfloat16(() => imported(graph.toGraphDef()));
    const shapesIn = (each) => fetches.map((name) => each.getTensorByName(name).staticShape);
    expect(shapesIn(mixed)).toEqual(shapesIn(graph));
  }
});

test("the products of an imported backward pass are narrowed too", async () => {
  const { graph, fetches } = build((x) => {
    const image = x.reshape([1, 2, 3, 1]);
    const filters = tf.fill([2, 2, 1, 1], 0.3);
    return tf.gradients(tf.nn.conv2d(image, filters, 1, "SAME").square(), [image, filters]);
  });
  const mixed = PRECISIONS.bfloat16(() => imported(graph.toGraphDef()));
  expect((await resultsOf(mixed, fetches)).map(({ dtype }) => dtype)).toEqual([
    "bfloat16",
    "bfloat16",
  ]);
});

test("a node with computed axes has the dtype that it declares, and a bitcast its bits", async () => {
  const graph = PRECISIONS.bfloat16(() =>
    imported(`
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "axis" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
      node { name: "y" op: "MatMul" input: "x" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
      node { name: "sum" op: "Sum" input: "y" input: "axis" attr { key: "T" value { type: DT_FLOAT } } }
      node { name: "bits" op: "Bitcast" input: "y" attr { key: "T" value { type: DT_FLOAT } }
             attr { key: "type" value { type: DT_INT32 } } }`),
  );
  const feedDict = { x: [[1.01]], axis: 0 };
  const [sum, bits] = await new tf.Session({ graph }).run(["sum:0", "bits:0"], { feedDict });
  expect([sum.dtype, graph.getTensorByName("sum:0").dtype]).toEqual(["float32", "float32"]);
  expect(sum.item()).toBe(1 + 2 ** -6);
  expect(tf.bitcast(bits, "float32").item()).toBe(1 + 2 ** -6);
});
