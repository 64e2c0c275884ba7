// A convolution and its two gradients are three views of one trilinear form, so each one's
// gradients are the other two.
import type { Builder } from "../compiler/builder.ts";
import { permute, type Value, viewOf } from "../compiler/value.ts";
import { apply } from "../core/apply.ts";
import { checkRank, commonDType, FLOATS } from "../core/checks.ts";
import { toOperands } from "../core/convert.ts";
import type { AccumulateOption } from "../core/methods.ts";
import { defineOp, type Op } from "../core/op.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import type { DType } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { type LastOptions, type NameOption, readLastOptions } from "../numeric/options.ts";
import { dimensionsAgree, formatShape, sizeOf } from "../numeric/shape.ts";
import { shapedLikeSecond } from "./broadcast.ts";
import { lowerProduct } from "./matmul.ts";
import { checkAccumulate } from "./reduce.ts";
import {
  checkDataFormat,
  type Padding,
  type Spacing,
  toPadding,
  toPair,
  type WindowAttrs,
  windowAxesOf,
  windowCounts,
  windowsOf,
} from "./windows.ts";
import { foldWindows } from "./windows-back.ts";

interface ConvAttrs extends WindowAttrs {
  readonly accumulate: DType | null;
}

/** The first three axes become the rows, and the rest the columns. */
function asMatrix(b: Builder, x: Value): Value {
  return b.reshape(x, [sizeOf(x.shape.slice(0, 3)), sizeOf(x.shape.slice(3))]);
}

const conv2dOp: Op<ConvAttrs> = defineOp({
  type: "Conv2D",
  label: "conv2d",
  traits: {
    kind: "arithmetic",
    autocast: "narrow",
    contracts: () => [
      [1, 2, 3],
      [0, 1, 2],
    ],
    poles: [],
  },
  infer(inputs, attrs) {
    const dtype = commonDType(inputs, FLOATS);
    checkAccumulate(dtype, attrs.accumulate);
    checkRank(inputs[0], "the input, [batch, height, width, channels],", 4);
    checkRank(inputs[1], "the filters, [height, width, inChannels, outChannels],", 4);
    const [image, filters] = inputs.map((x) => x.staticShape ?? [null, null, null, null]);
    if (!dimensionsAgree(image[3], filters[2]) || filters[0] === 0 || filters[1] === 0) {
      throw new ValueError(
        `the input ${formatShape(image)} needs filters of shape [height, width, ${image[3] ?? "?"}, outChannels], ` +
          `but got ${formatShape(filters)}.`,
      );
    }
    return { dtype, shape: [image[0], ...windowCounts(image, filters, attrs), filters[3]] };
  },
  lower(b, [image, filters], { attrs, shape }) {
    const patches = windowsOf(b, image, windowAxesOf(image.shape, filters.shape, attrs), 0);
    return b.reshape(
      lowerProduct(b, asMatrix(b, patches), asMatrix(b, filters), attrs.accumulate),
      shape,
    );
  },
  gradient: (dy, { inputs: [image, filters], attrs }) => [
    () => apply(imageGradOp, [dy, image, filters], attrs),
    () => apply(filterGradOp, [dy, filters, image], attrs),
  ],
});

const imageGradOp: Op<ConvAttrs> = defineOp({
  type: "Conv2DBackpropInput",
  traits: {
    kind: "arithmetic",
    autocast: "narrow",
    contracts: () => [[1, 2, 3], [], [0, 1, 3]],
    poles: [],
  },
  shapeOnly: [1],
  infer: shapedLikeSecond,
  lower(b, [dy, , filters], { attrs, shape }) {
    const windowAxes = windowAxesOf(shape, filters.shape, attrs);
    const [row, column, input, output] = filters.strides;
    return foldWindows(b, dy, windowAxes, shape, (patches, part, down, across) => {
      const turned = viewOf(filters.node, [...patches.shape.slice(3), ...part.slice(3)], {
        offset: filters.offset + down.last * row + across.last * column,
        strides: [-down.period * row, -across.period * column, output, row, column, input],
      });
      return b.reshape(
        lowerProduct(b, asMatrix(b, patches), asMatrix(b, turned), attrs.accumulate),
        part,
      );
    });
  },
  gradient: (ddx, { inputs: [dy, , filters], attrs }) => [
    () => apply(conv2dOp, [ddx, filters], attrs),
    null,
    () => apply(filterGradOp, [dy, filters, ddx], attrs),
  ],
});

const filterGradOp: Op<ConvAttrs> = defineOp({
  type: "Conv2DBackpropFilter",
  traits: {
    kind: "arithmetic",
    autocast: "narrow",
    contracts: () => [[0, 1, 2], [], [0, 1, 2]],
    poles: [],
  },
  shapeOnly: [1],
  infer: shapedLikeSecond,
  lower(b, [dy, , image], { attrs, shape }) {
    const patches = asMatrix(b, windowsOf(b, image, windowAxesOf(image.shape, shape, attrs), 0));
    return b.reshape(
      lowerProduct(b, permute(patches, [1, 0]), asMatrix(b, dy), attrs.accumulate),
      shape,
    );
  },
  gradient: (ddw, { inputs: [dy, , image], attrs }) => [
    () => apply(conv2dOp, [image, ddw], attrs),
    null,
    () => apply(imageGradOp, [dy, image, ddw], attrs),
  ],
});

export interface Conv2dOptions extends NameOption, AccumulateOption {
  dilations?: Spacing;
  /** Accepted as in TensorFlow. Any other layout is refused. */
  dataFormat?: "NHWC";
}

/** Convolves [batch, height, width, channels] with filters [height, width, inChannels, outChannels]. */
export function conv2d(
  x: TensorLike,
  filters: TensorLike,
  strides: Spacing,
  padding: Padding,
  ...options: LastOptions<Conv2dOptions>
): Tensor {
  const {
    dilations = 1,
    accumulate = null,
    dataFormat,
    name,
  } = readLastOptions("conv2d", options, ["dilations", "accumulate", "dataFormat", "name"]);
  checkDataFormat("conv2d", dataFormat);
  const attrs = {
    strides: toPair("conv2d", "strides", strides),
    dilations: toPair("conv2d", "dilations", dilations),
    padding: toPadding("conv2d", padding),
    accumulate,
  };
  return apply(conv2dOp, toOperands("conv2d", [x, filters]), attrs, name);
}
