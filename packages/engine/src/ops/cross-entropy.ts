import { reduce } from "../compiler/folds.ts";
import * as functions from "../compiler/functions.ts";
import { apply } from "../core/apply.ts";
import { checkKind, checkRank, commonDType, FLOATS } from "../core/checks.ts";
import { toIndexTensor, toOperand, toOperands } from "../core/convert.ts";
import type { AxisOptions } from "../core/methods.ts";
import { defineOp, type Op } from "../core/op.ts";
import { toInteger } from "../core/static-value.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  type LastOptions,
  type NameOption,
  readName,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import { formatShape, mergeShapes, normalizeAxis, shapesAgree } from "../numeric/shape.ts";
import { logSoftmax, softmax, softmaxParts } from "./activations.ts";
import { multiply, negative, subtract } from "./arithmetic.ts";
import { binary, type BinaryFunction } from "./elementwise.ts";
import { checkedIndices, checkIndexDType } from "./indices.ts";
import { oneHot } from "./one-hot.ts";
import { reduceSum } from "./reduce.ts";
import { expandDims, shape as shapeOf } from "./shape.ts";
import { at } from "./slice.ts";
import { sigmoid } from "./transcendental.ts";

export const sparseSoftmaxCrossEntropyOp: Op<undefined> = defineOp({
  type: "SparseSoftmaxCrossEntropyWithLogits",
  traits: {
    kind: "arithmetic",
    autocast: "float32",
    contracts: ([logits]) => [[logits.rank - 1]],
    poles: [],
  },
  infer([logits, labels]) {
    checkIndexDType(labels, "labels");
    checkRank(logits, "logits", 1, Infinity);
    const rows = logits.staticShape?.slice(0, -1) ?? null;
    if (shapesAgree(rows, labels.staticShape)) {
      return {
        dtype: checkKind(logits.dtype, FLOATS, "logits"),
        shape: mergeShapes(rows, labels.staticShape),
      };
    }
    throw new ValueError(
      `logits of shape ${formatShape(logits.staticShape)} need labels of shape ${formatShape(rows)}, but ` +
        `got ${formatShape(labels.staticShape)}. The labels come first, and are class numbers; ` +
        `for one-hot labels use softmaxCrossEntropyWithLogits.`,
    );
  },
  lower(b, [logits, labels], { shape }) {
    const axis = shape.length;
    const { shifted, total } = softmaxParts(b, logits, axis);
    const classes = checkedIndices(
      b,
      sparseSoftmaxCrossEntropyOp.label,
      labels,
      logits.shape[axis],
      "label",
    );
    const isLabel = b.eq(b.reshape(classes, total.shape), b.iota(logits.shape, axis));
    const picked = b.convert(reduce(b, "sum", b.select(isLabel, shifted, 0), [axis]), logits.type);
    return b.sub(functions.log(b, b.reshape(total, shape)), picked);
  },
  gradient(dy, { inputs: [logits, labels] }) {
    const depth = logits.staticShape?.at(-1) ?? at(shapeOf(logits), -1);
    const error = subtract(softmax(logits), oneHot(labels, depth, { dtype: logits.dtype }));
    return [multiply(expandDims(dy, -1), error)];
  },
});

/** For each row of logits, −log of the softmax at its label, a class number. */
export function sparseSoftmaxCrossEntropyWithLogits(
  labels: TensorLike,
  logits: TensorLike,
  ...options: LastOptions<NameOption>
): Tensor {
  const { label } = sparseSoftmaxCrossEntropyOp;
  const operands = [toOperand(label, logits), toIndexTensor(label, labels)];
  return apply(sparseSoftmaxCrossEntropyOp, operands, undefined, readName(label, options));
}

export const softmaxCrossEntropyOp: Op<{ axis: number }> = defineOp({
  type: "SoftmaxCrossEntropyWithLogits",
  traits: {
    kind: "arithmetic",
    autocast: "float32",
    contracts: (inputs, { axis }) => inputs.map((x) => [normalizeAxis(axis, x.rank)]),
    poles: [],
  },
  infer(inputs, { axis }) {
    const [logits, labels] = inputs.map((input) => input.staticShape);
    if (!shapesAgree(logits, labels)) {
      throw new ValueError(
        `labels ${formatShape(labels)} and logits ${formatShape(logits)} must have one shape. ` +
          `For labels that are class numbers, use sparseSoftmaxCrossEntropyWithLogits.`,
      );
    }
    const dims = mergeShapes(logits, labels);
    return {
      dtype: commonDType(inputs, FLOATS),
      shape: dims && dims.toSpliced(normalizeAxis(axis, dims.length), 1),
    };
  },
  lower(b, [logits, labels], { attrs }) {
    const axis = normalizeAxis(attrs.axis, logits.shape.length);
    const { shifted, total } = softmaxParts(b, logits, axis);
    // A class that is masked out with -Infinity, and has no weight, adds nothing.
    const terms = b.select(
      b.eq(labels, 0),
      0,
      b.mul(labels, b.sub(functions.log(b, total), shifted)),
    );
    return reduce(b, "sum", terms, [axis]);
  },
  gradient(dy, { inputs: [logits, labels], attrs: { axis } }) {
    const scale = expandDims(dy, axis);
    const weight = (): Tensor => reduceSum(labels, { axis, keepdims: true });
    return [
      () => multiply(scale, subtract(multiply(softmax(logits, axis), weight()), labels)),
      () => multiply(scale, negative(logSoftmax(logits, axis))),
    ];
  },
});

/** −sum(labels · logSoftmax(logits)) along an axis, the last by default. */
export function softmaxCrossEntropyWithLogits(
  labels: TensorLike,
  logits: TensorLike,
  ...options: ShortOptions<AxisOptions, number>
): Tensor {
  const { label } = softmaxCrossEntropyOp;
  const { axis = -1, name } = readShortOptions<AxisOptions>(label, options, ["axis", "name"]);
  return apply(
    softmaxCrossEntropyOp,
    toOperands(label, [logits, labels]),
    { axis: toInteger(label, "axis", axis) },
    name,
  );
}

/** For each element, the cross-entropy of its label (given first) and the sigmoid of its logit. */
export const sigmoidCrossEntropyWithLogits: BinaryFunction = binary(
  "SigmoidCrossEntropyWithLogits",
  {
    traits: { autocast: "float32" },
    accepts: FLOATS,
    lower(b, labels, x) {
      const linear = b.sub(b.select(b.lt(x, 0), 0, x), b.mul(x, labels));
      return b.add(linear, functions.log1p(b, functions.exp(b, b.neg(b.abs(x)))));
    },
    gradients: [
      (dy, _labels, x) => multiply(dy, negative(x)),
      (dy, labels, x) => multiply(dy, subtract(sigmoid(x), labels)),
    ],
  },
);
