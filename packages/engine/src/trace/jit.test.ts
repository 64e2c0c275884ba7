import { describe, expect, test, vi } from "vitest";
import { expectError } from "../../test/errors.ts";
import { installHost } from "../host.ts";
import * as tf from "../index.ts";

test("traces once for each signature", () => {
  const body = vi.fn((x, { scale }) => x.mul(scale));
  const f = tf.jit(body);
  const calls = [
    [tf.constant([1, 2]), 2, 1],
    [tf.constant([3, 4]), 2, 1],
    [tf.constant([3, 4]), 3, 2],
    [tf.constant([3]), 3, 3],
    [tf.constant([3], "float16"), 3, 4],
    [tf.constant([3]), 0, 5],
    [tf.constant([3]), -0, 6],
    [tf.constant([5, 6]), 2, 6],
  ];
  for (const [x, scale, traces] of calls) {
    expect(f(x, { scale }).arraySync()).toEqual(x.mul(scale).arraySync());
    expect(body).toHaveBeenCalledTimes(traces);
  }
});

test("follows variables, captured or passed, and fixes captured plain values", () => {
  const [captured, first, second] = [1, 10, 20].map((x) => new tf.Variable(x));
  let offset = 100;
  const f = tf.jit((v) => v.assignAdd(captured).add(offset));
  expect(f(first).item()).toBe(111);
  captured.assign(2);
  offset = 0;
  expect([f(first).item(), f(second).item(), first.item()]).toEqual([113, 22, 13]);
});

test("returns any structure", () => {
  const v = new tf.Variable(1);
  const f = tf.jit((x) => ({ same: x, top: tf.topK(x), list: [x.neg(), null, "text"], v }));
  f(tf.constant([0, 0]));
  const { same, top, list, v: variable } = f(tf.constant([1, 2]));
  expect([same, top.values, top[1], list[0]].map((x) => x.arraySync())).toEqual([
    [1, 2],
    [2],
    [1],
    [-1, -2],
  ]);
  expect(list.slice(1)).toEqual([null, "text"]);
  expect(variable).toBe(v);
});

test("a size that comes from a tensor's value is followed", () => {
  const f = tf.jit((n) => tf.ones([n]).sum());
  expect([2, 5, 2].map((n) => f(tf.constant(n, "int32")).item())).toEqual([2, 5, 2]);
});

test("nests, and has a gradient", () => {
  const inner = tf.jit((x) => x.square());
  expect(
    tf
      .jit((x) => inner(inner(x)))(tf.constant(2))
      .item(),
  ).toBe(16);
  expect(tf.grad(inner)(3).item()).toBe(6);
});

describe("variables", () => {
  test("may be made on the first call, with the bits that the function gives", () => {
    const history = (compile) => {
      tf.random.setSeed(1);
      let w;
      const f = compile(() =>
        (w ??= new tf.Variable(tf.random.normal([]))).assignAdd(tf.random.normal([])),
      );
      return [f(), f(), f()].map((x) => x.item());
    };
    expect(history(tf.jit)).toEqual(history((f) => f));
  });

  test("may not be made on a later one", () => {
    const f = tf.jit(() => new tf.Variable(1, { name: "w" }).add(1));
    f();
    expectError(f, /ValueError: jit: the variable "w".*first call only/);
  });

  test("reads stay as they were, however the variable is kept in between", () => {
    const v = new tf.Variable(tf.zeros([1000, 1000]));
    const step = tf.jit(() => void v.assignAdd(1));
    const reads = [];
    for (let i = 0; i < 4; i++) {
      step();
      reads.push(v.readValue());
      step();
      // Enough other variables to push this one out of WebAssembly's memory.
      for (let other = 0; other < 7; other++) {
        const big = new tf.Variable(tf.zeros([2000, 1000]));
        tf.jit(() => void big.assignAdd(1))();
      }
    }
    expect([...reads, v].map((x) => x.mean().item())).toEqual([1, 3, 5, 7, 8]);
  });

  test("changing what was given or read changes no tensor", () => {
    const values = new Float32Array([1, 2]);
    const x = tf.constant(values);
    values[0] = 9;
    x.dataSync()[1] = 9;
    const v = new tf.Variable(x);
    tf.jit(() => v.assignAdd(1))();
    expect([x.arraySync(), v.arraySync()]).toEqual([
      [1, 2],
      [2, 3],
    ]);
  });
});

test("an interrupt at any point leaves the step whole or not begun", () => {
  const [w, count] = [new tf.Variable(tf.ones([40, 40])), new tf.Variable(0)];
  const step = tf.jit(() => {
    count.assignAdd(1);
    w.assignAdd(w.matmul(w).sign());
  });
  step();
  const outcomes = new Set();
  for (let polls = 0; polls < 20; polls++) {
    let left = polls;
    installHost({
      checkInterrupt: () => {
        if (left-- === 0) throw new Error("stop");
      },
    });
    try {
      outcomes.add(step());
    } catch {
      outcomes.add("stopped");
    }
    installHost({});
    expect(w.mean().item()).toBe(count.item() + 1);
  }
  expect(outcomes).toEqual(new Set(["stopped", undefined]));
});

describe("explains", () => {
  test.each(["item", "dataSync", "arraySync"])("%s inside the function", (read) => {
    expectError(
      () => tf.jit((x) => x[read]())(tf.constant(1)),
      /TypeError: .*traced by jit.*Return the tensor/,
    );
    const v = new tf.Variable(1);
    expectError(
      tf.jit(() => v[read]()),
      /TypeError: .*traced by jit/,
    );
  });

  test("a traced tensor that is used afterwards", () => {
    let escaped;
    tf.jit((x) => (escaped = x.add(1)))(tf.constant(1));
    for (const use of [
      () => escaped.item(),
      () => escaped.mul(2),
      tf.jit(() => escaped.neg()),
      tf.jit(() => escaped),
      () => new tf.Variable(escaped),
    ]) {
      expectError(use, /TypeError: .*traced by jit/);
    }
  });

  test("a function that returns a promise", () => {
    expectError(
      tf.jit(async () => tf.ones([])),
      /TypeError: jit: .*promise/,
    );
    expect(tf.executingEagerly()).toBe(true);
  });
});

test("compiles 100,000 ops", () => {
  const f = tf.jit((x) => Array.from({ length: 100_000 }).reduce((y) => y.add(x), x));
  expect(f(tf.constant([1, 2])).arraySync()).toEqual([100_001, 200_002]);
});
