import { denseView } from "../compiler/builder.ts";
import { narrow } from "../compiler/value.ts";
import { apply } from "../core/apply.ts";
import { commonDType } from "../core/checks.ts";
import { toOperands } from "../core/convert.ts";
import type { AxisOptions } from "../core/methods.ts";
import { defineOp, type Op } from "../core/op.ts";
import { pack } from "../core/pack.ts";
import { LONGEST_STATIC_VALUE, staticIntegers, toInteger } from "../core/static-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { plainTraits } from "../core/traits.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  type LastOptions,
  type NameOption,
  readName,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import {
  allAxes,
  type Dimension,
  formatShape,
  mergeShapes,
  normalizeAxis,
  shapesAgree,
} from "../numeric/shape.ts";
import { zerosLike } from "./fill.ts";
import { sliceBy } from "./slice.ts";
import { along } from "./slice-spec.ts";

function toList(caller: string, tensors: readonly TensorLike[]): Tensor[] {
  if (Array.isArray(tensors) && tensors.length > 0) return toOperands(caller, tensors);
  throw new ValueError(
    `${caller}: expected a list of one tensor or more, but got ${describe(tensors)}.`,
  );
}

function joinedShape(
  shapes: readonly (readonly Dimension[])[],
  axis: number,
): readonly Dimension[] {
  const joined = normalizeAxis(axis, shapes[0].length);
  return shapes.reduce((all, next) => {
    if (all.length !== next.length || !shapesAgree(all.with(joined, null), next)) {
      throw new ValueError(
        `shapes ${formatShape(shapes[0])} and ${formatShape(next)} may differ only along axis ${axis}. ` +
          `Pick another axis, or reshape one of them.`,
      );
    }
    const a = all[joined];
    const b = next[joined];
    return mergeShapes(all, next)!.with(joined, a === null || b === null ? null : a + b);
  });
}

const concatOp: Op<{ axis: number }> = defineOp({
  type: "ConcatV2",
  label: "concat",
  defaultName: "concat",
  traits: plainTraits("move"),
  exact: true,
  infer(inputs, { axis }) {
    const unknown = inputs.find((x) => x.staticShape !== null)?.staticShape?.map(() => null);
    const shape = unknown
      ? joinedShape(
          inputs.map((x) => x.staticShape ?? unknown),
          axis,
        )
      : null;
    return { dtype: commonDType(inputs), shape };
  },
  lower(b, inputs, { attrs, shape }) {
    const axis = normalizeAxis(attrs.axis, shape.length);
    let end = 0;
    const parts = inputs.map((value) => {
      const place = narrow(denseView(shape), axis, end, value.shape[axis]);
      end += value.shape[axis];
      return { value, place };
    });
    return b.assemble(shape, parts);
  },
  gradient(dy, { inputs, attrs: { axis } }) {
    const lengths = inputs.map((x) => x.staticShape?.at(axis) ?? null);
    let end = 0;
    return lengths.map((length, index) => {
      if (lengths.includes(null))
        return () => apply(concatPartOp, [dy, ...inputs], { axis, index });
      const entries = along(axis, end, (end += length!));
      return () => sliceBy(dy, entries);
    });
  },
  staticValue(inputs) {
    if (inputs.some((x) => x.staticShape?.length !== 1 || x.staticShape[0] === null))
      return undefined;
    if (inputs.reduce((total, x) => total + x.size, 0) > LONGEST_STATIC_VALUE) return undefined;
    return inputs.flatMap((x) => staticIntegers(x) ?? allAxes(x.size).map(() => null));
  },
});

/** The share of the first input that lies where input `index` of the rest would, once joined. */
const concatPartOp: Op<{ axis: number; index: number }> = defineOp({
  type: "ConcatPart",
  traits: plainTraits("move"),
  exact: true,
  infer: ([whole, ...parts], { index }) => ({
    dtype: whole.dtype,
    shape: parts[index].staticShape,
  }),
  lower(_b, [whole, ...parts], { attrs, shape }) {
    const axis = normalizeAxis(attrs.axis, shape.length);
    const start = parts.slice(0, attrs.index).reduce((sum, part) => sum + part.shape[axis], 0);
    return narrow(whole, axis, start, shape[axis]);
  },
  gradient: (dy, { inputs: [, ...parts], attrs: { axis, index } }) => [
    concat(
      parts.map((part, i) => (i === index ? dy : zerosLike(part))),
      axis,
    ),
  ],
});

/** The tensors joined end to end along an axis that they have. */
export function concat(
  tensors: readonly TensorLike[],
  axis: number,
  ...options: LastOptions<NameOption>
): Tensor {
  const attrs = { axis: toInteger("concat", "axis", axis) };
  return apply(concatOp, toList("concat", tensors), attrs, readName("concat", options));
}

/** The tensors joined along a new axis, the first by default. */
export function stack(
  tensors: readonly TensorLike[],
  ...options: ShortOptions<AxisOptions, number>
): Tensor {
  const { axis = 0, name } = readShortOptions<AxisOptions>("stack", options, ["axis", "name"]);
  return apply(
    pack,
    toList("stack", tensors),
    { axis: toInteger("stack", "axis", axis) },
    name ?? "stack",
  );
}
