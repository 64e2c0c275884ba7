/* oxlint-disable typescript/no-unsafe-declaration-merging -- see the Tensor interface */
import { Store } from "../ir/store.ts";
import type { DType } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { checkArity } from "../numeric/options.ts";
import {
  formatShape,
  formatShapeAsTuple,
  isFullyKnown,
  type Shape,
  sizeOf,
  type StaticShape,
} from "../numeric/shape.ts";
import { executingEagerly } from "./context.ts";
import type { TensorMethods } from "./methods.ts";
import type { Operation } from "./operation.ts";
import { formatElements } from "./print.ts";
import { markFor } from "./print-later.ts";
import { elementOf, toFlatData, toNestedArray } from "./read.ts";
import { type Source, VariableStorage } from "./source.ts";

const ON_THE_GPU = "<on the GPU: await x.array() to see the values>";

// Nested arrays have as many levels as the tensor has axes, which no type can follow.
// oxlint-disable-next-line typescript/no-explicit-any
type Nested = any;

/** One item of a slice. Null is a new axis, as `"None"` is. */
export type Index = number | bigint | string | null | Tensor;

// The methods are ops, which lie in a higher layer, so they are attached from there.
export interface Tensor extends TensorMethods {
  /** A slice as in NumPy: `t.at(0)`, `t.at(0, -1)`, `t.at("1:2, ::-1, None, ...")`. */
  at(...index: Index[]): Tensor;
}

/** An immutable array of any rank. Make one with `tf.constant`; nothing needs to be freed. */
export class Tensor {
  readonly dtype: DType;
  /** The shape, with null for a size that a graph does not know yet, or for an unknown rank. */
  readonly staticShape: StaticShape;
  /** @internal */
  readonly source: Source;
  readonly #name: string;
  readonly #port: number;

  /** @internal */
  constructor(
    dtype: DType,
    shape: StaticShape,
    source: Source,
    name: string = "Const",
    port: number = 0,
  ) {
    if (source === undefined) throw new TypeError("Make a tensor with tf.constant(values).");
    this.dtype = dtype;
    this.staticShape = Object.freeze(shape);
    this.source = source;
    this.#name = name;
    this.#port = port;
  }

  /** Its operation's name, and `:0`. */
  get name(): string {
    return `${this.#name}:${this.#port}`;
  }

  /** The size of each axis. It throws in a graph when one is not known: see `staticShape`. */
  get shape(): Shape {
    if (isFullyKnown(this.staticShape)) return this.staticShape;
    throw new ValueError(
      `The shape of ${this.name} is only partially known: ${formatShape(this.staticShape)}. ` +
        `Use .staticShape for what is known now, or tf.shape(x) for the shape at run time.`,
    );
  }

  /** The number of axes. */
  get rank(): number {
    return (this.staticShape ?? this.shape).length;
  }

  /** The number of elements. */
  get size(): number {
    return sizeOf(this.shape);
  }

  /** The operation that makes this tensor. Only a graph's tensors have one. */
  get op(): Operation {
    if ("operation" in this.source) return this.source.operation;
    throw new TypeError("Only a tensor made inside graph.asDefault(() => …) has an op.");
  }

  /** The device that its operation asks for, or `""`. See `tf.device`. */
  get device(): string {
    return "operation" in this.source ? this.source.operation.device : "";
  }

  /** @internal Whether it can be the first input of an op that reads or writes a variable. */
  get isVariable(): boolean {
    return false;
  }

  /** @internal The tensor that an op sees: for a variable, its present value. */
  snapshot(): Tensor {
    return this;
  }

  /** @internal Why the elements of a graph's or a trace's tensor cannot be had. */
  unreadable(): Error {
    if ("operation" in this.source) {
      return new TypeError(
        `${this.name} belongs to a graph, so it has no value yet. ` +
          `Get one with "await session.run(tensor)".`,
      );
    }
    return new TypeError(
      `${this.name} was traced by jit, which runs a function once to record its ops, so it has no ` +
        `value to read inside the function or to use after it. Return the tensor from the function ` +
        `and use the result; to branch on a value, use tf.where.`,
    );
  }

  /** @internal The elements as they are now. They must not be changed. */
  store(): Store {
    const tensor = this.snapshot();
    if (tensor.source instanceof Store) return tensor.source;
    throw tensor.unreadable();
  }

  /** For a read that is over at once, which needs no snapshot of a variable. */
  #storeForNow(): Store {
    const isDirect =
      this.isVariable && this.source instanceof VariableStorage && executingEagerly();
    return isDirect && this.source.borrow().device === undefined
      ? this.source.borrow()
      : this.store();
  }

  /**
   * A copy of the values in row-major order: a typed array for numbers (`Float16Array` for float16,
   * `Float32Array` for the other narrow floats), or a plain array for complex, string and variant.
   */
  async data<Data = Float32Array>(): Promise<Data> {
    checkArity("data", arguments, []);
    return toFlatData(this.dtype, await this.store().read()) as Data;
  }

  /** As `data`, at once. */
  dataSync<Data = Float32Array>(): Data {
    checkArity("dataSync", arguments, []);
    return toFlatData(this.dtype, this.#storeForNow().readSync()) as Data;
  }

  /** The values as nested arrays. int64 reads as bigint, bool as boolean, complex as `{ re, im }`. */
  async array<Values = Nested>(): Promise<Values> {
    checkArity("array", arguments, []);
    return toNestedArray("array", this.dtype, await this.store().read(), this.shape) as Values;
  }

  /** As `array`, at once. */
  arraySync<Values = Nested>(): Values {
    checkArity("arraySync", arguments, []);
    return toNestedArray(
      "arraySync",
      this.dtype,
      this.#storeForNow().readSync(),
      this.shape,
    ) as Values;
  }

  /** The value of a tensor with one element. */
  item<Element = number>(): Element {
    checkArity("item", arguments, []);
    const store = this.#storeForNow();
    if (store.length === 1) return elementOf(this.dtype, store.readSync()[0]) as Element;
    throw new ValueError(
      `item: a tensor of shape ${formatShape(this.shape)} has ${store.length} elements, not one. ` +
        `Use .arraySync() for all of them, or reduce it first, as with .mean().`,
    );
  }

  /** @internal How the tensor introduces itself when printed. */
  protected get heading(): string {
    return "tf.Tensor";
  }

  /** The values as NumPy prints them, each in the fewest digits that identify it in its dtype. */
  toString(): string {
    const { source, dtype, heading } = this;
    const shape = formatShapeAsTuple(this.staticShape);
    const store = source instanceof VariableStorage ? source.borrow() : source;
    if (!(store instanceof Store))
      return `<${heading} '${this.name}' shape=${shape} dtype=${dtype}>`;
    const readLater = async (): Promise<string> => {
      if (source instanceof VariableStorage) source.noteShared(store);
      return formatElements(dtype, await store.read(), this.shape);
    };
    const values = store.isOnHost
      ? formatElements(dtype, store.readSync(), this.shape)
      : (markFor(readLater) ?? ON_THE_GPU);
    const lead = values.includes("\n") ? "\n" : "";
    return `${heading}(${lead}${values}, shape=${shape}, dtype=${dtype})`;
  }

  /** @internal Without this, `tensor * 2` would quietly be NaN. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return this.toString();
    throw new TypeError(
      `JavaScript's operators do not work on tensors. Write x.mul(2) for x * 2, and likewise ` +
        `.add, .sub, .div and .less; .item() gives a plain number, and String(x) text.`,
    );
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "Tensor";
  }
}
