import { afterEach, describe, expect, test, vi } from "vitest";
import { OWN, PORTABLE } from "../../../test/graph-programs.ts";
import { build, contents, flatValues, imported, runSteps, X } from "../../../test/graphs.ts";
import { registeredOps } from "../../core/op.ts";
import * as tf from "../../index.ts";

const PROGRAMS = { ...PORTABLE, ...OWN };

const outline = (graph: tf.Graph) =>
  graph.getOperations().map(({ name, type, inputs, controlInputs, outputs }) => ({
    name,
    type,
    inputs: [...inputs, ...controlInputs].map((input) => input.name),
    outputs: outputs.map(String),
  }));

const copyOf = (graph: tf.Graph) => imported(JSON.stringify(graph.toGraphDef()));

function withoutNotes(def: tf.GraphDef) {
  for (const { attr } of def.node) delete attr?._halfstep;
  return def;
}

afterEach(() => vi.restoreAllMocks());

test.each(Object.keys(PROGRAMS))(
  "%s: the same operations come back, and give the same bits",
  async (name) => {
    const { graph, fetches } = build(PROGRAMS[name], [null, 3]);
    const copy = copyOf(graph);
    expect(outline(copy)).toEqual(outline(graph));
    expect(copy.toGraphDef()).toEqual(graph.toGraphDef());
    expect((await runSteps(copy, fetches)).map(contents)).toEqual(
      (await runSteps(graph, fetches)).map(contents),
    );
  },
);

test.each(Object.keys(PORTABLE))(
  "%s: read as TensorFlow reads it, the graph means the same",
  async (name) => {
    const { graph, fetches } = build(PORTABLE[name], [null, 3]);
    const def = withoutNotes(graph.toGraphDef());
    expect(def.node.filter(({ op }) => op.startsWith("Halfstep"))).toEqual([]);
    const [theirs, ours] = [await runSteps(imported(def), fetches), await runSteps(graph, fetches)];
    const close = (value: number | string) =>
      Number.isFinite(value) ? expect.closeTo(value as number, 4) : value;
    expect(theirs.map((x) => [x.dtype, x.shape, flatValues(x)])).toEqual(
      ours.map((x) => [x.dtype, x.shape, flatValues(x).map(close)]),
    );
  },
);

test("every op has a way to travel: a program in test/graph-programs.ts takes it there and back", () => {
  const used = Object.values(PROGRAMS).flatMap((program) =>
    build(program)
      .graph.getOperations()
      .map(({ type }) => type),
  );
  const testedBelow = ["Print", "CustomGradient", "Deferred", "VarIsInitializedOp"];
  const covered = new Set([...used, ...testedBelow]);
  expect(
    registeredOps()
      .map(({ type }) => type)
      .filter((type) => !covered.has(type)),
  ).toEqual([]);
});

describe("constants keep their bits", () => {
  const floats = [0, -0, 1.1, -3, 1e-7, 1e-40, 65504, 3e38, Infinity, -Infinity, NaN];
  const FLOATS =
    "float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2 float6_e2m3fn float6_e3m2fn float4_e2m1fn float12_e5m6";
  const limits = (dtype: string) => {
    const bits = BigInt(/\d+/.exec(dtype)![0]);
    return dtype.includes("u")
      ? [0n, 2n ** bits - 1n]
      : [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
  };
  const INTEGERS =
    "int8 int16 int32 int64 uint8 uint16 uint32 uint64 qint8 quint8 qint16 quint16 qint32";
  const cases: [string, any[]][] = [
    ...FLOATS.split(" ").map((dtype): [string, any[]] => [dtype, floats]),
    ...INTEGERS.split(" ").map((dtype): [string, any[]] => [dtype, limits(dtype)]),
    ...["complex64", "complex128"].map((dtype): [string, any[]] => [
      dtype,
      floats.map((re) => ({ re, im: -re })),
    ]),
    ["bool", [true, false]],
    ["string", ["", "a\0b", "\uFEFFé😀", '"\\\n']],
  ];
  test.each(cases)("%s", async (dtype, values) => {
    const { graph, fetches } = build(() =>
      [values, ...values, [[], []]].map((value) => tf.constant(value, dtype)),
    );
    expect((await runSteps(copyOf(graph), fetches, 1)).map(contents)).toEqual(
      (await runSteps(graph, fetches, 1)).map(contents),
    );
  });
});

test("print still prints", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const { graph, fetches } = build((x) => [tf.print("sum:", x.sum(), "done")]);
  await runSteps(copyOf(graph), fetches, 1);
  await runSteps(imported(withoutNotes(graph.toGraphDef())), fetches, 1);
  expect(log.mock.calls.map((call) => call[1])).toEqual(["sum: 0.875 done", "sum: done 0.875"]);
});

