import type { Layout } from "../../../ir/layout.ts";
import { denseStrides, type Shape } from "../../../numeric/shape.ts";

/** The element at a position, given as WGSL, of the kernel's buffer number `operand`. */
export type Element = (operand: number, position: string) => string;

/** What each of a kernel's threads does. It knows its own number as `thread`. */
export interface Work {
  readonly threads: number;
  readonly code: string;
}

/** Declares `i0`, `i1`, … as this thread's place in the shape. */
export function coordinates(shape: Shape): string {
  return denseStrides(shape)
    .map(
      (stride, axis) =>
        `let i${axis} = i32(thread / ${stride}u${axis > 0 ? ` % ${shape[axis]}u` : ""});`,
    )
    .join("\n");
}

export function position({ offset, strides }: Layout, axes: number = strides.length): string {
  const terms = strides.slice(0, axes).flatMap((s, axis) => (s === 0 ? [] : [`i${axis} * (${s})`]));
  return [`${offset}i`, ...terms].join(" + ");
}
