import { isDense } from "../ir/layout.ts";
import { fitsLanes } from "../ir/scalar.ts";
import { sizeOf } from "../numeric/shape.ts";
import type { Target } from "./scalar-builder.ts";
import { ancestry, baseOf, hasBuffer, type Node, type Value } from "./value.ts";

/** Nodes that run as one kernel: any number of elementwise ones, or a single other. */
export type Group = readonly Node[];

/** Keeps a kernel's code small, and its buffers under WebAssembly's 1,000 parameters. */
const MOST_NODES_IN_GROUP = 240;
/** Up to this size a kernel costs by its call, so unrelated nodes may as well share one. */
const TINY = 16;

/** Elementwise nodes can share a loop when their keys are equal. One slow type would slow them all. */
function loopKey(node: Node, hasFloat64: boolean): string | undefined {
  if (node.kind !== "map") return undefined;
  const isFast = [node, ...node.args].every(
    ({ type }) => fitsLanes(type) && (hasFloat64 || type !== "f64"),
  );
  return `${isFast}${node.shape.filter((size) => size !== 1).join()}`;
}

const isWork = (node: Node): boolean => hasBuffer(node) && node.kind !== "input";

/**
 * Numbers the nodes so that each comes after its operands, or level with those that it can fuse
 * with. Elementwise work is then put off until it is needed, where it joins its consumers.
 */
function assignLevels(
  nodes: readonly Node[],
  keys: ReadonlyMap<Node, string | undefined>,
  last: ReadonlySet<Node>,
): Map<Node, number> {
  const gap = (node: Node, arg: Value): number => {
    const key = keys.get(node);
    return key !== undefined && key === keys.get(arg.node) && isDense(arg.shape, arg) ? 0 : 1;
  };
  const levels = new Map<Node, number>();
  let effectLevel = -1;
  let top = 0;
  for (const node of nodes) {
    let level = 0;
    for (const arg of node.args) {
      if (isWork(arg.node)) level = Math.max(level, levels.get(arg.node)! + gap(node, arg));
    }
    if (node.kind === "host" && node.isEffect) level = effectLevel = Math.max(level, effectLevel);
    levels.set(node, level);
    top = Math.max(top, level, effectLevel + 1);
  }

  const deadlines = new Map<Node, number>([...last].map((node) => [node, top]));
  for (const node of nodes.toReversed()) {
    const canWait = node.kind === "map" || baseOf(node) !== undefined;
    const level = (canWait ? deadlines.get(node) : undefined) ?? levels.get(node)!;
    levels.set(node, level);
    for (const arg of node.args) {
      deadlines.set(arg.node, Math.min(deadlines.get(arg.node) ?? top, level - gap(node, arg)));
    }
  }
  return levels;
}

/** Splits nodes into the sets that feed one another: unrelated streams would crowd a loop. */
function connectedSets(nodes: readonly Node[]): Node[][] {
  const leaders = new Map(nodes.map((node) => [node, node]));
  const leaderOf = (start: Node): Node => {
    let node = start;
    while (leaders.get(node) !== node) {
      leaders.set(node, leaders.get(leaders.get(node)!)!);
      node = leaders.get(node)!;
    }
    return node;
  };
  for (const node of nodes) {
    for (const arg of node.args) {
      if (leaders.has(arg.node)) leaders.set(leaderOf(node), leaderOf(arg.node));
    }
  }
  return groupBy(nodes, leaderOf);
}

function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return [...groups.values()];
}

function chunks(nodes: readonly Node[]): Group[] {
  return Array.from({ length: Math.ceil(nodes.length / MOST_NODES_IN_GROUP) }, (_, i) =>
    nodes.slice(i * MOST_NODES_IN_GROUP, (i + 1) * MOST_NODES_IN_GROUP),
  );
}

/**
 * The work that the roots need, as kernels in running order. The nodes in `last`, the variables'
 * new values, come at the end, after every read of the old values and every check.
 */
export function fuse(roots: readonly Node[], last: readonly Node[], target: Target): Group[] {
  const all = ancestry([...roots, ...last]);
  const nodes = all.filter(isWork);
  const apart = target.bookkeeping?.(all);
  const keys = new Map(
    nodes.map((node) => [
      node,
      loopKey(node, target.hasFloat64)?.concat(apart?.has(node) ? "apart" : ""),
    ]),
  );
  const levels = assignLevels(nodes, keys, new Set(last));
  return groupBy(nodes, (node) =>
    node.kind === "map" ? `${levels.get(node)}${keys.get(node)}` : node,
  )
    .flatMap((group) => (sizeOf(group[0].shape) <= TINY ? [group] : connectedSets(group)))
    .flatMap(chunks)
    .sort((a, b) => levels.get(a[0])! - levels.get(b[0])!);
}
