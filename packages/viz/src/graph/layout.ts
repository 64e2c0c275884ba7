import { Graph, layout } from "@dagrejs/dagre";
import { sort } from "d3-array";
import { plural } from "../figure/format.ts";
import { textWidth, type Box } from "../figure/svg.ts";
import { type GraphNode, roleOf } from "./data.ts";
import type { Item } from "./scopes.ts";

interface Edge {
  from: string;
  to: string;
  /** Undefined for a control dependency. */
  dtype?: string;
}

export interface Placed {
  item: Item;
  box: Box;
  isOpen: boolean;
}

/** Layout takes time by the ranks that all edges cross: about a second for this many. */
const MOST_CROSSINGS = 3000;
const MARGIN = 8;
/** Enough for "SparseSoftmaxCrossEntropyWithLogits". */
const WIDEST_BOX = 290;

export const isCast = (node: GraphNode): boolean => roleOf(node) === "cast";

/** The two lines of a box. */
export function captionOf(
  nodes: GraphNode[],
  { label, members, children }: Item,
): [string, string] {
  const node = nodes[members[0]];
  if (children.length > 0) {
    const casts = members.filter((at) => isCast(nodes[at])).length;
    return [label, `${plural(members.length, "op")}${casts ? `, ${plural(casts, "cast")}` : ""}`];
  }
  if (isCast(node)) return [label, `to ${node.dtype}`];
  const plainName = label.replace(/_\d+$/, "").toLowerCase() === node.op.toLowerCase();
  return [
    label,
    [plainName ? "" : roleOf(node) === "variable" ? "Variable" : node.op, node.shape ?? ""]
      .join(" ")
      .trim(),
  ];
}

/** The edges between the boxes that own the nodes: the shortest, if there are too many. */
function edgesBetween(
  nodes: GraphNode[],
  ownerOf: Map<number, string>,
): { edges: Map<string, Edge>; leftOut: number } {
  const all = new Map<string, Edge>();
  const ranks = new Map<string, number>();
  const rankOf = (id: string): number => ranks.get(id) ?? 0;
  nodes.forEach(({ inputs, after }, at) => {
    [...inputs, ...after].forEach((source, index) => {
      const from = ownerOf.get(source)!;
      const to = ownerOf.get(at)!;
      const edge = { from, to, dtype: index < inputs.length ? nodes[source].dtype : undefined };
      const key = JSON.stringify(edge);
      if (from === to || all.has(key)) return;
      all.set(key, edge);
      ranks.set(to, Math.max(rankOf(to), rankOf(from) + 1));
    });
  });
  const lengthOf = ({ from, to }: Edge): number => Math.max(1, Math.abs(rankOf(to) - rankOf(from)));
  let crossings = 0;
  const kept = sort(all, ([, edge]) => lengthOf(edge)).filter(
    ([, edge]) => (crossings += lengthOf(edge)) <= MOST_CROSSINGS,
  );
  return { edges: new Map(kept), leftOut: all.size - kept.length };
}

export function arrange(
  nodes: GraphNode[],
  roots: Item[],
  open: ReadonlySet<string>,
): {
  placed: Placed[];
  edges: (Edge & { points: { x: number; y: number }[] })[];
  leftOut: number;
  width: number;
  height: number;
} {
  const graph = new Graph({ compound: true, multigraph: true });
  graph.setGraph({ nodesep: 16, ranksep: 22, edgesep: 10, marginx: MARGIN, marginy: MARGIN });
  const items: Item[] = [];
  const ownerOf = new Map<number, string>();
  const visit = (item: Item, parent?: Item): void => {
    items.push(item);
    const [name, detail] = captionOf(nodes, item);
    const width = Math.min(
      WIDEST_BOX,
      Math.max(textWidth(name, 12.5) + 12, textWidth(detail, 10)) + 20,
    );
    graph.setNode(item.id, open.has(item.id) ? {} : { width, height: 34 });
    if (parent) graph.setParent(item.id, parent.id);
    if (open.has(item.id)) for (const child of item.children) visit(child, item);
    else for (const at of item.members) ownerOf.set(at, item.id);
  };
  for (const root of roots) visit(root);

  const { edges, leftOut } = edgesBetween(nodes, ownerOf);
  for (const [key, { from, to }] of edges) graph.setEdge(from, to, {}, key);
  layout(graph);

  const placed = items.map((item) => {
    const { x, y, width, height } = graph.node(item.id) as Box;
    return {
      item,
      isOpen: open.has(item.id),
      box: { x: x - width / 2, y: y - height / 2, width, height },
    };
  });
  return {
    placed: placed.sort((a, b) => a.box.y - b.box.y || a.box.x - b.box.x),
    edges: Array.from(edges, ([key, edge]) => ({
      ...edge,
      points: graph.edge(edge.from, edge.to, key).points,
    })),
    leftOut,
    ...(graph.graph() as { width: number; height: number }),
  };
}
