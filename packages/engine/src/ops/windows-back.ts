// From the results of windows back to the image. At a stride of 4 an element is met by one tap in
// 16, so elements are grouped by the taps that meet them, and no group sums over the other taps.
import { type Builder, denseView } from "../compiler/builder.ts";
import { broadcast, narrow, type Value } from "../compiler/value.ts";
import type { Shape } from "../numeric/shape.ts";
import { reachOf, type WindowAxis, windowsIn, windowsOf } from "./windows.ts";

/** Along one direction, neighbouring taps that each share their elements with equally many more. */
interface Group {
  /** The taps that meet an element are `period` apart. For the group's first, they end at `last`. */
  readonly last: number;
  readonly period: number;
  /** The elements that the group meets, which begin at `start` in the padded image. */
  readonly elements: WindowAxis;
  readonly start: number;
  /** For each window of those elements, the results that they took part in. */
  readonly sources: WindowAxis;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

function groupsOf(windowAxis: WindowAxis): Group[] {
  const { size, window, stride, dilation, before } = windowAxis;
  const period = stride / greatestCommonDivisor(stride, dilation);
  const gap = (period * dilation) / stride;
  const bounds = [0, window % period, Math.min(period, window)];
  return [0, 1].flatMap((i) => {
    const [first, end] = bounds.slice(i);
    const taps = Math.ceil((window - first) / period);
    const skipped = Math.max(Math.ceil((before - (end - 1) * dilation) / stride), 0);
    const count = Math.ceil((before + size - first * dilation) / stride) - skipped;
    if (first === end || count <= 0) return [];
    return {
      last: first + (taps - 1) * period,
      period,
      elements: { ...windowAxis, window: end - first, count },
      start: skipped * stride + first * dilation,
      sources: {
        size: windowAxis.count,
        window: taps,
        stride: 1,
        dilation: gap,
        before: (taps - 1) * gap - skipped,
        count,
      },
    };
  });
}

/**
 * An image of `shape`, in which each element is made from the results whose windows hold it.
 * `combine` gets those, last tap first, and gives [batch, rows, columns, height, width, channels].
 */
export function foldWindows(
  b: Builder,
  results: Value,
  windowAxes: readonly WindowAxis[],
  shape: Shape,
  combine: (sources: Value, shape: Shape, down: Group, across: Group) => Value,
): Value {
  const groups = windowAxes.map(groupsOf);
  const sides = windowAxes.map(({ before, size }, i) =>
    Math.max(before + size, ...groups[i].map(({ start, elements }) => start + reachOf(elements))),
  );
  const padded = denseView(shape.toSpliced(1, 2, ...sides));
  const parts = groups[0].flatMap((down) =>
    groups[1].map((across) => {
      const corner = narrow(narrow(padded, 1, down.start, 1), 2, across.start, 1);
      const place = windowsIn(corner, [down.elements, across.elements]);
      const sources = windowsOf(b, results, [down.sources, across.sources], 0);
      return { value: broadcast(combine(sources, place.shape, down, across), place.shape), place };
    }),
  );
  const value = parts[0]?.value ?? results;
  if (parts.length > 0 && windowAxes.every(({ stride }) => stride === 1))
    return b.reshape(value, shape);
  return windowAxes.reduce(
    (image, { before, size }, i) => narrow(image, i + 1, before, size),
    b.assemble(padded.shape, parts, b.constant(value.type, 0)),
  );
}
