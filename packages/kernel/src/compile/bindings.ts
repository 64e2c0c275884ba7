// Top-level names live on the global object, where earlier functions find the newest binding at
// the speed of any global. So declarations become assignments, and most uses stay as written.
import type { Identifier, Node, VariableDeclaration } from "@babel/types";
import { type Context, positionOf } from "./context.ts";
import { isLoopHead } from "./erase.ts";
import { MODULE, RUNTIME } from "./runtime-name.ts";
import { isFunction, targetsOf, unwrap } from "./tree.ts";

/** What a top-level function is called inside its cell, so that it does not hide its successors. */
export function hoistedName(name: string): string {
  return `${RUNTIME}_hoisted_${name}`;
}

function propertyKey(name: string): string {
  return name === "__proto__" ? `["${name}"]` : name;
}

function isAnonymous(node: Node): boolean {
  return (isFunction(node) || node.type === "ClassExpression") && !("id" in node && node.id);
}

/** The value that takes its name from `target`, as in `const f = () => {}`. */
function valueNamedBy(target: Identifier, parent: Node): Node | null | undefined {
  if (parent.type === "VariableDeclarator") return parent.id === target ? parent.init : undefined;
  const assigns = parent.type === "AssignmentPattern" || parent.type === "AssignmentExpression";
  return assigns && parent.left === target ? parent.right : undefined;
}

function isCalled(node: Identifier, path: readonly Node[]): boolean {
  const user = path.findLast((ancestor) => unwrap(ancestor) === ancestor)!;
  if (user.type === "TaggedTemplateExpression") return unwrap(user.tag) === node;
  const calls = user.type === "CallExpression" || user.type === "OptionalCallExpression";
  return calls && unwrap(user.callee) === node;
}

/** "const" or "let" if the identifier is a name that such a top-level declaration declares. */
function declaringKind(node: Identifier, path: readonly Node[]): string | undefined {
  const declaration = path[1]?.type === "ExportNamedDeclaration" ? path[2] : path[1];
  if (declaration?.type !== "VariableDeclaration" || declaration.kind === "var") return undefined;
  const declares = declaration.declarations.some(({ id }) => targetsOf(id).includes(node));
  return declares ? declaration.kind : undefined;
}

function homeOf(node: Identifier, { references, builtins, path }: Context): string | undefined {
  const reference = references.get(node);
  if (reference === undefined || reference.owner !== undefined) return reference?.owner;
  const kind = reference.writes ? declaringKind(node, path) : undefined;
  if (kind !== undefined) return `${RUNTIME}.${kind}`;
  if (builtins.has(node.name)) return `${RUNTIME}.builtin`;
  return reference.hidden ? `${RUNTIME}.global` : undefined;
}

function qualify(node: Identifier, context: Context): void {
  const home = homeOf(node, context);
  if (home === undefined) return;
  const { edits, path } = context;
  const parent = path.at(-1)!;
  const key = propertyKey(node.name);
  const defaulted = parent.type === "AssignmentPattern" && parent.left === node;
  const property = path.at(defaulted ? -2 : -1)!;
  if (property.type === "ObjectProperty" && property.shorthand)
    edits.wrap(property, `${key}: `, "");
  // A plain call must not get the holder as `this`.
  if (isCalled(node, path)) edits.wrap(node, "(0, ", ")");
  edits.wrap(node, `${home}.`, "");
  const value = valueNamedBy(node, parent);
  if (value && isAnonymous(unwrap(value))) edits.wrap(value, `{${key}: `, `}.${node.name}`);
}

function isShared(node: VariableDeclaration, { references }: Context): boolean {
  return node.declarations.some(({ id }) => targetsOf(id).some((name) => references.has(name)));
}

function declareByAssigning(node: VariableDeclaration, { edits, path }: Context): void {
  const first = node.declarations[0].start!;
  edits.replace(node.start!, first, "");
  const parent = path.at(-1)!;
  if (isLoopHead(node, parent) && parent.type !== "ForStatement") return;
  edits.wrap({ start: first, end: node.declarations.at(-1)!.end }, "(", ")");
  for (const declarator of node.declarations) {
    if (node.kind === "var") continue;
    if (!declarator.init) edits.wrap(declarator, "", " = void 0");
    else if (declarator.id.type !== "Identifier") {
      edits.wrap(declarator, `${RUNTIME}.begin(), `, `, ${RUNTIME}.commit()`);
    }
  }
}

export function bindNames(node: Node, context: Context): void {
  const { edits } = context;
  switch (node.type) {
    case "Identifier":
      return qualify(node, context);
    case "VariableDeclaration":
      return isShared(node, context) ? declareByAssigning(node, context) : undefined;
    case "FunctionDeclaration":
    case "ClassDeclaration":
      if (positionOf(node, context).holder.type !== "Program") return;
      if (node.type === "FunctionDeclaration") return edits.wrap(node.id!, hoistedName(""), "");
      return edits.wrap(node, `${RUNTIME}.let.${node.id!.name} = `, ";");
    case "ExportNamedDeclaration":
      // Every top-level name is shared anyway, and a namespace's exports are assigned to it.
      return edits.replace(node.start!, node.declaration?.start ?? node.end!, ";");
    case "ImportDeclaration":
      return edits.replace(node.start!, node.end!, ";");
    case "ImportExpression": {
      const importer = context.isModule ? MODULE : RUNTIME;
      return edits.replace(node.start!, node.start! + "import".length, `${importer}.import`);
    }
    case "MetaProperty":
      if (node.meta.name === "import") edits.replace(node.meta.start!, node.meta.end!, MODULE);
  }
}
