import { convertToTensor, errors, type Tensor } from "@halfstep/engine";
import { dtypeInfo } from "@halfstep/engine/formats";
import { formatElement } from "@halfstep/engine/host";
import * as v from "valibot";
import { readOptions } from "../cells/arguments.ts";
import type { Outputs } from "../cells/output.ts";
import { title } from "../data/kind.ts";
import { storeNumber, storeNumbers } from "../data/numbers.ts";
import { MODES, type Mode, type StoredTensor } from "./data.ts";
import { batchOf, firstRegion, sample, type Elements, type Region } from "./region.ts";
import { modesOf } from "./scene.ts";
import { summarise } from "./summary.ts";

export interface TensorOptions {
  title?: string;
  /** What it shows first. The reader can switch. */
  as?: "heatmap" | "values" | "histogram" | "images";
}

const OPTIONS = { title, as: v.optional(v.picklist(MODES)) };

/** A tensor up to this size is stored whole, and can be explored with no kernel. */
const MOST_STORED = 8192;
const LONGEST_TEXT = 200;

/** Borrows the tensor's own array where it can: a copy of a large one would double its memory. */
function elementsOf(tensor: Tensor): Elements {
  const raw = tensor.store().readSync();
  const { storage } = dtypeInfo(tensor.dtype);
  const textAt = (at: number): string =>
    formatElement(tensor.dtype, raw[at]).slice(0, LONGEST_TEXT);
  if (storage === "object") return { values: new Uint8Array(raw.length), textAt };
  if (storage === "complex") {
    const parts = raw as Iterable<{ re: number; im: number }>;
    return { values: Float64Array.from(parts, ({ re, im }) => Math.hypot(re, im)), textAt };
  }
  if (storage === "i64" || storage === "u64") {
    return { values: new Float64Array(raw.length).map((_, at) => Number(raw[at])), textAt };
  }
  return { values: raw as ArrayLike<number>, textAt: storage === "bool" ? textAt : undefined };
}

function modeFor(tensor: Tensor, wanted: Mode | undefined): Mode {
  const modes = modesOf(tensor);
  if (wanted !== undefined && !modes.includes(wanted)) {
    throw new errors.ValueError(
      `viz.tensor cannot show a ${tensor.dtype} tensor of shape [${tensor.shape.join(", ")}] as ` +
        `"${wanted}". It can show it as ${modes.join(", ")}. Images have the shape ` +
        `[count, height, width], with or without a last axis of 1, 3 or 4 channels.`,
    );
  }
  const { height = 0, width = 0 } = batchOf(tensor.shape) ?? {};
  const pictures = tensor.shape.length === 4 && Math.min(height, width) >= 8;
  return wanted ?? (pictures && modes.includes("images") ? "images" : modes[0]);
}

export function storeTensor(outputs: Outputs, value: unknown, options?: unknown): StoredTensor {
  const settings = readOptions("viz.tensor", OPTIONS, options);
  // A snapshot: the view goes on showing what a variable holds now.
  const tensor = convertToTensor(value as Tensor).snapshot();
  const elements = elementsOf(tensor);
  const { dtype, shape } = tensor;
  const mode = modeFor(tensor, settings.as);
  const head = { title: settings.title, dtype, shape: [...shape], mode };
  const { values, textAt } = elements;
  if (values.length <= MOST_STORED) {
    const texts = textAt && Array.from(values, (_, at) => textAt(at));
    return { ...head, values: storeNumbers(values), texts };
  }
  const summary = summarise(values, dtype);
  const first = sample(elements, shape, firstRegion(shape, mode));
  return {
    ...head,
    summary: {
      ...summary,
      mean: storeNumber(summary.mean),
      deviation: storeNumber(summary.deviation),
    },
    preview: {
      values: storeNumbers(first.values),
      ...(first.offsets && { offsets: storeNumbers(first.offsets) }),
      ...(first.texts && { texts: first.texts }),
    },
    source: outputs.serve((region) => sample(elementsOf(tensor), shape, region as Region)),
  };
}
