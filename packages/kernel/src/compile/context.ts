import type { Identifier, Node } from "@babel/types";
import type { Edits } from "./edits.ts";
import { RUNTIME } from "./runtime-name.ts";
import type { Reference } from "./scopes.ts";

/** What each pass gets with a node. Passes see parents before children. */
export interface Context {
  edits: Edits;
  references: ReadonlyMap<Identifier, Reference>;
  /** The host's globals. A cell that declares one gets its own, so that the kernel's stays. */
  builtins: ReadonlySet<string>;
  /** Whether the code is a file that a cell imports. */
  isModule: boolean;
  /** The node's ancestors, nearest last. */
  path: readonly Node[];
}

/** The statement that a declaration makes with its `export`, if any, and what holds that. */
export function positionOf(node: Node, { path }: Context): { statement: Node; holder: Node } {
  const parent = path.at(-1)!;
  return parent.type === "ExportNamedDeclaration"
    ? { statement: parent, holder: path.at(-2)! }
    : { statement: node, holder: parent };
}

/** The code that reads a top-level name. */
export function topLevelAccess(name: string, { builtins }: Context): string {
  return builtins.has(name) ? `${RUNTIME}.builtin.${name}` : name;
}
