import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { MODES } from "../../test/modes.ts";
import { abandonOpenContexts, openContext } from "../core/context.ts";
import { startRun } from "../core/run.ts";
import * as tf from "../index.ts";
import { freshVariableNames } from "./variable-names.ts";

let ownNames;
beforeEach(() => void openContext((ownNames = freshVariableNames())));
afterEach(abandonOpenContexts);

/** Starts another cell's run, with the names that the test has made so far. */
function nextRun() {
  startRun();
  openContext(ownNames);
}

const auto = (name, callback) => tf.variableScope(name, { reuse: "auto" }, callback);
const namesOf = (variables) => variables.map(({ name }) => name);

describe.each([
  ["eagerly", (body) => body()],
  ["under jit", (body) => tf.jit(body)()],
  ["in a graph", (body) => new tf.Graph().asDefault(body)],
])("scopes %s", (_where, run) => {
  test("variable scopes nest, and name scopes name only the ops", () => {
    run(() =>
      tf.variableScope("a", (a) =>
        tf.nameScope("ops", () =>
          tf.variableScope("b", (b) => {
            const w = tf.getVariable("w", { shape: [2] });
            tf.getVariable("count", { shape: [], dtype: "int32", trainable: false });
            expect([a.name, b.name, w.name, w.dtype]).toEqual(["a", "a/b", "a/b/w:0", "float32"]);
            expect(w.square().name).toBe("a/ops/b/Square:0");
            expect(namesOf(a.globalVariables())).toEqual(["a/b/w:0", "a/b/count:0"]);
            expect(namesOf(b.trainableVariables())).toEqual(["a/b/w:0"]);
            expect(tf.getVariableScope()).toBe(b);
          }),
        ),
      ),
    );
  });

  test("a name is shared only under reuse, which inner scopes inherit", () => {
    run(() => {
      const get = (options?) => tf.variableScope("in", () => tf.getVariable("w", options));
      const [w, scope] = tf.variableScope("a", (scope) => [get([2]), scope] as const);
      expect(() => tf.variableScope("a", () => get([2]))).toThrow(tf.errors.ValueError);
      expect(() => tf.variableScope("a", () => get([2]))).toThrow('"a/in/w" already exists');
      expect(tf.variableScope("a", { reuse: true }, () => get())).toBe(w);
      expect(auto("a", () => get([null]))).toBe(w);
      expect(tf.variableScope("x", () => auto(scope, () => get()))).toBe(w);
      expect(tf.variableScope("a", (again) => (again.reuseVariables(), get()))).toBe(w);
      expect(auto("b", () => get([2]))).not.toBe(w);
      expect(() => tf.variableScope("c", { reuse: true }, () => get([2]))).toThrow("not exist");
      expect(() => auto("a", () => get([3]))).toThrow("has shape [2], but [3]");
      expect(() => auto("a", () => get({ dtype: "float16" }))).toThrow("float32, but float16");
    });
  });

  test("custom getters wrap one another, the innermost first", () => {
    const calls: string[] = [];
    const logging = (label) => ({
      customGetter: (getter, name, options) => (calls.push(label, name), getter(name, options)),
    });
    run(() =>
      tf.variableScope("a", logging("outer"), () =>
        tf.variableScope("b", logging("inner"), () => tf.getVariable("w", [1])),
      ),
    );
    expect(calls).toEqual(["inner", "a/b/w", "outer", "a/b/w"]);
  });

  test("a bfloat16 scope names casts as TensorFlow does", () => {
    run(() =>
      tf.nameScope("outer", () => {
        const named = (scope) => [scope.name, tf.cast(tf.constant(1), "bfloat16").name];
        expect(tf.bfloat16Scope("low", named)).toEqual(["low", "outer/low/Cast:0"]);
        expect(tf.bfloat16Scope(named)).toEqual(["", "outer/Cast:0"]);
      }),
    );
  });

  test("a bfloat16 scope keeps float32 variables behind read-only views", () => {
    run(() =>
      tf.bfloat16Scope((scope) => {
        const made = [undefined, "bfloat16", "float16"].map((dtype, i) =>
          tf.getVariable(`v${i}`, { shape: [], dtype }),
        );
        const dtypes = (list) => list.map(({ dtype }) => dtype);
        expect(dtypes(made)).toEqual(["float32", "bfloat16", "float16"]);
        expect(dtypes(scope.globalVariables())).toEqual(["float32", "float32", "float16"]);
        expect(() => made[1].assign(1)).toThrow("read-only");
        expect(() => tf.assignAdd(made[1], 1)).toThrow("read-only");
        expect(new tf.Variable(1, "bfloat16").isVariable).toBe(true);
      }),
    );
  });
});

