export const SKETCH_SIZE = 256;

/**
 * Adds values to a count sketch, which keeps distances roughly and a model's size out of memory.
 * `first` is their position among all the values; the first 256 of those are kept exactly.
 */
export function addToSketch(sketch: Float64Array, values: ArrayLike<number>, first: number): void {
  for (let at = 0; at < values.length; at++) {
    let hash = Math.imul(first + at, 0x9e3779b1);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
    const flipped = first + at >= SKETCH_SIZE && hash < 0;
    sketch[(first + at) % SKETCH_SIZE] += flipped ? -values[at] : values[at];
  }
}

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += a[at] * b[at];
  return sum;
}

function addScaled(target: Float64Array, source: Float64Array, scale: number): void {
  for (let at = 0; at < target.length; at++) target[at] += source[at] * scale;
}

/** By power iteration, from the farthest point, so that the axis points the way the runs went. */
function principalAxis(points: Float64Array[], iterations: number): Float64Array {
  let axis = points.reduce(
    (far, point) => (dot(point, point) > dot(far, far) ? point : far),
    new Float64Array(SKETCH_SIZE),
  );
  for (let round = 0; ; round++) {
    const length = Math.hypot(...axis) || 1;
    const unit = axis.map((value) => value / length);
    if (round === iterations) return unit;
    axis = new Float64Array(SKETCH_SIZE);
    for (const point of points) addScaled(axis, point, dot(point, unit));
  }
}

export interface Projection {
  explained: [number, number];
  /** Measured from the first point. NaN for a sketch that is not finite. */
  place(sketch: Float64Array): [number, number];
}

export function project(sketches: Float64Array[], iterations: number): Projection {
  // Squares of anything larger would overflow, and such a run has diverged anyway.
  const isTame = (sketch: Float64Array): boolean => sketch.every((value) => Math.abs(value) < 1e70);
  const tame = sketches.filter(isTame);
  const mean = new Float64Array(SKETCH_SIZE);
  for (const sketch of tame) addScaled(mean, sketch, 1 / tame.length);
  const points = tame.map((sketch) => sketch.map((value, at) => value - mean[at]));
  const total = points.reduce((sum, point) => sum + dot(point, point), 0) || 1;
  const [first, second] = [0, 1].map(() => {
    const found = principalAxis(points, iterations);
    let variance = 0;
    for (const point of points) {
      const along = dot(point, found);
      variance += along * along;
      addScaled(point, found, -along);
    }
    // What rounding leaves after the first axis is taken out has no direction.
    const axis = variance > total * 1e-20 ? found : new Float64Array(SKETCH_SIZE);
    return { axis, share: variance / total, origin: dot(tame[0] ?? mean, axis) };
  });
  return {
    explained: [first.share, second.share],
    place: (sketch) =>
      isTame(sketch)
        ? [dot(sketch, first.axis) - first.origin, dot(sketch, second.axis) - second.origin]
        : [NaN, NaN],
  };
}
