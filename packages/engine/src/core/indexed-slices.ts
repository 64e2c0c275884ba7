import { ValueError } from "../numeric/errors.ts";
import { type LastOptions, readLastOptions } from "../numeric/options.ts";
import { dimensionsAgree, formatShape, type StaticShape } from "../numeric/shape.ts";
import { type StaticShapeLike, toStaticShape } from "../numeric/tensor-shape.ts";
import type { DType } from "../numeric/dtype.ts";
import { toIndexTensor, toTensor } from "./convert.ts";
import { staticIntegers } from "./static-value.ts";
import { Tensor } from "./tensor.ts";
import type { TensorLike } from "./tensor-like.ts";

/**
 * A sparse gradient: row `values[i]` belongs at `indices[i]`, and repeated indices add up. An op
 * that is given one makes it dense, as `tf.convertToTensor` does.
 */
export class IndexedSlices {
  /** @internal It takes an op, which lies in a higher layer, so it is attached from there. */
  declare toDense: () => Tensor;
  readonly values: Tensor;
  readonly indices: Tensor;
  /** The shape of the whole, or null if it was not given. */
  readonly denseShape: StaticShape;

  constructor(
    values: TensorLike,
    indices: TensorLike,
    ...options: LastOptions<{ denseShape?: StaticShapeLike | Tensor }>
  ) {
    const { denseShape = null } = readLastOptions("IndexedSlices", options, ["denseShape"]);
    this.values = toTensor(values).snapshot();
    this.indices = toIndexTensor("IndexedSlices", indices).snapshot();
    const dims = denseShape instanceof Tensor ? (staticIntegers(denseShape) ?? null) : denseShape;
    this.denseShape = toStaticShape("IndexedSlices", dims);

    const rows = this.values.staticShape;
    const picks = this.indices.staticShape;
    if (rows === null || picks === null) return;
    if (picks.length === 1 && rows.length > 0 && dimensionsAgree(rows[0], picks[0])) return;
    throw new ValueError(
      `IndexedSlices: the indices must be a vector with one entry for each row of values, ` +
        `but their shapes are ${formatShape(picks)} and ${formatShape(rows)}.`,
    );
  }

  get dtype(): DType {
    return this.values.dtype;
  }

  toString(): string {
    const parts = `indices=${String(this.indices)}, values=${String(this.values)}`;
    return `tf.IndexedSlices(${parts}, denseShape=${formatShape(this.denseShape)})`;
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "IndexedSlices";
  }
}