const lowVariable = (initializer) =>
  tf.bfloat16Scope("low", (scope) => {
    const view = tf.getVariable("w", { dtype: "bfloat16", initializer });
    return { view, master: scope.globalVariables()[0] };
  });

test.each(Object.entries(MODES))("gradients reach the variable as float32, %s", async (_, run) => {
  const [value, gradient] = await run(() => {
    const { view, master } = lowVariable([1.001, 3]);
    return [view.mul(1), tf.grad(() => view.square().sum())(master)];
  });
  expect([value.dtype, value.arraySync()]).toEqual(["bfloat16", [1, 3]]);
  expect([gradient.dtype, gradient.arraySync()]).toEqual(["float32", [2, 6]]);
});

test("the view is live: when read, printed, captured by jit or passed to it", () => {
  const { view, master } = lowVariable(tf.constant(1, "bfloat16"));
  const [captured, passed] = [tf.jit(() => view.mul(2)), tf.jit((w: tf.Tensor) => w.mul(2))];
  const seen = () => [view.item(), captured().item(), passed(view).item()];
  expect(seen()).toEqual([1, 2, 2]);
  for (let i = 0; i < 8; i++) master.assignAdd(2 ** -10);
  expect(seen()).toEqual([1.0078125, 2.015625, 2.015625]);
  expect(String(view)).toBe("tf.Tensor(1.01, shape=(), dtype=bfloat16)");
});

test("an optimizer trains through the view, by steps that bfloat16 would lose", () => {
  const { view, master } = lowVariable(1);
  const sgd = new tf.train.GradientDescentOptimizer(2 ** -10);
  const step = (options?) => sgd.minimize(() => view.neg(), options);
  const compiled = tf.jit(step);
  for (let i = 0; i < 4; i++) {
    step({ varList: [view] });
    compiled();
  }
  expect([master.item(), view.item()]).toEqual([1 + 2 ** -7, 1 + 2 ** -7]);
});

test("in a graph the view follows writes, can be fetched, and has gradients", async () => {
  const graph = new tf.Graph();
  const built = graph.asDefault(() => {
    const { view, master } = lowVariable(2);
    const after = tf.controlDependencies([master.assign(5)], () => tf.identity(view));
    const gradients = tf.gradients(view.square(), [master, view]);
    return { view, after, gradients, init: tf.globalVariablesInitializer() };
  });
  const [session, count] = [new tf.Session({ graph }), graph.getOperations().length];
  await session.run(built.init);
  const gradients = await session.run(built.gradients);
  expect(gradients.map((g) => `${g.item()} ${g.dtype}`)).toEqual(["4 float32", "4 bfloat16"]);
  expect((await session.run(built.view)).item()).toBe(2);
  expect((await session.run(built.after)).item()).toBe(5);
  expect((await session.run(built.view)).item()).toBe(5);
  expect(graph.getOperations()).toHaveLength(count);
});

test("each graph has its own names, and initialises without its control dependencies", async () => {
  tf.getVariable("w", []);
  for (const graph of [new tf.Graph(), new tf.Graph()]) {
    const w = graph.asDefault(() =>
      tf.controlDependencies([tf.placeholder("float32")], () =>
        tf.getVariable("w", { shape: [2], initializer: tf.onesInitializer() }),
      ),
    );
    nextRun();
    expect(() => graph.asDefault(() => tf.getVariable("w", [2]))).toThrow("already exists");
    const session = new tf.Session({ graph });
    await session.run(w.initializer);
    expect((await session.run(w)).arraySync()).toEqual([1, 1]);
  }
});

test("a later run of a cell replaces a name, or shares it under reuse", () => {
  const first = tf.getVariable("w", [2]);
  nextRun();
  expect(auto("", () => tf.getVariable("w", [2]))).toBe(first);
  expect(tf.getVariable("w", [2])).not.toBe(first);
  expect(() => tf.getVariable("w", [2])).toThrow("already exists");
  nextRun();
  expect(auto("", () => tf.getVariable("w", [3])).shape).toEqual([3]);
  expect(tf.getVariableScope().globalVariables()).toHaveLength(1);
});

test("isolated names leave the outer ones as they were", () => {
  const outer = tf.getVariable("w", []);
  const end = openContext(freshVariableNames());
  expect(tf.getVariable("w", [])).not.toBe(outer);
  end();
  expect(auto("", () => tf.getVariable("w"))).toBe(outer);
});

