import type { ArrowFunctionExpression, Class, ClassMethod, Identifier, Node } from "@babel/types";
import type { Context } from "./context.ts";
import type { Edits } from "./edits.ts";
import { isFunction, targetsOf, TYPE_FIELDS } from "./tree.ts";

const NAME = /(?:[\p{ID_Continue}$\u200c\u200d]|\\u\{?[\da-fA-F]+\}?)+/uy;
const TYPE_MODIFIERS = /\b(?:abstract|override|private|protected|public|readonly)\b/g;

const NEEDS_SEMICOLON = new Set<Node["type"]>([
  "BreakStatement",
  "ClassPrivateProperty",
  "ClassProperty",
  "ContinueStatement",
  "DebuggerStatement",
  "Directive",
  "DoWhileStatement",
  "ExpressionStatement",
  "ReturnStatement",
  "ThrowStatement",
  "VariableDeclaration",
]);

export function isLoopHead(node: Node, parent: Node): boolean {
  return /^For.*Statement$/.test(parent.type) && "body" in parent && parent.body !== node;
}

/** Spells out each implied semicolon, so that no other edit can join two statements. */
export function terminate(node: Node, { edits, path }: Context): void {
  if (!NEEDS_SEMICOLON.has(node.type) || isLoopHead(node, path.at(-1)!)) return;
  if (edits.source[node.end! - 1] !== ";") edits.wrap(node, "", ";");
}

function eraseModifiers(start: number, end: number, edits: Edits): void {
  for (const { 0: word, index } of edits.source.slice(start, end).matchAll(TYPE_MODIFIERS)) {
    edits.replace(start + index, start + index + word.length);
  }
}

function eraseAfterName(node: Identifier, edits: Edits): void {
  NAME.lastIndex = node.start!;
  NAME.test(edits.source);
  if (NAME.lastIndex < node.end!) edits.replace(NAME.lastIndex, node.end!);
}

/** A line may not break after `async` or `return`, nor before `=>`, so the punctuation moves. */
function eraseArrowTypes(node: ArrowFunctionExpression, edits: Edits): void {
  const { typeParameters: generics, returnType } = node;
  if (generics) edits.replace(generics.start!, edits.skipTrivia(generics.end!) + 1, "(");
  if (returnType) {
    const closing = edits.source.lastIndexOf(")", returnType.start!);
    const adjacent = edits.source.slice(closing + 1, returnType.start!).trim() === "";
    const start = adjacent ? closing + 1 : returnType.start!;
    edits.replace(start, edits.skipTrivia(returnType.end!) + 2, " =>");
  }
}

function eraseMemberMarks(node: Extract<Node, { key: Node }>, edits: Edits): void {
  eraseModifiers(node.start!, node.key.start!, edits);
  let next = edits.skipTrivia(node.key.end!);
  if ("computed" in node && node.computed) next = edits.skipTrivia(next + 1);
  const marked = ("optional" in node && node.optional) || ("definite" in node && node.definite);
  if (marked) edits.replace(next, next + 1);
}

function assignParameterProperties(constructor: ClassMethod, owner: Class, edits: Edits): void {
  const names = constructor.params
    .filter(({ type }) => type === "TSParameterProperty")
    .flatMap(targetsOf)
    .map(({ name }) => name);
  if (names.length === 0) return;
  // TypeScript declares them before all other fields, which decides the order of an object's keys.
  edits.insert(owner.body.start! + 1, names.map((name) => `${name};`).join(""));
  if (!owner.superClass) edits.insert(constructor.body.start! + 1, `${assignments(names)};`);
}

function assignments(names: readonly string[]): string {
  return names.map((name) => `this.${name} = ${name}`).join(", ");
}

function assignAfterSuper(call: Node, { edits, path }: Context): void {
  const constructor = path.findLast((node) => node.type === "ClassMethod");
  const properties = constructor?.params.filter(({ type }) => type === "TSParameterProperty") ?? [];
  const names = properties.flatMap(targetsOf).map(({ name }) => name);
  if (names.length > 0) edits.wrap(call, "(", `, ${assignments(names)}, this)`);
}

function eraseAssertion(node: Node & { expression: Node }, edits: Edits): void {
  // `1 + 2 as number * 3` is 9.
  if (/^(Binary|Logical)Expression$/.test(node.expression.type)) edits.wrap(node, "(", ")");
  edits.replace(node.expression.end!, node.end!, "");
}

/** Removes the types that belong to one node, and gives parameter properties their code. */
export function eraseTypes(node: Node, context: Context): void {
  const { edits, path } = context;
  if (isFunction(node) && node.params[0]?.type === "Identifier" && node.params[0].name === "this") {
    const next = edits.skipTrivia(node.params[0].end!);
    if (edits.source[next] === ",") edits.replace(next, next + 1);
  }
  if ("key" in node && node.type.startsWith("Class")) eraseMemberMarks(node, edits);
  switch (node.type) {
    case "Identifier":
      if (node.name === "this" && isFunction(path.at(-1)!) && !isKey(node, path.at(-1)!)) {
        return edits.replace(node.start!, node.end!);
      }
      return eraseAfterName(node, edits);
    case "ArrowFunctionExpression":
      return eraseArrowTypes(node, edits);
    case "TSAsExpression":
    case "TSSatisfiesExpression":
    case "TSNonNullExpression":
      return eraseAssertion(node, edits);
    case "TSTypeAssertion":
      edits.wrap(node, "", ")");
      return edits.replace(node.start!, node.expression.start!, "(");
    case "TSParameterProperty":
      return edits.replace(node.start!, node.parameter.start!);
    case "ClassMethod":
      assignParameterProperties(node, path.at(-2) as Class, edits);
      break;
    case "CallExpression":
      if (node.callee.type === "Super") assignAfterSuper(node, context);
      break;
    case "ClassDeclaration":
    case "ClassExpression":
      if ("abstract" in node && node.abstract) {
        edits.replace(node.start!, node.start! + "abstract".length);
      }
      if (node.implements?.length) {
        const keyword = edits.source.lastIndexOf("implements", node.implements[0].start! - 1);
        edits.replace(keyword, node.implements.at(-1)!.end!);
      }
      break;
  }
  for (const field of TYPE_FIELDS) {
    const type = Reflect.get(node, field) as Node | undefined;
    if (type) edits.replace(type.start!, type.end!);
  }
}

function isKey(node: Node, parent: Node): boolean {
  return "key" in parent && parent.key === node;
}
