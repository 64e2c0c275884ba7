import type { Kind } from "../data/kind.ts";
import { plural } from "../figure/format.ts";
import { graphSchema, type GraphData, type StoredGraph } from "./data.ts";
import { essentials } from "./essentials.ts";
import { graphFigure } from "./figure.ts";
import { scopeTree, unfold } from "./scopes.ts";

const MOST_LINES = 60;

export const graphKind: Kind<StoredGraph, GraphData> = {
  name: "graph",
  schema: graphSchema,
  figure(data, width) {
    const nodes = essentials(data.nodes);
    const roots = scopeTree(nodes);
    return graphFigure(nodes, roots, unfold(roots), width);
  },
  text({ nodes }) {
    const casts = nodes.filter(({ op }) => op === "Cast").length;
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
  sheet: ({ nodes }) => [
    ["name", "op", "dtype", "shape", "inputs", "runs after"],
    ...nodes.map(({ name, op, dtype = "", shape = "", inputs, after }) => {
      const lists = [inputs, after].map((list) => list.map((at) => nodes[at].name).join(" "));
      return [name, op, dtype, shape, ...lists];
    }),
  ],
};