test("a compiled function follows its caller's scope, and a replaced name", () => {
  const make = (scope, value) =>
    tf.variableScope(scope, () => tf.getVariable("w", { initializer: value }));
  let traces = 0;
  const read = tf.jit(() => (traces++, auto("", () => tf.getVariable("w").mul(1))));
  const readIn = (scope) => tf.variableScope(scope, () => read().item());
  make("a", 1);
  make("b", 2);
  expect(["a", "b", "a", "b"].map(readIn)).toEqual([1, 2, 1, 2]);
  expect(traces).toBe(2);
  nextRun();
  make("a", 7);
  expect(readIn("a")).toBe(7);
});

test("a scope gives defaults, and ends when its callback throws", () => {
  const defaults = { dtype: "float16", initializer: tf.constantInitializer(0.1) };
  const w = tf.variableScope("a", defaults, () => tf.getVariable("w", [1]));
  expect([w.dtype, w.item()]).toEqual(["float16", 0.0999755859375]);
  expect(() => tf.variableScope("b", () => tf.getVariable("w"))).toThrow("fully defined");
  expect(tf.getVariableScope().name).toBe("");
  expect(tf.variableScope("b", () => tf.getVariable("w", [1])).name).toBe("b/w:0");
});

test.each([
  [() => tf.variableScope("a", async () => 1), "returned a promise"],
  [() => tf.bfloat16Scope(async () => 1), "returned a promise"],
  [() => tf.variableScope("a", { reuse: "yes" }, () => 1), 'true, false or "auto"'],
  [() => tf.variableScope("a", { custom_getter: 1 }, () => 1), 'Did you mean "customGetter"'],
  [() => tf.variableScope(undefined, () => 1), "must be a string"],
  [() => tf.variableScope("a", () => 1, { reuse: true }), "comes last"],
  [() => tf.variableScope("a", { customGetter() {} }, () => tf.getVariable("w")), "undefined"],
  [() => tf.getVariable("w", [null]), "partially known"],
  [() => tf.getVariable("w", { shape: [2], initializer: 1 }), "constantInitializer"],
  [() => tf.getVariable("w", { shape: [2], initializer: () => tf.zeros([3]) }), "gave [3]"],
  [() => tf.getVariable("w", { shape: [], dtype: "float17" }), "Unknown dtype"],
])("mistake %# is explained", (action, words) => {
  expect(action).toThrow(words);
});

describe("initializers", () => {
  test("constants fill or reshape, in the variable's dtype", () => {
    let count = 0;
    const first = (initializer, dtype?) =>
      tf.getVariable(`v${count++}`, { shape: [1, 2], dtype, initializer }).arraySync()[0];
    expect(first(tf.constantInitializer(3))).toEqual([3, 3]);
    expect(first(tf.constantInitializer({ value: [1, 2] }), "int64")).toEqual([1n, 2n]);
    expect(first(tf.constantInitializer({ re: 1, im: 2 }), "complex64")[1]).toEqual({
      re: 1,
      im: 2,
    });
    expect(first(tf.onesInitializer)).toEqual([1, 1]);
    expect(first(tf.zerosInitializer(), "bool")).toEqual([false, false]);
    expect(first(undefined, "int32")).toEqual([0, 0]);
    expect(first((shape) => tf.fill(shape, 0.1), "bfloat16")[0]).toBe(0.10009765625);
  });

  const glorot = Math.sqrt(2 / (9 * 40 + 9 * 60));
  test.each([
    ["randomUniformInitializer", {}, 0, 0.05 / Math.sqrt(3), 0.05],
    ["randomUniformInitializer", { minval: 1, maxval: 3 }, 2, 1 / Math.sqrt(3), 1],
    ["randomNormalInitializer", {}, 0, 0.05, Infinity],
    ["truncatedNormalInitializer", { mean: 5 }, 5, 0.8796, 2],
    ["glorotUniformInitializer", {}, 0, glorot, glorot * Math.sqrt(3)],
    ["glorotNormalInitializer", {}, 0, glorot, (2 * glorot) / 0.8796],
  ])("%s %j has its mean, spread and bound", (name, options, mean, deviation, bound) => {
    const make = tf[name]({ ...options, seed: 1 });
    const centred = make([3, 3, 40, 60]).sub(mean);
    expect(Math.abs(centred.mean().item())).toBeLessThan(0.03 * deviation);
    expect(centred.square().mean().sqrt().item() / deviation).toBeCloseTo(1, 1);
    expect(centred.abs().max().item()).toBeLessThanOrEqual(bound);
    expect(make([5], "float64").arraySync()).toEqual(make([5]).arraySync());
  });
});
