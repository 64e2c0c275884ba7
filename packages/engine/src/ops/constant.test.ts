import { describe, expect, test } from "vitest";
import {
  asRead,
  EAGER_AND_GRAPH,
  INTEGER_DTYPES,
  NUMERIC_DTYPES,
  PLAIN_DTYPES,
  QUANTIZED_DTYPES,
} from "../../test/dtypes.ts";
import { contents } from "../../test/graphs.ts";
import { failureOf, inSession, MODES } from "../../test/modes.ts";
import * as tf from "../index.ts";

const inGraph = <T>(build: () => T) => new tf.Graph().asDefault(build);
const read = (tensors: tf.Tensor[]) => tensors.map((x) => x.arraySync());

describe.each(Object.entries(MODES))("%s", (_, run) => {
  test.each(PLAIN_DTYPES)(
    "constant and convertToTensor keep %s values at any shape",
    async (dtype) => {
      const values = [
        3,
        [0, 1, 2],
        [
          [[1], [0]],
          [[3], [4]],
        ],
        [],
        [[], []],
      ].map((value) => asRead(dtype, value));
      const results = await run(() =>
        [tf.constant, tf.convertToTensor]
          .flatMap((make) => values.map((value) => make(value, { dtype })))
          .concat(tf.constant([], { dtype, shape: [2, 0, 5] }))
          .map((x) => tf.identity(x)),
      );
      expect(read(results)).toEqual([...values, ...values, [[], []]]);
      expect(new Set(results.map((x) => x.dtype))).toEqual(new Set([dtype]));
      expect(results.at(-1)!.shape).toEqual([2, 0, 5]);
    },
  );
});

