import { type GraphNode, roleOf } from "./data.ts";

/** The graph without constants, reads of variables, and whatever only gives a variable its start. */
export function essentials(nodes: GraphNode[]): GraphNode[] {
  const users = nodes.map((): number[] => []);
  nodes.forEach(({ inputs, after }, at) => [...inputs, ...after].forEach((i) => users[i].push(at)));
  const initializes = nodes.map(
    ({ name, inputs }) => inputs.length > 0 && name === `${nodes[inputs[0]].name}/Assign`,
  );
  for (let at = nodes.length - 1; at >= 0; at--) {
    const { name, after } = nodes[at];
    // A variable's own initializer does not count as a use of it.
    const uses = users[at].filter((user) => nodes[user].name !== `${name}/Assign`);
    const around = roleOf(nodes[at]) === "group" ? after : uses;
    initializes[at] ||= around.length > 0 && around.every((other) => initializes[other]);
  }

  // A bfloat16 scope's view is itself a cast, which goes unused as each use casts afresh.
  const castOf = (node: GraphNode): string | undefined => {
    const input = nodes[node.inputs[0]];
    const castsVariable = roleOf(node) === "cast" && roleOf(input) === "read";
    return castsVariable ? `${input.inputs[0]} ${node.dtype}` : undefined;
  };
  const usedCasts = new Set(
    nodes.flatMap((node, at) => (users[at].length > 0 && castOf(node)) || []),
  );
  const isSpare = (at: number): boolean =>
    users[at].length === 0 && usedCasts.has(castOf(nodes[at]) ?? "");

  const kept: GraphNode[] = [];
  // What stands for each node among those kept: for a read, its variable.
  const standIns: number[][] = [];
  nodes.forEach((node, at) => {
    const [inputs, after] = [node.inputs, node.after].map((list) =>
      list.flatMap((i) => standIns[i]),
    );
    if (roleOf(node) === "read") standIns.push(inputs.slice(0, 1));
    else if (roleOf(node) === "constant" || initializes[at] || isSpare(at)) standIns.push([]);
    else standIns.push([kept.push({ ...node, inputs, after }) - 1]);
  });
  return kept.length > 0 ? kept : nodes;
}
