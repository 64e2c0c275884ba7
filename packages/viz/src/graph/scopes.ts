import { group, range } from "d3-array";
import { type GraphNode, roleOf } from "./data.ts";

/** A scope, or with no children a single op. */
export interface Item {
  id: string;
  label: string;
  /** The positions of all the nodes inside. */
  members: number[];
  children: Item[];
  /** It stays folded at first: the backward pass and the update are seldom what is looked for. */
  aside?: boolean;
}

/** Layout takes more than linear time, so no more than this is ever unfolded at once. */
export const MOST_VISIBLE = 200;
const MOST_AT_FIRST = 32;
const MOST_CHILDREN = 60;
const DEEPEST = 24;

/** Splits a scope with too many children into runs that fold like scopes. */
function chunked(id: string, items: Item[]): Item[] {
  if (items.length <= MOST_CHILDREN) return items;
  const size = Math.max(20, Math.ceil(items.length / 20));
  return range(0, items.length, size).map((first) => {
    const part = items.slice(first, first + size);
    const partId = `${id}:${first}`;
    const members = part.flatMap((item) => item.members);
    const label = `ops ${members[0] + 1}–${members[members.length - 1] + 1}`;
    return { id: partId, label, members, children: chunked(partId, part) };
  });
}

export function scopeTree(nodes: GraphNode[]): Item[] {
  const paths = nodes.map(({ name }) => name.split("/"));
  const build = (members: number[], depth: number, id: string): Item[] => {
    // An op such as "w" goes inside the scope of its name, with "w/Assign".
    const keyOf = (at: number): string | number => (depth < DEEPEST && paths[at][depth]) || at;
    const items = Array.from(group(members, keyOf), ([key, inside]): Item => {
      const [at] = inside;
      if (inside.length > 1) {
        const scopeId = `${id}/${key}`;
        return {
          id: scopeId,
          aside:
            /^gradients(_\d+)?$/.test(String(key)) ||
            inside.some(
              (each) => paths[each].length === depth + 1 && roleOf(nodes[each]) === "group",
            ),
          label: String(key),
          members: inside,
          children: build(inside, depth + 1, scopeId),
        };
      }
      const label = paths[at].slice(Math.min(depth, paths[at].length - 1)).join("/");
      return { id: `op ${at}`, label, members: inside, children: [] };
    });
    return chunked(id, items);
  };
  return build(range(nodes.length), 0, "");
}

export function countVisible(items: Item[], open: ReadonlySet<string>): number {
  const sizeOf = (item: Item): number =>
    open.has(item.id) ? countVisible(item.children, open) : 1;
  return items.reduce((total, item) => total + sizeOf(item), 0);
}

/** Unfolds scopes, outermost first, for as long as the picture stays small. */
export function unfold(roots: Item[], limit = MOST_AT_FIRST): Set<string> {
  const open = new Set<string>();
  const queue = [...roots];
  let visible = roots.length;
  for (const { id, aside, children } of queue) {
    if (
      children.length === 0 ||
      (aside && limit === MOST_AT_FIRST) ||
      visible + children.length - 1 > limit
    )
      continue;
    open.add(id);
    visible += children.length - 1;
    queue.push(...children);
  }
  return open;
}
