import * as tf from "../src/index.ts";

export type Program = (x: tf.Tensor) => tf.Tensor[];

/** What the placeholder "x" is fed. */
export const X = [
  [0.5, -0.25, 0.75],
  [0.125, 0.625, -0.875],
];

/** The program in a graph of its own, with the names of its results. Its initializer is "init". */
export function build(program: Program, shape: (number | null)[] = [2, 3]) {
  const graph = new tf.Graph();
  const fetches = graph.asDefault(() => {
    const results = program(tf.placeholder("float32", { shape, name: "x" }));
    tf.globalVariablesInitializer();
    return results.map(({ name }) => name);
  });
  return { graph, fetches };
}

/** The fetched values of several runs in one new session. */
export async function runSteps(graph: tf.Graph, fetches: string[], steps = 2) {
  const session = new tf.Session({ graph });
  await session.run("init");
  const results: tf.Tensor[] = [];
  for (let i = 0; i < steps; i++)
    results.push(...(await session.run(fetches, { feedDict: { x: X } })));
  return results;
}

export function imported(def: object | string) {
  const graph = new tf.Graph();
  graph.asDefault(() => tf.importGraphDef(def, { name: "" }));
  return graph;
}

/** All that there is to a tensor. `toEqual` tells -0 from 0, and takes NaN for NaN. */
export const contents = (x: tf.Tensor) => ({
  dtype: x.dtype,
  shape: x.shape,
  values: x.arraySync(),
});

/** Every element as numbers, or as text for strings and 64-bit integers. */
export function flatValues(x: tf.Tensor): (number | string)[] {
  return Array.from(x.dataSync<any[]>()).flatMap((value) =>
    typeof value === "object"
      ? [value.re, value.im]
      : typeof value === "bigint"
        ? String(value)
        : value,
  );
}
