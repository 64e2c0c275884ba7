import type { Node } from "@babel/types";
import type { Context } from "./context.ts";
import { CellSyntaxError, placeOf } from "./parse.ts";
import { RUNTIME } from "./runtime-name.ts";

const SHARED_ALREADY = "Later cells see every top-level name, so declare a name instead.";

function objectionTo(node: Node, isModule: boolean): string | undefined {
  switch (node.type) {
    case "Decorator":
      return "Halfstep cannot run decorators. Call the function on the class or method instead.";
    case "ClassAccessorProperty":
      return "Halfstep cannot run `accessor` fields. Write a getter and a setter.";
    case "VariableDeclaration":
      if (!node.kind.endsWith("using")) return undefined;
      return `Halfstep cannot run \`${node.kind}\` declarations. Use try and finally.`;
    case "ExportDefaultDeclaration":
      return `Cells cannot run \`export default\`. ${SHARED_ALREADY}`;
    case "TSExportAssignment":
      return `Halfstep cannot run \`export =\`. ${isModule ? "Use `export default`." : SHARED_ALREADY}`;
    case "TSNamespaceExportDeclaration":
      return `Cells cannot run \`export as namespace\`. ${SHARED_ALREADY}`;
    case "ExportAllDeclaration":
    case "ExportNamedDeclaration":
      return node.source ? "Cells cannot run `export … from`. Use `import`." : undefined;
    case "TSImportEqualsDeclaration":
      return "Halfstep cannot run `import … =`. Use `import … from` or `const`.";
    case "MetaProperty":
      if (node.meta.name !== "import" || isModule) return undefined;
      return "Cells cannot run `import.meta`, as a cell is not a file. Read one with `await files.text(name)`, or import './name.ts'.";
    case "Identifier":
      if (!node.name.startsWith(RUNTIME)) return undefined;
      return `Names that start with ${RUNTIME} are the kernel's own.`;
    case "RegExpLiteral":
      // The parser does not look inside, and the JavaScript engine's error would have no line.
      try {
        RegExp(node.pattern, node.flags);
        return undefined;
      } catch (error) {
        return (error as Error).message;
      }
    default:
      return undefined;
  }
}

export function refuseUnsupported(node: Node, { isModule }: Context): void {
  const objection = objectionTo(node, isModule);
  if (objection !== undefined) throw new CellSyntaxError(objection, placeOf(node));
}
