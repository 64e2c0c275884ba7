type Values = ArrayLike<number>;

/**
 * Picks from `indices` the first, lowest, highest and last point of each run that `bucketOf` gives
 * one number, and the first gap in it. With a bucket to a pixel, the line looks the same.
 */
function extremes(indices: Values, y: Values, bucketOf: (position: number) => number): number[] {
  const kept: number[] = [];
  for (let start = 0, end = 0; start < indices.length; start = end) {
    const bucket = bucketOf(start);
    let low = -1;
    let high = -1;
    let gap = -1;
    do {
      const at = indices[end++];
      if (!Number.isFinite(y[at])) {
        if (gap < 0) gap = at;
        continue;
      }
      if (low < 0 || y[at] < y[low]) low = at;
      if (high < 0 || y[at] > y[high]) high = at;
    } while (end < indices.length && bucketOf(end) === bucket);
    for (const at of [indices[start], low, high, gap, indices[end - 1]].sort((a, b) => a - b)) {
      if (at >= 0 && at !== kept.at(-1)) kept.push(at);
    }
  }
  return kept;
}

/** The indices of at most about `limit` points that keep a line's spikes and gaps. */
export function thin(y: Values, limit: number, columnOf?: (index: number) => number): Values {
  const all = new Uint32Array(y.length).map((_, at) => at);
  const visible = columnOf ? extremes(all, y, columnOf) : all;
  if (visible.length <= limit) return visible;
  const size = (4 * visible.length) / limit;
  return extremes(visible, y, (position) => Math.floor(position / size));
}
