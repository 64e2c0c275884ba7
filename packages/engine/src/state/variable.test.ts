import { describe, expect, test } from "vitest";
import { asRead, EAGER_AND_GRAPH, NUMERIC_DTYPES } from "../../test/dtypes.ts";
import { failureOf, MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

const read = (tensors: tf.Tensor[]) => tensors.map((x) => x.arraySync());

// Every value here is one of 0, 1, 2, 3, 4 and 6, which even float4 holds.
describe.each(EAGER_AND_GRAPH)("%s", (mode, run) => {
  describe.each(NUMERIC_DTYPES)("in %s", (dtype) => {
    const make = (value: tf.TensorLike) => new tf.Variable(value, { dtype });
    const expectValues = (results: tf.Tensor[], values: unknown[]) => {
      expect(read(results)).toEqual(asRead(dtype, values));
      expect(results.map((x) => x.dtype)).toEqual(results.map(() => dtype));
    };

    test("writes yield the whole new value, and earlier reads keep the old", async () => {
      const results = await run(() => {
        const v = make([1, 2]);
        return [
          v.readValue(),
          v.assign([2, 3]),
          v.assignAdd([1, 0]),
          v.assignSub([3, 2]),
          v.assignAdd(3),
          v.assignSub(2),
          v.at("1:").assign([6]),
          v.readValue(),
        ];
      });
      expectValues(results, [
        [1, 2],
        [2, 3],
        [3, 3],
        [0, 1],
        [3, 4],
        [1, 2],
        [1, 6],
        [1, 6],
      ]);
    });

    test("sparseRead takes indices of any rank, and the shape [3, 0] works", async () => {
      const results = await run(() => {
        const [v, empty] = [
          make([
            [1, 2],
            [3, 4],
          ]),
          make([[], [], []]),
        ];
        const picks = [1, [1n, 1n], [[0], [1]], []].map((indices) => v.sparseRead(indices));
        return [
          ...picks,
          empty.assign(tf.zeros([3, 0], dtype)),
          empty.assignAdd(1),
          empty.sparseRead([2]),
          tf.scatterAdd(empty, [1], [[]]),
        ];
      });
      const none = [[], [], []];
      expectValues(results, [
        [3, 4],
        [
          [3, 4],
          [3, 4],
        ],
        [[[1, 2]], [[3, 4]]],
        [],
        none,
        none,
        [[]],
        none,
      ]);
    });

    test("scatters take a row for each index, or one scalar for all", async () => {
      const cases: [typeof tf.scatterAdd, number[], number[], number, number[]][] = [
        [tf.scatterUpdate, [0, 1], [0, 1], 3, [3, 3]],
        [tf.scatterAdd, [1, 2], [3, 6], 2, [4, 6]],
        [tf.scatterSub, [1, 4], [1, 0], 1, [1, 3]],
        [tf.scatterMul, [3, 1], [6, 4], 0, [0, 0]],
        [tf.scatterDiv, [1, 4], [2, 1], 2, [1, 2]],
        [tf.scatterMin, [1, 6], [1, 4], 3, [2, 3]],
        [tf.scatterMax, [1, 6], [2, 6], 3, [3, 4]],
      ];
      const ordered = cases.slice(0, dtype.startsWith("complex") ? 5 : 7);
      const table = () =>
        make([
          [2, 4],
          [1, 1],
          [2, 4],
        ]);
      const results = await run(() =>
        ordered.flatMap(([scatter, row, , scalar]) => [
          scatter(table(), [2], [row]),
          scatter(table(), [2, 0], scalar),
        ]),
      );
      expectValues(
        results,
        ordered.flatMap(([, , afterRow, , afterScalar]) => [
          [[2, 4], [1, 1], afterRow],
          [afterScalar, [1, 1], afterScalar],
        ]),
      );
    });

    test("scatters by coordinates write elements or rows", async () => {
      const results = await run(() => {
        const v = make([
          [1, 2],
          [3, 4],
        ]);
        return [
          tf.scatterNdUpdate(
            v,
            [
              [0, 1],
              [1, 0],
            ],
            [0, 6],
          ),
          tf.scatterNdAdd(
            v,
            [[0], [0]],
            [
              [1, 1],
              [1, 2],
            ],
          ),
          tf.scatterNdSub(v, [[1, 1]], 4),
        ];
      });
      expectValues(results, [
        [
          [1, 0],
          [6, 4],
        ],
        [
          [3, 3],
          [6, 4],
        ],
        [
          [3, 3],
          [6, 0],
        ],
      ]);
    });
  });

  test("int64 and complex values stay exact", async () => {
    const results = await run(() => [
      new tf.Variable(2n ** 60n).assignAdd(1n),
      new tf.Variable({ re: 1, im: 2 }).assignSub({ re: 3, im: -4 }),
    ]);
    expect(read(results)).toEqual([2n ** 60n + 1n, { re: -2, im: 6 }]);
  });

  test("string, bool and quantised variables can be assigned and scattered to", async () => {
    for (const dtype of ["string", "bool", "qint8"]) {
      const results = await run(() => {
        const v = new tf.Variable(asRead(dtype, [0, 0]), { dtype });
        return [
          tf.scatterUpdate(v, [1], asRead(dtype, 1)),
          v.assign(asRead(dtype, [1, 0])),
          v.sparseRead(0),
        ];
      });
      expect(read(results)).toEqual(asRead(dtype, [[0, 1], [1, 0], 1]));
    }
  });

  test("writes take TensorFlow's options", async () => {
    const options = { useLocking: true, readValue: false };
    expect((await run(() => new tf.Variable(1).assignAdd(2, options))).item()).toBe(3);
  });

  test("variableShape is int32 unless told", async () => {
    const results = await run(() => {
      const v = new tf.Variable(tf.zeros([3, 0]));
      return [
        tf.variableShape(v),
        tf.variableShape(v, { outType: "int64" }),
        tf.variableShape(new tf.Variable(1)),
      ];
    });
    expect(results.map((x) => [x.dtype, x.arraySync()])).toEqual([
      ["int32", [3, 0]],
      ["int64", [3n, 0n]],
      ["int32", []],
    ]);
  });

  // The values are NumPy's, for [[1, 2, 3], [4, 5, 6]].
  test.each<[string, unknown, number[]]>([
    ["1", [4, 5, 6], [1, 2, 3, -4, -5, -6]],
    ["-1, -2", 5, [1, 2, 3, 4, -5, 6]],
    ["1:2, 1", [5], [1, 2, 3, 4, -5, 6]],
    [
      "::-1, ::-2",
      [
        [6, 4],
        [3, 1],
      ],
      [-1, 2, -3, -4, 5, -6],
    ],
    [
      ":, 2:0:-1",
      [
        [3, 2],
        [6, 5],
      ],
      [1, -2, -3, 4, -5, -6],
    ],
    ["None, 0, None, 1:", [[[2, 3]]], [1, -2, -3, 4, 5, 6]],
    ["..., 0", [1, 4], [-1, 2, 3, -4, 5, 6]],
    ["0, ..., None", [[1], [2], [3]], [-1, -2, -3, 4, 5, 6]],
    ["-9:9, 5:", [[], []], [1, 2, 3, 4, 5, 6]],
    ["1:0", [], [1, 2, 3, 4, 5, 6]],
  ])("the slice %j reads and assigns as in NumPy", async (index, slice, whole) => {
    const results = await run(() => {
      const v = new tf.Variable([
        [1, 2, 3],
        [4, 5, 6],
      ]);
      const part = v.at(index);
      return [part, part.assign(part.neg()).reshape([-1])];
    });
    expect(read(results)).toEqual([slice, whole]);
  });

  test("slices of a scalar", async () => {
    const results = await run(() => {
      const v = new tf.Variable(1);
      return [
        v.at(),
        v.at().assign(2),
        v.at("...").assign(3),
        v.at("None"),
        v.at("None").assign([4]),
      ];
    });
    expect(read(results)).toEqual([1, 2, 3, [3], 4]);
  });

  test.each<[(v: tf.Variable) => tf.Tensor, RegExp]>([
    [(v) => v.assign([1]), /^ValueError.*shape/],
    [(v) => v.assign(tf.constant([1, 2, 3], "int32")), /^TypeError.*float32 and int32/],
    [(v) => v.assignAdd([1, 2]), /^ValueError.*shape/],
    [(v) => v.at("0:2").assign([1, 2, 3]), /^InvalidArgumentError.*does not fit/],
    [(v) => v.at(3).assign(1), /^ValueError.*out of range/],
    [(v) => tf.scatterUpdate(v, [0, 3], [7, 7]), /^InvalidArgumentError.*index 3/],
    [(v) => tf.scatterAdd(v, [0, -1], 7), /^InvalidArgumentError.*index -1/],
    [(v) => tf.scatterSub(v, [0, 1], [7, 7, 7]), /^ValueError.*shape/],
    [(v) => tf.scatterNdAdd(v, [[0], [9]], [7, 7]), /^InvalidArgumentError.*index 9/],
  ])("%s is refused, and leaves the variable as it was", async (write, message) => {
    const graph = new tf.Graph();
    const inMode = <T>(build: () => T) => (mode === "eagerly" ? build() : graph.asDefault(build));
    const session = new tf.Session({ graph });
    const evaluate = async (x: tf.Tensor) => (mode === "eagerly" ? x : session.run(x));
    const v = inMode(() => new tf.Variable([0, 0, 0]));
    await evaluate(inMode(() => v.assign([1, 2, 3])));
    expect(await failureOf(() => evaluate(inMode(() => write(v))))).toMatch(message);
    expect((await evaluate(v)).arraySync()).toEqual([1, 2, 3]);
  });
});

test.each(Object.entries(MODES))(
  "a value read before a write keeps the old contents: %s",
  async (_, run) => {
    const v = new tf.Variable(tf.zeros([64]));
    const program = () => [v.readValue(), v.at("0:2"), tf.scatterAdd(v, [0], 1), v.assignAdd(1)];
    const results = [...(await run(program)), ...(await run(program))];
    expect(results.map((x) => x.dataSync()[0])).toEqual([0, 0, 1, 2, 2, 2, 3, 4]);
  },
);

describe("in a graph, a variable", () => {
  const graph = new tf.Graph();
  const [a, b] = graph.asDefault(() => [
    new tf.Variable([1, 2], { name: "a" }),
    new tf.Variable(3n, { name: "b" }),
  ]);
  const UNSET = (name: string) =>
    new RegExp(`^FailedPreconditionError.*"${name}" is uninitialized`);

  test("starts uninitialised in each session", async () => {
    await new tf.Session({ graph }).run(a.initializer);
    const session = new tf.Session({ graph });
    const uses = [
      a,
      a.readValue(),
      a.add(1),
      a.sparseRead([0]),
      a.at(0),
      a.at(0).assign(1),
      a.at(":").assign([1, 2]),
      a.assignAdd(1),
      tf.scatterUpdate(a, [0, 1], 1),
    ];
    for (const use of [...uses, ...uses.slice(1).map(({ op }) => op)]) {
      expect(await failureOf(() => session.run(use))).toMatch(UNSET("a"));
    }
  });

  test("is initialised by assign", async () => {
    const session = new tf.Session({ graph });
    await session.run(a.assign([5, 6]));
    expect((await session.run(a)).arraySync()).toEqual([5, 6]);
  });

  test("is initialised by variablesInitializer only if listed", async () => {
    const session = new tf.Session({ graph });
    await session.run(tf.variablesInitializer([b]));
    expect((await session.run(b)).item()).toBe(3n);
    expect(await failureOf(() => session.run(a))).toMatch(UNSET("a"));
  });

  test("may start from another's initial value", async () => {
    const own = new tf.Graph();
    const [copy, init] = own.asDefault(
      () => [new tf.Variable(new tf.Variable(2).mul(3)), tf.globalVariablesInitializer()] as const,
    );
    const session = new tf.Session({ graph: own });
    await session.run(init);
    expect((await session.run(copy)).item()).toBe(6);
  });

  test("is reset by its initializer, and optimizers' slots with it", async () => {
    const own = new tf.Graph();
    const optimizer = new tf.train.MomentumOptimizer(0.25, { momentum: 0.5 });
    const [v, step, init] = own.asDefault(() => {
      const weight = new tf.Variable(4);
      return [
        weight,
        optimizer.minimize(weight.square()),
        tf.globalVariablesInitializer(),
      ] as const;
    });
    const session = new tf.Session({ graph: own });
    const states = [];
    for (const operation of [init, step, init, step]) {
      await session.run(operation);
      states.push(read(await session.run([v, optimizer.getSlot(v, "momentum")!])));
    }
    expect(states).toEqual([
      [4, 0],
      [2, 8],
      [4, 0],
      [2, 8],
    ]);
  });
});
