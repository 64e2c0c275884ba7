import type { Identifier, Node } from "@babel/types";

/** The fields of a node that hold types. */
export const TYPE_FIELDS = [
  "typeAnnotation",
  "returnType",
  "typeParameters",
  "superTypeParameters",
] as const;

const NOT_CODE = new Set<string>([...TYPE_FIELDS, "implements", "loc", "extra"]);

function isNode(value: unknown): value is Node {
  return typeof (value as Node | null | undefined)?.type === "string";
}

/** A node's children, without its types. */
export function childrenOf(node: Node): Node[] {
  return Object.entries(node).flatMap(([field, value]) =>
    NOT_CODE.has(field) ? [] : [value].flat().filter(isNode),
  );
}

/** Whether a statement or class member leaves nothing behind once types are erased. */
export function isTypeOnly(node: Node): boolean {
  if ("declare" in node && node.declare) return true;
  switch (node.type) {
    case "TSInterfaceDeclaration":
    case "TSTypeAliasDeclaration":
    case "TSDeclareFunction":
    case "TSDeclareMethod":
    case "TSIndexSignature":
      return true;
    case "ClassProperty":
    case "ClassAccessorProperty":
      return node.abstract === true;
    case "TSModuleDeclaration":
      return isTypeOnly(node.body!);
    case "TSModuleBlock":
      return node.body.every(isTypeOnly);
    case "TSImportEqualsDeclaration":
    case "ImportSpecifier":
      return node.importKind === "type";
    case "ImportDeclaration":
      return (
        node.importKind === "type" ||
        (node.specifiers.length > 0 && node.specifiers.every(isTypeOnly))
      );
    case "ExportAllDeclaration":
      return node.exportKind === "type";
    case "ExportNamedDeclaration":
      return node.exportKind === "type" || (!!node.declaration && isTypeOnly(node.declaration));
    default:
      return false;
  }
}

export function withoutExport(node: Node): Node {
  return node.type === "ExportNamedDeclaration" ? (node.declaration ?? node) : node;
}

/** The expression inside any parentheses and type assertions. */
export function unwrap(node: Node): Node {
  switch (node.type) {
    case "ParenthesizedExpression":
    case "TSAsExpression":
    case "TSSatisfiesExpression":
    case "TSNonNullExpression":
    case "TSTypeAssertion":
    case "TSInstantiationExpression":
      return unwrap(node.expression);
    default:
      return node;
  }
}

export function isFunction(node: Node): node is Extract<Node, { params: unknown; body: Node }> {
  return "params" in node && "body" in node;
}

/** The identifiers that a pattern binds or assigns. */
export function targetsOf(pattern: Node | null): Identifier[] {
  const node = pattern && unwrap(pattern);
  switch (node?.type) {
    case "Identifier":
      return [node];
    case "ObjectPattern":
      return node.properties.flatMap(targetsOf);
    case "ArrayPattern":
      return node.elements.flatMap(targetsOf);
    case "ObjectProperty":
      return targetsOf(node.value);
    case "AssignmentPattern":
      return targetsOf(node.left);
    case "RestElement":
      return targetsOf(node.argument);
    case "TSParameterProperty":
      return targetsOf(node.parameter);
    default:
      return [];
  }
}

/** The values that a statement declares in the block that holds it. */
export function declaredBy(statement: Node): Identifier[] {
  if (isTypeOnly(statement)) return [];
  const node = withoutExport(statement);
  switch (node.type) {
    case "VariableDeclaration":
      return node.declarations.flatMap(({ id }) => targetsOf(id));
    case "FunctionDeclaration":
    case "ClassDeclaration":
    case "TSEnumDeclaration":
    case "TSModuleDeclaration":
      return targetsOf(node.id ?? null);
    case "ImportDeclaration":
      return node.specifiers.flatMap((each) => (isTypeOnly(each) ? [] : [each.local]));
    default:
      return [];
  }
}

/** The `var` names under a node that belong to its function, or to the cell. */
export function varsIn(node: Node): Identifier[] {
  return childrenOf(node).flatMap((child) => {
    const ownsVars = child.type === "StaticBlock" || child.type === "TSModuleDeclaration";
    if (ownsVars || isFunction(child) || isTypeOnly(child)) return [];
    if (child.type !== "VariableDeclaration") return varsIn(child);
    return child.kind === "var" ? declaredBy(child) : [];
  });
}
