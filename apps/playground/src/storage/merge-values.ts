// In a three-way merge, `ours` and `theirs` both started from `base`.
import { dequal } from "dequal/lite";

/** The side that changed. If both did, ours. */
export function mergeValue<Value>(base: Value | undefined, ours: Value, theirs: Value): Value {
  return dequal(ours, base) && !dequal(ours, theirs) ? theirs : ours;
}

/** Whether both sides changed the value, and differently. */
export function isConflict(base: unknown, ours: unknown, theirs: unknown): boolean {
  return !dequal(ours, theirs) && !dequal(ours, base) && !dequal(theirs, base);
}

/** Merges each key apart. */
export function mergeRecord<Value>(
  base: Record<string, Value>,
  ours: Record<string, Value>,
  theirs: Record<string, Value>,
): Record<string, Value> {
  const entries = Object.keys({ ...ours, ...theirs })
    .map((key) => [key, mergeValue(base[key], ours[key], theirs[key])] as const)
    .filter(([, value]) => value !== undefined);
  const merged = Object.fromEntries(entries);
  return dequal(merged, ours) ? ours : merged;
}

/** The most ids that `changed` has left in the order of `base`: a longest increasing subsequence. */
function unmovedIds(base: readonly string[], changed: readonly string[]): Set<string> {
  const positions = new Map(base.map((id, position) => [id, position]));
  // The run at index n is the one of length n + 1 that ends earliest in `base`.
  const runs: string[][] = [];
  for (const id of changed.filter((each) => positions.has(each))) {
    const last = runs.findLastIndex((run) => positions.get(run.at(-1)!)! < positions.get(id)!);
    runs[last + 1] = [...(runs[last] ?? []), id];
  }
  return new Set(runs.at(-1));
}

/** Orders `kept` as theirs does, with what we added or moved placed after its neighbour here. */
export function mergeOrder(
  base: readonly string[],
  ours: readonly string[],
  theirs: readonly string[],
  kept: ReadonlySet<string>,
): string[] {
  const unmoved = unmovedIds(base, ours);
  const inTheirs = new Set(theirs);
  const placedByUs = new Set(ours.filter((id) => !unmoved.has(id) || !inTheirs.has(id)));
  const order = theirs.filter((id) => kept.has(id) && !placedByUs.has(id));
  let previous: string | undefined;
  for (const id of ours.filter((each) => kept.has(each))) {
    if (placedByUs.has(id)) order.splice(previous ? order.indexOf(previous) + 1 : 0, 0, id);
    previous = id;
  }
  return order;
}
