import { checkArity } from "./options.ts";
import { describe } from "./describe.ts";
import { ValueError } from "./errors.ts";
import { checkAxisCount } from "./limits.ts";
import {
  type Dimension,
  formatShape,
  formatShapeAsTuple,
  isFullyKnown,
  type Shape,
  shapesAgree,
  sizeOf,
  type StaticShape,
} from "./shape.ts";

/** A shape in which sizes (null) or the rank (null in place of the list) may be unknown. */
export type StaticShapeLike = StaticShape | TensorShape;

/** A shape as an object, with possibly unknown parts. It serves wherever a shape does. */
export class TensorShape {
  /** The sizes, with null for an unknown one; null at unknown rank. */
  readonly dims: StaticShape;

  constructor(dims: StaticShapeLike) {
    checkArity("TensorShape", arguments, ["dims"]);
    this.dims = toStaticShape("TensorShape", dims);
  }

  get rank(): number | null {
    return this.dims?.length ?? null;
  }

  /** The sizes as a new list. Throws at unknown rank. */
  asList(): Dimension[] {
    checkArity("asList", arguments, []);
    if (this.dims !== null) return [...this.dims];
    throw new ValueError("asList: the shape has unknown rank. Check `rank` for null first.");
  }

  isFullyDefined(): boolean {
    checkArity("isFullyDefined", arguments, []);
    return isFullyKnown(this.dims);
  }

  isCompatibleWith(other: StaticShapeLike): boolean {
    checkArity("isCompatibleWith", arguments, ["other"]);
    return shapesAgree(this.dims, toStaticShape("isCompatibleWith", other));
  }

  numElements(): number | null {
    checkArity("numElements", arguments, []);
    return isFullyKnown(this.dims) ? sizeOf(this.dims) : null;
  }

  toString(): string {
    return formatShapeAsTuple(this.dims);
  }
}

/** Checks a user's shape, and copies it so that changing theirs changes no tensor. */
export function toStaticShape(caller: string, shape: StaticShapeLike): StaticShape {
  if (shape instanceof TensorShape) return shape.dims;
  if (shape === null) return null;
  if (Array.isArray(shape)) {
    checkAxisCount(shape.length, caller);
    const dims = Array.from(shape, (size: unknown) =>
      typeof size === "bigint" ? Number(size) : size,
    );
    const isSize = (size: unknown): size is Dimension =>
      size === null || (Number.isSafeInteger(size) && (size as number) >= 0);
    if (dims.every(isSize)) return Object.freeze(dims);
  }
  throw new ValueError(
    `${caller}: a shape is a list of whole numbers, none negative, such as [2, 3], ` +
      `but got ${describe(shape)}. In a graph, write null for an unknown size.`,
  );
}

export function toKnownShape(caller: string, shape: StaticShapeLike): Shape {
  const dims = toStaticShape(caller, shape);
  if (isFullyKnown(dims)) return dims;
  throw new ValueError(
    `${caller}: the shape ${formatShape(dims)} is only partially known. Give every size.`,
  );
}