test("nodes that are read anew in each run travel too", async () => {
  const { graph, fetches } = build(PORTABLE["binary ops"], [null, 3]);
  const first = imported(withoutNotes(graph.toGraphDef()));
  expect(first.getOperations().map(({ type }) => type)).toContain("Deferred");
  expect((await runSteps(copyOf(first), fetches)).map(contents)).toEqual(
    (await runSteps(first, fetches)).map(contents),
  );
});

test("an imported graph has the same gradients, and its variables can be trained on", async () => {
  const forward = (x: tf.Tensor) => {
    const w = new tf.Variable([1.1, 2.2, 3.3], { dtype: "bfloat16", name: "w" });
    const frozen = new tf.Variable(0.3, { dtype: "bfloat16", trainable: false });
    return [tf.reduceProd(tf.nn.silu(x.cast("bfloat16").mul(w).add(frozen)), { name: "loss" })];
  };
  const { graph } = build(forward);
  const results = [];
  for (const trained of [copyOf(graph), graph]) {
    const loss = trained.getTensorByName("loss:0");
    const [step, init] = trained.asDefault(() => [
      new tf.train.GradientDescentOptimizer(100).minimize(loss),
      tf.globalVariablesInitializer(),
    ]);
    expect(trained.asDefault(tf.trainableVariables).map(({ name }) => name)).toEqual(["w:0"]);
    const session = new tf.Session({ graph: trained });
    await session.run(init);
    await session.run(step, { feedDict: { x: X } });
    results.push((await session.run("w:0")).arraySync());
  }
  expect(results[0]).toEqual(results[1]);
  expect(results[0]).not.toEqual(tf.constant([1.1, 2.2, 3.3], "bfloat16").arraySync());
});

test("a variable from outside the graph goes along as a copy of its value", async () => {
  const outside = new tf.Variable([1, 2], { dtype: "float6_e2m3fn" });
  const { graph, fetches } = build(() => [outside.assignAdd(1)]);
  expect((await runSteps(copyOf(graph), fetches)).map((y) => y.arraySync())).toEqual([
    [2, 3],
    [3, 4],
  ]);
  expect(outside.arraySync()).toEqual([1, 2]);
});

test("unseeded draws still come from the global stream, however often they are imported", async () => {
  const { graph, fetches } = build(() => [tf.random.uniform([3])]);
  const twice = copyOf(graph);
  const [again] = twice.asDefault(() =>
    tf.importGraphDef(graph.toGraphDef(), { returnElements: fetches }),
  );
  const draws = [];
  for (const [source, names] of [
    [graph, fetches],
    [twice, fetches],
    [twice, [again.name]],
  ] as const) {
    tf.random.setSeed(5);
    draws.push((await runSteps(source, [...names])).map(contents));
  }
  expect(draws).toEqual([draws[0], draws[0], draws[0]]);
});

test("an edit to a node counts for more than Halfstep's note on it", async () => {
  const { graph, fetches } = build((x) => [x.sum({ axis: 0, name: "total" })]);
  const def = graph.toGraphDef();
  const axes = def.node.find(({ name }) => name.startsWith("total/"))!;
  (axes.attr!.value.tensor as any).intVal = [1];
  expect((await runSteps(imported(def), fetches, 1))[0].arraySync()).toEqual([1, -0.125]);
});

test("a helper node never takes the name of an operation", async () => {
  const { graph, fetches } = build((x) => {
    const write = new tf.Variable(1).assignAdd(x.sum({ name: "a" }), { name: "b" });
    return [tf.identity(write, { name: "a/Const_0" }), tf.constant(9, { name: "b/result" })];
  });
  expect((await runSteps(copyOf(graph), fetches, 1)).map((y) => y.item())).toEqual([1.875, 9]);
});

test.each([
  [
    "a custom gradient",
    (x: tf.Tensor) => tf.customGradient((y: tf.Tensor) => [y, (dy) => dy])(x),
    /"CustomGradient".*customGradient holds a JavaScript function/,
  ],
  [
    "a variant",
    () => tf.variant("box", {}, { name: "box" }),
    /"box".*variant holds a JavaScript value/,
  ],
  ["broken text", () => tf.constant("\uD800", { name: "text" }), /"text".*surrogate/],
])("%s is refused by name", (_, make, message) => {
  const { graph } = build((x) => [make(x)]);
  expect(() => graph.toGraphDef()).toThrow(tf.errors.ValueError);
  expect(() => graph.toGraphDef()).toThrow(message);
});
