import ts from "typescript";

/**
 * TypeScript sees each cell as a module. A suffix exports the cell's names and imports those of the
 * other cells, so a name may be declared again and no position in the user's text moves.
 */

export interface CellText {
  id: string;
  source: string;
}

export interface CellNames {
  /** Top-level names, and whether each may be assigned. */
  declared: Map<string, boolean>;
  /** The names among them that the cell exports itself. */
  exported: Set<string>;
  mentioned: Set<string>;
}

export const moduleName = (id: string): string => `/cell-${id}`;

function boundNames(name: ts.BindingName): string[] {
  if (ts.isIdentifier(name)) return [name.text];
  return name.elements.flatMap((element) =>
    ts.isBindingElement(element) ? boundNames(element.name) : [],
  );
}

function importedNames({ importClause }: ts.ImportDeclaration): string[] {
  const bindings = importClause?.namedBindings;
  const named = bindings && (ts.isNamedImports(bindings) ? bindings.elements : [bindings]);
  return [importClause, ...(named ?? [])].flatMap((node) => node?.name?.text ?? []);
}

function namesDeclaredBy(statement: ts.Statement): string[] {
  if (ts.isImportDeclaration(statement)) return importedNames(statement);
  if (ts.isVariableStatement(statement)) {
    return statement.declarationList.declarations.flatMap(({ name }) => boundNames(name));
  }
  const { name } = statement as ts.DeclarationStatement;
  return name !== undefined && ts.isIdentifier(name) ? [name.text] : [];
}

const isExported = (statement: ts.Statement): boolean =>
  ts.canHaveModifiers(statement) &&
  ts.getModifiers(statement)?.at(0)?.kind === ts.SyntaxKind.ExportKeyword;

const isVar = (list: ts.Node): list is ts.VariableDeclarationList =>
  ts.isVariableDeclarationList(list) && (list.flags & ts.NodeFlags.BlockScoped) === 0;

export function readNames(source: string): CellNames {
  const file = ts.createSourceFile("cell.ts", source, ts.ScriptTarget.Latest);
  const names: CellNames = { declared: new Map(), exported: new Set(), mentioned: new Set() };
  for (const statement of file.statements) {
    const assignable =
      ts.isVariableStatement(statement) &&
      (statement.declarationList.flags & ts.NodeFlags.Constant) === 0;
    for (const name of namesDeclaredBy(statement).filter(Boolean)) {
      names.declared.set(name, assignable);
      if (isExported(statement)) names.exported.add(name);
    }
  }
  const visit = (node: ts.Node, topLevel: boolean): void => {
    if (ts.isIdentifier(node)) names.mentioned.add(node.text);
    // A `var` inside a block or a loop's head belongs to the top level too.
    if (topLevel && isVar(node)) {
      const bound = node.declarations.flatMap(({ name }) => boundNames(name));
      for (const name of bound.filter(Boolean)) names.declared.set(name, true);
    }
    const inside = topLevel && !ts.isFunctionLike(node) && !ts.isModuleDeclaration(node);
    ts.forEachChild(node, (child) => visit(child, inside));
  };
  visit(file, true);
  return names;
}

/** Where a cell's free name comes from. */
export interface Origin {
  id: string;
  assignable: boolean;
}

export function moduleSuffix(own: CellNames, borrowed: Map<string, Origin>): string {
  const imports = Array.from(borrowed, ([name, { id, assignable }]) => {
    const from = JSON.stringify(moduleName(id));
    // An imported binding is read-only, but a later cell may assign to a `let`.
    return assignable
      ? `declare let ${name}: typeof import(${from}).${name};`
      : `import { ${name} } from ${from};`;
  });
  const exports = [...own.declared.keys()].filter((name) => !own.exported.has(name));
  return `\n;export { ${exports.join(", ")} };\n${imports.join("\n")}`;
}
