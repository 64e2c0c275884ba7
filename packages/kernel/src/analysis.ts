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
  /** Those of its reads on which it sets a property, as `config.rate = 1` does. */
  changes: string[];
  /** The data files that it reads, or "any" if it works their names out, or imports a module. */
  files: string[] | "any";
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

/** Whether the use is the `config` of `config.rate = 1` or `config.steps[0]++`. */
function setsProperty(use: Identifier, program: Program): boolean {
  let target: Node = use;
  for (const node of ancestorsOf(use, program).toReversed()) {
    if (node.type !== "MemberExpression" || node.object !== target) {
      const isAssigned = node.type === "AssignmentExpression" && node.left === target;
      return target !== use && (isAssigned || node.type === "UpdateExpression");
    }
    target = node;
  }
  return false;
}

/** The names that one use of the global `files` reads, or `undefined` if they cannot be told. */
function filesReadAt(use: Identifier, program: Program): string[] | undefined {
  const [call, member] = ancestorsOf(use, program).slice(-2);
  if (call?.type !== "CallExpression" || member?.type !== "MemberExpression") return undefined;
  if (member.property.type !== "Identifier" || member.computed) return undefined;
  if (member.property.name === "download") return [];
  const [name] = call.arguments;
  return name?.type === "StringLiteral" ? [name.value.replace(/^\.\//, "")] : undefined;
}

/** Whether there is a path such as "./helper.ts" that is imported or required. */
function importsFile(node: Node): boolean {
  const isRequire =
    node.type === "CallExpression" && Reflect.get(node.callee, "name") === "require";
  const path = isRequire ? node.arguments[0] : "source" in node && node.source;
  if (!path) return childrenOf(node).some(importsFile);
  return path.type !== "StringLiteral" || path.value.startsWith(".");
}

function filesRead(inputs: readonly Identifier[], program: Program): CellAnalysis["files"] {
  const reads = inputs
    .filter(({ name }) => name === "files")
    .map((use) => filesReadAt(use, program));
  const isKnown = reads.every((names) => names !== undefined) && !importsFile(program);
  return isKnown ? reads.flat() : "any";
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
    return { reads: [], writes: [], changes: [], files: [] };
  }
  const declared = topLevelNames(program);
  const uses = [...resolveReferences(program)].filter(([, { owner }]) => owner === undefined);
  const inputs = uses
    .filter(([use, { reads }]) => reads && !isOwnValue(use, declared, program))
    .map(([use]) => use);
  return {
    reads: unique(inputs),
    changes: unique(inputs.filter((use) => setsProperty(use, program))),
    files: filesRead(inputs, program),
    writes: unique([...declared, ...uses.filter(([, { writes }]) => writes).map(([use]) => use)]),
  };
}
