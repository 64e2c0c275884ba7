import * as v from "valibot";
import type { Kind, Sheet } from "../data/kind.ts";
import { memoizeLast } from "../data/memo.ts";
import { plural } from "../figure/format.ts";
import { type GraphData, type GraphNode, graphSchema, roleOf, type StoredGraph } from "./data.ts";
import { essentials } from "./essentials.ts";
import { graphFigure } from "./figure.ts";
import { countVisible, MOST_VISIBLE, scopeTree, unfold, type Item } from "./scopes.ts";

const MOST_LINES = 60;

export interface GraphState {
  /** Whether constants, reads and initializers are shown. */
  showsAllOps?: boolean;
  /** The ids of the scopes that are unfolded. */
  open?: string[];
}

export interface GraphScene {
  nodes: GraphNode[];
  roots: Item[];
  open: Set<string>;
}

const treeOf = memoizeLast((data: GraphData, showsAllOps: boolean) => {
  const nodes = showsAllOps ? data.nodes : essentials(data.nodes);
  return { nodes, roots: scopeTree(nodes) };
});

export const fitsLayout = (roots: Item[], open: Set<string>): boolean =>
  countVisible(roots, open) <= MOST_VISIBLE;

export function graphScene(data: GraphData, state: GraphState): GraphScene {
  const { nodes, roots } = treeOf(data, state.showsAllOps ?? false);
  const chosen = state.open && new Set(state.open);
  return { nodes, roots, open: chosen && fitsLayout(roots, chosen) ? chosen : unfold(roots) };
}

/** By an op's position, the folded scope that stands for it. */
function foldedScopes(items: Item[], open: Set<string>): [number, string][] {
  return items.flatMap(({ id, label, members, children }) => {
    if (open.has(id)) return foldedScopes(children, open);
    return children.length === 0 ? [] : members.map((at): [number, string] => [at, label]);
  });
}

const COLUMNS = ["name", "op", "dtype", "shape", "inputs", "runs after"];

const rowsOf = (nodes: GraphNode[]): Sheet =>
  nodes.map(({ name, op, dtype = "", shape = "", inputs, after }) => {
    const lists = [inputs, after].map((list) => list.map((at) => nodes[at].name).join(" "));
    return [name, op, dtype, shape, ...lists];
  });

export const graphKind: Kind<StoredGraph, GraphData, GraphState> = {
  name: "graph",
  schema: graphSchema,
  stateSchema: () =>
    v.object({ showsAllOps: v.optional(v.boolean()), open: v.optional(v.array(v.string())) }),
  carry: ({ showsAllOps }) => ({ showsAllOps }),
  draw(data, width, state) {
    const { nodes, roots, open } = graphScene(data, state);
    return { figure: graphFigure(nodes, roots, open, width) };
  },
  text({ nodes }) {
    const casts = nodes.filter((node) => roleOf(node) === "cast").length;
    const lines = nodes.slice(0, MOST_LINES).map(({ name, op, inputs, dtype, shape = "" }) => {
      const operands = inputs.map((at) => nodes[at].name).join(", ");
      return `${name} = ${op}(${operands})${dtype ? `: ${dtype} ${shape}` : ""}`.trimEnd();
    });
    const rest =
      nodes.length > MOST_LINES ? [`and ${plural(nodes.length - MOST_LINES, "more op")}`] : [];
    return [
      `A graph of ${plural(nodes.length, "op")}, with ${plural(casts, "cast")}`,
      ...lines,
      ...rest,
    ].join("\n");
  },
  sheet(data, state = {}) {
    const { nodes, roots, open } = graphScene(data, state);
    const scopes = new Map(foldedScopes(roots, open));
    const rows = rowsOf(nodes).map((row, at) => [...row, scopes.get(at) ?? ""]);
    return [[...COLUMNS, "folded into"], ...rows];
  },
  wholeSheet:
    ({ nodes }) =>
    () => [COLUMNS, ...rowsOf(nodes)],
};
