import type { Identifier, Node, Program } from "@babel/types";
import { parseCell } from "./compile/parse.ts";
import { resolveReferences, topLevelNames } from "./compile/scopes.ts";
import { childrenOf, isFunction } from "./compile/tree.ts";

export { type CellSyntaxError, parseCell } from "./compile/parse.ts";

export interface CellAnalysis {
  /** Names that the cell takes from outside itself, globals such as `tf` and `Math` included. */
  reads: string[];
  /** Names that it declares or assigns. Changing an object, as `w.assign(…)` does, is a read. */
  writes: string[];
}

function ancestorsOf(target: Node, node: Node): Node[] {
  const child = childrenOf(node).find(
    ({ start, end }) => start! <= target.start! && target.end! <= end!,
  );
  return child === undefined || child === target ? [] : [child, ...ancestorsOf(target, child)];
}

/** Whether a use sees the cell's own declaration, and not what an earlier cell left. */
function isOwnValue(use: Identifier, declared: readonly Identifier[], program: Program): boolean {
  const name = declared.find((each) => each.name === use.name);
  if (name === undefined) return false;
  const declaration = ancestorsOf(name, program).findLast(({ type }) => /Declarat/.test(type))!;
  if (/^(Function|Import)/.test(declaration.type) || use.start! >= declaration.end!) return true;
  return ancestorsOf(use, program).some(isFunction);
}

function unique(identifiers: readonly { name: string }[]): string[] {
  return [...new Set(identifiers.map(({ name }) => name))];
}

/** A cell that does not parse runs nothing, so it reads and writes nothing. */
export function analyzeCell(code: string): CellAnalysis {
  let program;
  try {
    program = parseCell(code);
  } catch {
    return { reads: [], writes: [] };
  }
  const declared = topLevelNames(program);
  const uses = [...resolveReferences(program)].filter(([, { owner }]) => owner === undefined);
  const inputs = uses.filter(([use, { reads }]) => reads && !isOwnValue(use, declared, program));
  return {
    reads: unique(inputs.map(([use]) => use)),
    writes: unique([...declared, ...uses.filter(([, { writes }]) => writes).map(([use]) => use)]),
  };
}
