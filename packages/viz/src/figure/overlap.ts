// A marker that lies under another is drawn larger, and shows as a rim of its own colour.
import { range } from "d3-array";

/** A series' points in pixels. */
export interface Trace {
  color: string;
  left: ArrayLike<number>;
  top: ArrayLike<number>;
}

const RIM = 2.25;
const MOST_LAYERS = 4;

/** Whether one would hide the other at half its points. */
function coincide(a: Trace, b: Trace): boolean {
  const length = Math.min(a.top.length, b.top.length);
  const samples = range(0, length, Math.ceil(length / 40));
  const close = samples.filter(
    (at) => Math.hypot(a.left[at] - b.left[at], a.top[at] - b.top[at]) < 2,
  );
  return close.length > samples.length / 2;
}

/** For each trace in the order of drawing, how many layers of other colours lie on it. */
export function layersOver(traces: Trace[]): number[] {
  const layers = traces.map(() => 0);
  for (const lower of range(traces.length).reverse()) {
    for (const upper of range(lower + 1, traces.length)) {
      if (!coincide(traces[lower], traces[upper])) continue;
      const isNewColor = traces[lower].color !== traces[upper].color;
      layers[lower] = Math.max(layers[lower], layers[upper] + Number(isNewColor));
    }
  }
  return layers;
}

/** The area of a marker that shows under that many layers. */
export function markerArea(area: number, layers: number): number {
  return Math.round(
    Math.PI * (Math.sqrt(area / Math.PI) + RIM * Math.min(layers, MOST_LAYERS)) ** 2,
  );
}
