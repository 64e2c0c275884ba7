// Enums and namespaces: the TypeScript that is more than types.
import type { Node, TSEnumDeclaration, TSModuleDeclaration } from "@babel/types";
import { type Context, positionOf, topLevelAccess } from "./context.ts";
import { RUNTIME } from "./runtime-name.ts";
import { memberName, mergedWith, ownerName } from "./scopes.ts";
import { childrenOf, declaredBy } from "./tree.ts";

/** The namespace that exports a declaration, as the variable that holds it. */
function exporterOf(node: Node, context: Context): string | undefined {
  const { statement, holder } = positionOf(node, context);
  if (holder.type === "TSModuleDeclaration") return ownerName(holder);
  if (holder.type !== "TSModuleBlock" || statement === node) return undefined;
  return ownerName(context.path.at(-3) as TSModuleDeclaration);
}

/** Turns the declaration into a call that fills an object, and binds its name to that. */
function open(node: TSEnumDeclaration | TSModuleDeclaration, context: Context): void {
  const { edits } = context;
  const { holder } = positionOf(node, context);
  const [{ name }] = declaredBy(node);
  const exporter = exporterOf(node, context);
  const topLevel = holder.type === "Program";
  const siblings = holder.type === "TSModuleDeclaration" ? [node] : childrenOf(holder);
  const adds = mergedWith(node, siblings)[0] !== node;

  let binding = "";
  let object = topLevel ? topLevelAccess(name, context) : name;
  if (!adds) {
    binding = topLevel ? `${RUNTIME}.let.${name} = ` : `let ${name} = `;
    object = exporter ? `${exporter}.${name} ??= {}` : "{}";
  }
  const head = `${binding}((${name}, ${ownerName(node)} = ${name}) => {`;
  const dot = edits.skipTrivia(node.id.end!);
  edits.replace(node.start!, edits.source[dot] === "." ? dot + 1 : node.id.end!, head);
  edits.wrap(node, "", `return ${name};})(${object});`);
}

function fillEnum(node: TSEnumDeclaration, { edits }: Context): void {
  const owner = ownerName(node);
  let next = "0";
  for (const member of node.members) {
    const key = JSON.stringify(memberName(member));
    const { initializer } = member;
    const call = `${RUNTIME}.enumMember(${owner}, ${key}, ${initializer ? "" : next}`;
    edits.replace(member.start!, initializer?.start ?? member.end!, call);
    edits.wrap(member, "", ");");
    const comma = edits.skipTrivia(member.end!);
    if (edits.source[comma] === ",") edits.replace(comma, comma + 1);
    next = `${owner}[${key}] + 1`;
  }
}

export function lowerContainers(node: Node, context: Context): void {
  if (node.type === "TSEnumDeclaration" || node.type === "TSModuleDeclaration") open(node, context);
  if (node.type === "TSEnumDeclaration") fillEnum(node, context);
  if (node.type === "FunctionDeclaration" || node.type === "ClassDeclaration") {
    const exporter = exporterOf(node, context);
    const name = node.id?.name;
    if (exporter) context.edits.wrap(node, "", `${exporter}.${name} = ${name};`);
  }
}
