import type { Layout } from "../../../ir/layout.ts";
import type { Shape } from "../../../numeric/shape.ts";

/** The element at a position, given as WGSL, of the kernel's buffer number `operand`. */
export type Element = (operand: number, position: string) => string;

/** One dispatch. Each of its threads runs the code, and knows its own number as `thread`. */
export interface Pass {
  readonly threads: number;
  readonly code: string;
  /** For threads that share memory. They also know their `groupIndex`, and their `localIndex` in the group. */
  readonly workgroup?: { readonly size: number; readonly memory: string };
}

/** What a kernel comes to: passes in order, which may hand values on through `scratch`. */
export interface Work {
  readonly passes: readonly Pass[];
  readonly scratch?: { readonly length: number; readonly isAtomic?: boolean };
}

/** What a kernel is tuned for. */
export interface Target {
  /** A software adapter has few threads, and its barriers and shared memory only cost time. */
  readonly isSoftware: boolean;
}

/** Declares `i0`, `i1`, … as the place in the shape of the element numbered `flat`. */
export function coordinates(shape: Shape, flat: string = "thread"): string {
  const lines = [`var rest = ${flat};`];
  // One division an axis, and none by a power of two: a software adapter does them lane by lane.
  for (let axis = shape.length - 1; axis > 0; axis--) {
    const size = shape[axis];
    const bits = Math.log2(shape[axis]);
    const quotient = Number.isInteger(bits) ? `rest >> ${bits}u` : `rest / ${Math.max(size, 1)}u`;
    lines.push(`let q${axis} = ${quotient};`, `let i${axis} = i32(rest - q${axis} * ${size}u);`);
    lines.push(`rest = q${axis};`);
  }
  return [...lines, `let i0 = i32(rest);`].join("\n");
}

export function position({ offset, strides }: Layout, axes: number = strides.length): string {
  const terms = strides.slice(0, axes).flatMap((s, axis) => (s === 0 ? [] : [`i${axis} * (${s})`]));
  return [`${offset}i`, ...terms].join(" + ");
}
