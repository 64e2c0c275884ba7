// A slice's entries, to and from StridedSlice's three vectors and five bit masks.
import type { Tensor } from "../../core/tensor.ts";
import { ValueError } from "../../numeric/errors.ts";
import type { SliceEntry } from "../../ops/slice-spec.ts";
import type { Attrs } from "./attr-value.ts";
import { type Call, call, type Operand } from "./call.ts";

const MOST = 2 ** 31 - 1;

function writeSlice(entries: readonly SliceEntry[]): { vectors: number[][]; masks: Attrs } {
  const listed = entries.length > 0 ? entries : ["ellipsis" as const];
  const mask = (test: (entry: SliceEntry) => boolean): number =>
    listed.reduce<number>((bits, entry, i) => bits | (Number(test(entry)) << i), 0);
  const triples = listed.map((entry) => {
    if (typeof entry === "object") return [entry.start ?? 0, entry.stop ?? 0, entry.step];
    return typeof entry === "number" ? [entry, entry + 1, 1] : [0, 0, 1];
  });
  return {
    vectors: [0, 1, 2].map((i) => triples.map((row) => Math.min(Math.max(row[i], -MOST), MOST))),
    masks: {
      Index: "int32",
      begin_mask: mask((entry) => typeof entry === "object" && entry.start === null),
      end_mask: mask((entry) => typeof entry === "object" && entry.stop === null),
      ellipsis_mask: mask((entry) => entry === "ellipsis"),
      new_axis_mask: mask((entry) => entry === "newAxis"),
      shrink_axis_mask: mask((entry) => typeof entry === "number"),
    },
  };
}

/** A StridedSlice of `first`, or one of its kin, which take values as their `last` input. */
export function sliceCall(
  op: string,
  entries: readonly SliceEntry[],
  first: Operand,
  last?: Tensor | Call,
): Call {
  const { vectors, masks } = writeSlice(entries);
  if (last === undefined) return call(op, [first, ...vectors], masks);
  return call(op, [first, ...vectors, last], { T: last.dtype, ...masks });
}

export function readSlice(
  [begin, end, strides]: number[][],
  maskOf: (name: string) => number,
): SliceEntry[] {
  if (end.length !== begin.length || strides.length !== begin.length) {
    throw new ValueError("begin, end and strides must have one length.");
  }
  return begin.map((start, i) => {
    const has = (mask: string): boolean => ((maskOf(`${mask}_mask`) >> i) & 1) === 1;
    if (has("ellipsis")) return "ellipsis";
    if (has("new_axis")) return "newAxis";
    if (has("shrink_axis")) return start;
    return {
      start: has("begin") ? null : start,
      stop: has("end") ? null : end[i],
      step: strides[i],
    };
  });
}
