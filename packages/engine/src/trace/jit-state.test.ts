// Each scenario is played twice, with its functions compiled and as they are, and must see the same.
import { describe, expect, test, vi } from "vitest";
import { expectError } from "../../test/errors.ts";
import { plain } from "../../test/plain.ts";
import * as tf from "../index.ts";
import { Trace } from "./trace.ts";

const { dense, sequential } = tf.layers;
const scalar = (value) => tf.constant(value);
const thrice = (f) => [0, 1, 2].map((i) => plain(f(i)));

class Cell {
  [key: string]: any;
  h = scalar(1);
  gain = 2;
  step(x) {
    this.h = this.h.mul(this.gain).add(x);
    return this.h;
  }
}

class PrivateCell {
  #h = scalar(1);
  stepHere;
  constructor(jit = (f) => f) {
    this.stepHere = jit((x) => (this.#h = this.#h.add(x)));
  }
  step(x) {
    return (this.#h = this.#h.add(x));
  }
}

const SCENARIOS: Record<string, (jit: any) => unknown> = {
  "fields that the user put on a layer, a variable, an optimizer, a function or a class"(jit) {
    const owners = [dense(1), new tf.Variable(1), new tf.train.AdamOptimizer(), () => {}, class {}];
    return owners.map((owner: any) => {
      Object.assign(owner, {
        h: scalar(1),
        gain: 2,
        step: jit(Reflect.get(Cell.prototype, "step")),
      });
      const passed = jit((each) => each.h.mul(each.gain));
      return thrice((i) => ((owner.gain = i + 2), [owner.step(scalar(1)), passed(owner), owner.h]));
    });
  },
  "an object whose methods reach it by a name that they captured"(jit) {
    const cell = {
      h: scalar(1),
      inner: { gain: scalar(2) },
      step: (x) => ((cell.h = cell.h.mul(cell.inner.gain).add(x)), [cell, cell.inner]),
    };
    const f = jit((given, x) => [...given.step(x), given.h.add(0)]);
    return thrice((i) => {
      cell.inner.gain = scalar(i + 2);
      const [whole, inner, h] = f(cell, scalar(1));
      return [whole === cell, inner === cell.inner, h, cell.h];
    });
  },
  "a captured object that is the argument of only some calls"(jit) {
    const start = { h: scalar(1), size: scalar(2) };
    const f = jit((given) => given.h.sub(start.h).mul(start.size.item()));
    return [start, { h: scalar(5), size: scalar(3) }, start].map((given) => f(given).item());
  },
  "a method that is bound to its object"(jit) {
    const cell = new Cell();
    cell.bound = jit(cell.step.bind(cell));
    return thrice(() => [cell.bound(scalar(1)), cell.h]);
  },
  "private fields that an arrow function reaches through a method"(jit) {
    class Sum {
      #terms = [scalar(1)];
      total = jit((x) => this.addTo(x));
      push = (term) => this.#terms.push(term);
      addTo = (x) => tf.addN([x, ...this.#terms]);
    }
    const sum = new Sum();
    return thrice((i) => (sum.push(scalar(i)), sum.total(scalar(1))));
  },
  "a step that reads the rate"(jit) {
    const sgd = new tf.train.GradientDescentOptimizer(0.1);
    const f = jit(() => scalar(2).mul(sgd.learningRate));
    return thrice((i) => ((sgd.learningRate = i), f()));
  },
  "a step that scales the rate, for longer than it is traced"(jit) {
    const w = new tf.Variable(1);
    const sgd = new tf.train.MomentumOptimizer(0.1);
    const step = jit(() => ((sgd.learningRate *= 0.9), sgd.minimize(() => w.square())));
    return Array.from({ length: 20 }, () => [step().item(), sgd.learningRate]);
  },
  "a step that sets a rate, a float64 rate or a schedule which others replace"(jit) {
    const w = new tf.Variable(1, "float64");
    const sgd = new tf.train.GradientDescentOptimizer(0.1);
    const step = jit((rate) => ((sgd.learningRate = rate), sgd.minimize(() => w.square())));
    return [0.3, tf.constant(0.1, "float64"), (t) => t.mul(0.01)].map((rate) =>
      thrice(() => ((sgd.learningRate = 7), [step(rate), sgd.learningRate === rate, w])),
    );
  },
  "a step that asks for a slot before there is one"(jit) {
    const w = new tf.Variable(1);
    const adam = new tf.train.AdamOptimizer();
    const moment = jit(() => adam.getSlot(w, "m")?.mul(1));
    return thrice(() => [moment(), adam.minimize(() => w.square())]);
  },
  "an optimizer that the step makes and changes"(jit) {
    const w = new tf.Variable(1);
    const step = jit(() => {
      const sgd = new tf.train.GradientDescentOptimizer(0.1);
      sgd.minimize(() => w.square());
      sgd.learningRate = 0.4;
      return [w.readValue(), sgd.iterations.readValue()];
    });
    return thrice(step.bind(null, 0));
  },
  "a model that gains layers between calls, and inside them"(jit) {
    const model = sequential([dense(2)]);
    const x = tf.ones([1, 2]);
    const forward = jit(() => model(x));
    const grow = jit(() => model.add(tf.tanh).layers.length);
    return thrice(() => [forward(), model.add(dense(2)).built, forward(), grow(), forward()]);
  },
  "a layer that is built after a call that listed its variables"(jit) {
    const layer = dense(2);
    const count = jit(() => layer.variables.length);
    return [count(), layer.build([null, 3]), count()];
  },
  "a scope that gains a variable"(jit) {
    const name = `scope${jit === tf.jit}`;
    const count = jit(() => tf.variableScope(name, (scope) => scope.trainableVariables().length));
    return thrice((i) => (tf.variableScope(name, () => tf.getVariable(`w${i}`, [1])), count()));
  },
  "a plain argument that is written to"(jit) {
    const state = { h: scalar(0), list: [], gone: 1 };
    const step = jit((s) => {
      s.h = s.h.add(1);
      s.list.unshift(s.h.neg());
      delete s.gone;
    });
    return thrice(() => [step(state), state]);
  },
  "an argument that is also captured, at the first call only"(jit) {
    const origin = { w: scalar(1) };
    const distance = jit((point) => point.w.sub(origin.w));
    return [distance(origin), distance({ w: scalar(5) })];
  },
  "one object or tensor passed twice, and then two"(jit) {
    const f = jit((a, b) => ((a.h = a.h.add(1)), [b.h.mul(2), a === b, a.k === b.k]));
    const make = () => ({ h: scalar(1), k: scalar(0) });
    const one = make();
    return [f(one, one), f(make(), make()), f(one, one)];
  },
  "cycles in arguments and results"(jit) {
    const node: any = { h: scalar(1) };
    node.next = node;
    const f = jit((n) => {
      const made: any = { h: (n.next.h = n.h.mul(2)), given: n };
      return (made.self = made);
    });
    return thrice(() => [f(node), f(node).given === node]);
  },
  "maps, sets and frozen objects"(jit) {
    const key = {};
    const [map, set, keyed] = [new Map([["h", scalar(1)]]), new Set([1]), new Map([[key, 3]])];
    const f = jit(
      (m, s, { x }) =>
        void m.set(
          "h",
          m
            .get("h")
            .add(x)
            .mul(s.add(s.size + 1).size),
        ),
    );
    const lookUp = jit((m, k) => scalar(m.get(k)));
    return thrice((i) => [
      f(map, set, Object.freeze({ x: scalar(i) })),
      map,
      set,
      lookUp(keyed, key),
    ]);
  },
  "typed arrays that are refilled, written to or returned"(jit) {
    const [batch, counts] = [new Float32Array(2), new Int32Array(1)];
    const sum = jit((values) => tf.constant(values).sum());
    const count = jit((values) => void (values[0] = 5));
    const make = jit(() => new Uint8Array(1));
    return thrice((i) => [sum(batch.fill(i)), count(counts.fill(0)), counts, make()[0]++]);
  },
  "an instance as an argument and as this"(jit) {
    const [a, b] = [new Cell(), new Cell()];
    const [passed, method] = [jit((cell, x) => cell.step(x)), jit((a as any).step)];
    return thrice((i) => {
      const seen = [passed(a, scalar(i)), method.call(a, scalar(1)), method.call(b, scalar(1))];
      [a.h, b.gain] = [scalar(-i), i];
      return [seen, a, b, Object.getOwnPropertyDescriptor(a, "gain")];
    });
  },
  "an arrow function in a field, and a plain object's method"(jit) {
    class Trainer extends Cell {
      steps = 0;
      run = jit((x) => (this.steps++, this.step(x)));
    }
    const trainer = new Trainer();
    const model = {
      h: scalar(1),
      run: jit(function (this: any) {
        return (this.h = this.h.add(1));
      }),
    };
    return thrice(() => [trainer.run(scalar(1)), trainer.steps, model.run(), model.h]);
  },
  "fields that are read as numbers, added, deleted and made once"(jit) {
    const cell = new Cell();
    const f = jit((c) => {
      c.w ??= new tf.Variable(c.h);
      delete c.spare;
      return c.w.assignAdd(c.h.item());
    });
    return thrice((i) => [f(Object.assign(cell, { h: scalar(i + 1), spare: 1 })), cell]);
  },
  "private fields, given directly or found inside"(jit) {
    const [cell, own] = [new PrivateCell(), new PrivateCell(jit)];
    const outer = Object.assign(new Cell(), { inner: new PrivateCell() });
    const [direct, nested] = [jit((c, x) => c.step(x)), jit((c, x) => c.inner.step(x))];
    const x = scalar(2);
    return thrice(() => [direct(cell, x), nested(outer, x), own.stepHere(x)]);
  },
  "a training step that finds private fields halfway"(jit) {
    const model = dense(1);
    const adam = new tf.train.AdamOptimizer(0.1);
    const holder = Object.assign(new Cell(), { inner: new PrivateCell() });
    const step = jit((c) => c.inner.step(adam.minimize(() => model(c.h.reshape([1, 1])).sum())));
    return thrice(() => [step(holder), model.variables]);
  },
  "getters, dates and symbols"(jit) {
    const date = new Date(0);
    const [double, time] = [jit((s) => ((s.h = s.h.add(1)), s.twice)), jit((d) => scalar(+d))];
    const same = jit((a, b) => a === b);
    const state = {
      h: scalar(1),
      get twice() {
        return this.h.mul(2);
      },
    };
    const [one, other] = [Symbol("s"), Symbol("s")];
    return thrice((i) => [double(state), date.setTime(i), time(date), same(one, i ? one : other)]);
  },
  "an instance that is returned"(jit) {
    const f = jit((x) => Object.assign(new Cell(), { h: x.neg() }));
    return thrice((i) => f(scalar(i)));
  },
};

test.each(Object.keys(SCENARIOS))("as eagerly: %s", (name) => {
  const [eager, compiled] = [(f) => f, tf.jit].map((jit) => {
    tf.random.setSeed(1);
    return plain(SCENARIOS[name](jit));
  });
  expect(compiled).toEqual(eager);
});

describe.each([
  ["eagerly", (f) => f],
  ["under jit", tf.jit],
])("freezing, %s", (_mode, jit: any) => {
  test("stops and resumes training of a variable, a layer and a model", () => {
    const [first, second, head] = [dense(2), dense(2), dense(1)];
    const trunk = sequential([first, second]);
    const model = sequential([trunk, head], { inputShape: [2] });
    const sgd = new tf.train.GradientDescentOptimizer(0.01);
    const step = jit(() =>
      sgd.minimize(() =>
        model(tf.ones([1, 2]))
          .sub(9)
          .square(),
      ),
    );
    const moved = () => {
      const before = model.variables.map(String);
      step();
      return model.variables.map((each, i) => Number(String(each) !== before[i])).join("");
    };
    expect(moved()).toBe("111111");
    head.bias.trainable = false;
    expect(moved()).toBe("111110");
    first.trainable = false;
    expect(moved()).toBe("001110");
    trunk.trainable = false;
    expect([moved(), second.trainable, model.trainableVariables]).toEqual([
      "000010",
      false,
      [head.kernel],
    ]);
    model.trainable = true;
    expect(moved()).toBe("111111");
  });

  test("reaches variables and layers that come later", () => {
    const model = sequential([dense(1)]);
    model.trainable = false;
    jit(() => model.add(dense(1))(tf.ones([1, 2])))();
    expect([model.variables.length, model.trainableVariables.length]).toEqual([4, 0]);
    expectError(
      () => (model.trainable = "no" as any),
      /TypeError: .*trainable must be true or false/,
    );
  });
});

describe("compiles", () => {
  function compilations(calls, call) {
    const finish = vi.spyOn(Trace.prototype, "finish");
    for (let i = 0; i < calls; i++) call(i);
    const { length } = finish.mock.calls;
    finish.mockRestore();
    return length;
  }
  const w = new tf.Variable(1);

  test("once for a rate that is set between steps, or scaled as a tensor inside them", () => {
    const sgd = new tf.train.GradientDescentOptimizer(0.1);
    const step = tf.jit(() => sgd.minimize(() => w.square()));
    expect(compilations(20, (i) => ((sgd.learningRate = i / 100), step()))).toBe(1);
    sgd.learningRate = scalar(1);
    const halve = tf.jit(() => void (sgd.learningRate = sgd.learningRate.div(2)));
    expect([compilations(20, () => halve()), sgd.learningRate.item()]).toEqual([1, 2 ** -20]);
  });

  test("once for tensors that are replaced, whatever happens to fields that it does not read", () => {
    const [cell, state] = [Object.assign(new Cell(), { log: [] }), { h: scalar(0) }];
    const step = tf.jit((c, s) => void (s.h = c.step(s.h).neg()));
    expect(compilations(20, (i) => (cell.log.push(i), step(cell, state)))).toBe(1);
  });

  test("once for each of 64 shapes", () => {
    const negate = tf.jit((x) => x.neg());
    expect(compilations(128, (i) => negate(tf.ones([i % 64])))).toBe(64);
  });

  test("seldom for a number that changes at every call, and again once it stops", () => {
    const sgd = new tf.train.GradientDescentOptimizer(0.1);
    const body = vi.fn(() => w.mul(sgd.learningRate));
    const read = tf.jit(body);
    expect(compilations(300, (i) => ((sgd.learningRate = i), read()))).toBe(11);
    expect(compilations(300, () => read())).toBe(1);
    body.mockClear();
    read();
    expect(body).not.toHaveBeenCalled();
    const scale = tf.jit((factor) => w.mul(factor));
    expect(compilations(100, (i) => scale(i / 7))).toBe(8);
  });
});

test("a call that fails changes no argument, field or setting", () => {
  const [cell, state, w] = [new Cell(), { n: 0 }, new tf.Variable([1])];
  const before = plain([cell, state, w.trainable]);
  const f = tf.jit((c, s, index) => {
    [c.gain, c.added, s.n, w.trainable] = [5, 1, 1, false];
    return w.gather(index);
  });
  for (const index of ["text", tf.constant([3], "int32")])
    expect(() => f(cell, state, index)).toThrow("gather");
  expect(plain([cell, state, w.trainable])).toEqual(before);
});

test("a layer that is made at every call is refused", () => {
  const f = tf.jit(() => dense(1)(tf.ones([1, 1])));
  f();
  expectError(f, /ValueError: .*kernel" would be made anew.*its layer, outside the function/);
});
