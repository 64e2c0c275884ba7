import { parse, parseExpression, type ParserOptions } from "@babel/parser";
import type { Expression, Node, Program, Statement } from "@babel/types";

/** A place in a cell, counted from 1. */
export interface Place {
  line: number;
  column: number;
}

export class CellSyntaxError extends SyntaxError {
  readonly place: Place;

  constructor(message: string, place: Place) {
    super(message);
    this.place = place;
  }
}

export function placeOf(node: Node): Place {
  const { line, column } = node.loc!.start;
  return { line, column: column + 1 };
}

const OPTIONS: ParserOptions = {
  sourceType: "module",
  allowUndeclaredExports: true,
  attachComment: false,
  createImportExpressions: true,
  createParenthesizedExpressions: true,
  plugins: [
    "typescript",
    // `assert { type: "json" }`, as Node 20 and Deno 1 have it.
    "deprecatedImportAssert",
    // These three are parsed so that they can be refused by name.
    "decorators",
    "decoratorAutoAccessors",
    "explicitResourceManagement",
  ],
};

function asStatement(expression: Expression, { start, end, loc }: Node = expression): Statement {
  return { type: "ExpressionStatement", expression, start, end, loc };
}

/** `{ a: 1 }` is a block to the language, and an object to anyone who types it at a prompt. */
function parseObject(source: string): Program | undefined {
  if (!source.includes("{")) return undefined;
  try {
    const object = parseExpression(source.trimEnd().replace(/;$/, ""), OPTIONS);
    if (object.type !== "ObjectExpression") return undefined;
    return { type: "Program", body: [asStatement(object)], directives: [], sourceType: "module" };
  } catch {
    return undefined;
  }
}

function parseStatements(source: string): Program {
  const { program } = parse(source, OPTIONS);
  // A cell that starts with a string means it as a value.
  const strings = program.directives.map((directive) =>
    asStatement({ ...directive.value, type: "StringLiteral" }, directive),
  );
  return { ...program, directives: [], body: [...strings, ...program.body] };
}

function isJsx(source: string): boolean {
  try {
    parse(source, { ...OPTIONS, plugins: ["typescript", "jsx"] });
    return true;
  } catch {
    return false;
  }
}

function asSyntaxError(error: unknown, source: string): CellSyntaxError {
  const { loc, message } = error as Error & { loc?: Place };
  const text = isJsx(source) ? "Halfstep cannot run JSX." : message.replace(/ \(\d+:\d+\)$/, "");
  return new CellSyntaxError(text, { line: loc?.line ?? 1, column: (loc?.column ?? 0) + 1 });
}

export function parseCell(source: string): Program {
  try {
    return parseObject(source) ?? parseStatements(source);
  } catch (error) {
    throw asSyntaxError(error, source);
  }
}

/** What a file's extension says about it. */
export interface FileSyntax {
  isTypeScript: boolean;
  isEsModule: boolean;
}

/** Unless `isEsModule`, a file with no `import`, `export` or top-level `await` is a script: CommonJS. */
export function parseFile(source: string, { isTypeScript, isEsModule }: FileSyntax): Program {
  const plugins = OPTIONS.plugins!.filter((plugin) => isTypeScript || plugin !== "typescript");
  try {
    const options = {
      plugins,
      sourceType: isEsModule ? "module" : "unambiguous",
      allowReturnOutsideFunction: true,
    } as const;
    return parse(source, { ...OPTIONS, ...options }).program;
  } catch (error) {
    throw asSyntaxError(error, source);
  }
}
