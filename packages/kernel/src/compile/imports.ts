import type { Identifier, ImportAttribute, ImportDeclaration, Node } from "@babel/types";
import type { StringLiteral } from "@babel/types";
import type { Context } from "./context.ts";
import { childrenOf, isTypeOnly } from "./tree.ts";

export interface ImportedName {
  local: string;
  /** "*" for the whole module. */
  imported: string;
  /** The code uses it as a type alone, so the module need not have such a value. */
  optional: boolean;
}

export function nameOf(node: Identifier | StringLiteral): string {
  return node.type === "Identifier" ? node.name : node.value;
}

export function importedNames(
  { specifiers }: ImportDeclaration,
  isOptional: (local: string) => boolean,
): ImportedName[] {
  return specifiers
    .filter((specifier) => !isTypeOnly(specifier))
    .map((specifier) => {
      const local = specifier.local.name;
      let imported = specifier.type === "ImportDefaultSpecifier" ? "default" : "*";
      if (specifier.type === "ImportSpecifier") imported = nameOf(specifier.imported);
      return { local, imported, optional: isOptional(local) };
    });
}

/** A declaration's `with { … }`, as `import()` takes it. */
export function importOptions(node: { attributes?: ImportAttribute[] | null }): ImportCallOptions {
  const entries = (node.attributes ?? []).map(({ key, value }) => [nameOf(key), value.value]);
  return entries.length > 0 ? { with: Object.fromEntries(entries) } : {};
}

/** What each `require("…")` names. `require` cannot wait, so those files are read beforehand. */
export function requiredNames(root: Node, references: Context["references"]): string[] {
  if (![...references.keys()].some(({ name }) => name === "require")) return [];
  const names = new Set<string>();
  function visit(node: Node): void {
    if (node.type === "CallExpression" && node.callee.type === "Identifier") {
      const [first] = node.arguments;
      if (node.callee.name === "require" && first?.type === "StringLiteral") names.add(first.value);
    }
    childrenOf(node).forEach(visit);
  }
  visit(root);
  return [...names];
}