describe.each(EAGER_AND_GRAPH)("%s", (_, run) => {
  const failure = (program: () => tf.Tensor) => failureOf(() => run(program));

  test.each([...INTEGER_DTYPES, ...QUANTIZED_DTYPES])(
    "%s keeps its least and greatest value",
    async (dtype) => {
      const span = 2n ** BigInt(/\d+/.exec(dtype)![0]);
      const limits = dtype.includes("u") ? [0n, span - 1n] : [-span / 2n, span / 2n - 1n];
      const result = await run(() => tf.identity(tf.constant(limits, dtype)));
      expect(result.arraySync().map(BigInt)).toEqual(limits);
      expect(await failure(() => tf.constant(limits[1] + 1n, dtype))).toMatch(
        /^ValueError.*out of range/,
      );
    },
  );

  test("a value brings its own dtype", async () => {
    const values = [
      1.5,
      2n,
      true,
      "a",
      { re: 1, im: -2 },
      new Uint16Array([7]),
      new Float64Array([0.1]),
    ];
    const results = await run(() => values.map((value) => tf.constant(value)));
    expect(results.map(({ dtype }) => dtype)).toEqual(
      "float32 int64 bool string complex64 uint16 float64".split(" "),
    );
    expect(read(results)).toEqual([1.5, 2n, true, "a", { re: 1, im: -2 }, [7], [0.1]]);
  });

  test("a constant does not change with the array that it came from", async () => {
    const source = new Float32Array([1, 2]);
    const result = await run(() => {
      const x = tf.constant(source);
      source[0] = 9;
      return x;
    });
    expect(result.arraySync()).toEqual([1, 2]);
  });

  test("strings keep NUL characters", async () => {
    const texts = ["\0\0\0\0", "xx\0xx", "\0tail", "head\0"];
    expect((await run(() => tf.identity(tf.constant(texts)))).arraySync()).toEqual(texts);
  });

  test("a variant can be stored, passed on, printed and given to zerosLike", async () => {
    const held = { any: () => "thing" };
    const [stored, zeros] = await run(() => {
      const boxed = tf.variant("Box", held);
      return [tf.identity(new tf.Variable(boxed)), tf.zerosLike(boxed)];
    });
    expect(stored.item()).toMatchObject({ typeName: "Box" });
    expect(stored.item<any>().value).toBe(held);
    expect(String(stored)).toMatch(/Box.*dtype=variant/);
    expect([zeros.dtype, zeros.shape]).toEqual(["variant", []]);
  });

  test.each(PLAIN_DTYPES)(
    "shape reshapes a flat list of %s, one value fills it, and constantV1 pads",
    async (dtype) => {
      const of = (value: unknown) => asRead(dtype, value);
      const options = { dtype, shape: [2, 2] };
      const results = await run(() => [
        ...[[0, 1, 2, 3], 3, [4]].map((value) => tf.constant(of(value), options)),
        tf.constantV1(of([0, 1]), options),
        tf.constant(of(3), { dtype, shape: [0, 2] }),
      ]);
      expect(read(results)).toEqual(
        of([
          [
            [0, 1],
            [2, 3],
          ],
          [
            [3, 3],
            [3, 3],
          ],
          [
            [4, 4],
            [4, 4],
          ],
          [
            [0, 1],
            [1, 1],
          ],
          [],
        ]),
      );
    },
  );

  test.each<[() => tf.Tensor, RegExp]>([
    [() => tf.constant([1, 2], { shape: [5] }), /^TypeError.*Expected Tensor's shape/],
    [() => tf.constant([1, 2, 3], { shape: [2] }), /^TypeError.*Expected Tensor's shape/],
    [() => tf.constant([], { shape: [2] }), /^TypeError.*Expected Tensor's shape/],
    [() => tf.constantV1([1, 2, 3], { shape: [2] }), /^ValueError.*Too many elements provided/],
    [() => tf.constant([[1, 2], [3]]), /^ValueError.*must be a dense/],
    [() => tf.constant([[1, 2], 3]), /^ValueError.*must be a dense/],
    [() => tf.constant([1, [2]], "int32"), /^ValueError.*must be a dense/],
    [() => tf.constant([[], [1]]), /^ValueError.*must be a dense/],
    [() => tf.convertToTensor([[1, 2], [3], [4, 5]]), /^ValueError.*must be a dense/],
    [() => tf.convertToTensor([tf.constant([1, 2]), [3]]), /^ValueError.*must be a dense/],
    [() => tf.constant(1, { dtype: "float31" }), /^TypeError.*Unknown dtype "float31"/],
    [() => tf.constant(1, { dtype: "[,]" }), /^TypeError/],
    [() => tf.zeros([1], "float31"), /^TypeError.*Unknown dtype/],
    [
      () => tf.convertToTensor(new tf.TensorShape([2 ** 31, 2]), "int32"),
      /^ValueError.*a dimension is too large/,
    ],
    [() => tf.convertToTensor(new tf.TensorShape([1, null])), /^ValueError.*partially known/],
    [() => tf.convertToTensor(new tf.TensorShape(null)), /^ValueError.*partially known/],
    [() => tf.convertToTensor(new tf.TensorShape([1, 2]), "float32"), /^TypeError/],
    [() => tf.zeros(new tf.TensorShape([1, null])), /^ValueError.*partially known/],
    [() => tf.ones([2], "string"), /^TypeError/],
    [() => tf.fill([-1], 7), /^ValueError.*negative/],
    [() => tf.fill([2, -1], 7), /^ValueError.*negative/],
    [() => tf.fill(tf.constant([-2], "int32"), 7), /^ValueError.*negative/],
    [
      () =>
        tf.fill(
          [
            [0, 1],
            [2, 3],
          ] as any,
          7,
        ),
      /^ValueError.*vector/,
    ],
    [() => tf.fill(3 as any, 7), /^ValueError.*vector/],
    [() => tf.fill([3, 2], [1, 2]), /^ValueError.*rank 0/],
  ])("%s is refused", async (program, message) => {
    expect(await failure(program)).toMatch(message);
  });

  test("convertToTensor returns a tensor unchanged", async () => {
    await run(() => {
      const x = tf.constant(10);
      expect(tf.convertToTensor(x)).toBe(x);
      expect(tf.convertToTensor(x, { dtype: "float32" })).toBe(x);
      return x;
    });
  });

  test("a TensorShape converts to int32, or to int64 when large or asked", async () => {
    const convert = (dims: number[], dtype?: string) =>
      tf.convertToTensor(new tf.TensorShape(dims), { dtype });
    const results = await run(() => [
      convert([]),
      convert([2 ** 31 - 1, 2]),
      convert([2 ** 31, 2]),
      convert([1, 2], "int64"),
    ]);
    expect(results.map((x) => [x.dtype, x.arraySync()])).toEqual([
      ["int32", []],
      ["int32", [2 ** 31 - 1, 2]],
      ["int64", [2n ** 31n, 2n]],
      ["int64", [1n, 2n]],
    ]);
  });

  test("a TensorShape serves wherever a shape does", async () => {
    const shape = new tf.TensorShape([2, 3]);
    const results = await run(() => [
      tf.zeros(shape),
      tf.ones(shape),
      tf.fill(shape, 1),
      tf.constant(1, { shape }),
      tf.zeros([6]).reshape(shape),
      tf.broadcastTo(1, shape),
      tf.random.normal(shape),
      tf.scatterNd([[0, 0]], [1], shape),
    ]);
    expect(results.map((x) => x.shape)).toEqual(results.map(() => [2, 3]));
  });

  test.each(PLAIN_DTYPES)("zeros, ones, their likes and fill in %s", async (dtype) => {
    const makers = [
      [0, tf.zeros, tf.zerosLike],
      [1, tf.ones, tf.onesLike],
    ] as const;
    for (const [value, make, makeLike] of makers.slice(0, dtype === "string" ? 1 : 2)) {
      const results = await run(() => [
        make([2], { dtype }),
        makeLike(tf.constant(asRead(dtype, [3, 4]), dtype)),
        makeLike(tf.constant(["a", "b"]), { dtype }),
        make([], { dtype }),
        make([2, 0], dtype),
        tf.fill([1, 2], tf.constant(asRead(dtype, 3), dtype)),
      ]);
      expect(read(results)).toEqual(
        asRead(dtype, [[value, value], [value, value], [value, value], value, [[], []], [[3, 3]]]),
      );
      expect(new Set(results.map((x) => x.dtype))).toEqual(new Set([dtype]));
    }
  });

  test("zeros and ones are float32, and take shapes that are or hold tensors", async () => {
    const program = (x: tf.Tensor, size: tf.Tensor) =>
      [tf.zeros, tf.ones].flatMap((make) => [
        make(tf.shape(x)),
        make([size, 3]),
        make([2, tf.shape(x, "int64").at(1)]),
      ]);
    const results = await run(program, [tf.zeros([2, 3], "int8"), tf.constant(2, "int32")]);
    expect(results.map(contents)).toEqual(
      [0, 0, 0, 1, 1, 1].map((value) => contents(tf.constant(value, { shape: [2, 3] }))),
    );
  });

  test("fill takes plain values of each kind, variants, and dims in int64", async () => {
    const values = [0.5, 2n ** 60n, true, "yolo", { re: 0.5, im: -2 }];
    const results = await run(() => values.map((value) => tf.fill(tf.constant([2n]), value)));
    expect(read(results)).toEqual(values.map((value) => [value, value]));
    expect((await run(() => tf.fill([2], tf.variant("Box", 5)))).arraySync()[1].value).toBe(5);
  });
});

test.each(NUMERIC_DTYPES.filter((dtype) => dtype.includes("float")))(
  "fill has a gradient for its %s value",
  async (dtype) => {
    const value = tf.constant(1, dtype);
    expect(
      tf
        .grad((x: tf.Tensor) => tf.fill([3, 2], x).sum())(value)
        .item(),
    ).toBe(6);
    const [slope] = await inSession((x) => tf.gradients(tf.fill([3, 2], x), x), [value]);
    expect([slope.dtype, slope.item()]).toEqual([dtype, 6]);
  },
);

describe("only in a graph", () => {
  test.each([
    ["float32", 4],
    ["float16", 2],
    ["complex128", 16],
  ] as const)("a %s constant of 2 GiB is refused", async (dtype, bytes) => {
    const make = () => tf.constant(0, { dtype, shape: [2048 / bytes, 1024, 1024] });
    expect(await failureOf(() => inGraph(make))).toMatch(/^ValueError.*larger than 2GB/);
  });

  test("so is an array of that size, before it is copied", async () => {
    const rows = Array.from({ length: 512 }).fill(new Float32Array(1024 * 1024)) as Float32Array[];
    for (const make of [tf.constant, tf.convertToTensor]) {
      expect(await failureOf(() => inGraph(() => make(rows)))).toMatch(
        /^ValueError.*larger than 2GB/,
      );
    }
  });

  test("and a GraphDef whose constants add up to it", () => {
    const [graph, block] = [new tf.Graph(), tf.constant(0, { shape: [1024, 1024] })];
    graph.asDefault(() => Array.from({ length: 512 }, () => tf.identity(block)));
    expect(() => graph.toGraphDef()).toThrow(/GraphDef cannot be larger than 2GB/);
  });

  test("zerosLike and onesLike keep a partly known shape", () => {
    for (const shape of [[null, 4, null], null]) {
      const results = inGraph(() => {
        const x = tf.placeholder("float32", { shape });
        return [tf.zerosLike(x), tf.onesLike(x), tf.zerosLike(x, { dtype: "string" })];
      });
      expect(results.map((x) => x.staticShape)).toEqual([shape, shape, shape]);
    }
  });

  test("fill knows what it can of fed dims", () => {
    const shapes = inGraph(() =>
      [
        tf.placeholder("int32", { shape: [4] }),
        [tf.placeholder("int32", { shape: [] }), 17],
        [tf.placeholder("int32"), 17],
        tf.placeholder("int32"),
        tf.shape(tf.placeholder("float32", { shape: [null, 5] })),
      ].map((dims) => tf.fill(dims, 3).staticShape),
    );
    expect(shapes).toEqual([[null, null, null, null], [null, 17], [null, 17], null, [null, 5]]);
  });

  test("fed dims may change from run to run, and must not be negative", async () => {
    const graph = new tf.Graph();
    const filled = graph.asDefault(() => tf.fill(tf.placeholder("int32", { name: "dims" }), 3));
    const session = new tf.Session({ graph });
    const run = async (dims: number[]) =>
      (await session.run(filled, { feedDict: { dims } })).arraySync();
    expect([await run([1]), await run([2]), await run([1, 0]), await run([])]).toEqual([
      [3],
      [3, 3],
      [[]],
      3,
    ]);
    for (const dims of [[-1], [2, -1], [-1, 2], [-2], [-3]]) {
      expect(await failureOf(() => run(dims))).toMatch(/^InvalidArgumentError.*negative/);
    }
  });
});
