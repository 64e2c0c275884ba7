import ts from "typescript";
import { moduleName, moduleSuffix, readNames } from "./cell-modules.ts";
import type { CellNames, CellText, Origin } from "./cell-modules.ts";

const OPTIONS: ts.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  moduleDetection: ts.ModuleDetectionKind.Force,
  strict: true,
  useUnknownInCatchVariables: false,
  allowUnreachableCode: true,
  skipLibCheck: true,
  noLib: true,
  types: [],
};

type KnownCell = CellText & { names: CellNames };

/** A TypeScript program whose files are the code cells of a notebook and their declarations. */
export class NotebookProgram {
  readonly service: ts.LanguageService;
  readonly #declarations: Record<string, string>;
  #cells: KnownCell[] = [];
  #modules = new Map<string, { text: string; version: number }>();
  #version = 0;
  /** The cell that the modules were last written for. */
  #focus: string | undefined;

  /** `declarations` are the library's and the cell scope's `.d.ts` files, by absolute path. */
  constructor(declarations: Record<string, string>) {
    this.#declarations = declarations;
    const read = (file: string): string | undefined =>
      this.#modules.get(file)?.text ?? declarations[file];
    this.service = ts.createLanguageService({
      getCompilationSettings: () => OPTIONS,
      getProjectVersion: () => String(this.#version),
      getScriptFileNames: () => [...Object.keys(this.#declarations), ...this.#modules.keys()],
      getScriptVersion: (file) => String(this.#modules.get(file)?.version ?? 0),
      getScriptSnapshot(file) {
        const text = read(file);
        return text === undefined ? undefined : ts.ScriptSnapshot.fromString(text);
      },
      getCurrentDirectory: () => "/",
      getDefaultLibFileName: () => "/lib.d.ts",
      readFile: read,
      fileExists: (file) => read(file) !== undefined,
    });
  }

  setCells(cells: CellText[]): void {
    const known = new Map(this.#cells.map(({ source, names }) => [source, names]));
    this.#cells = cells.map((cell) => ({
      ...cell,
      names: known.get(cell.source) ?? readNames(cell.source),
    }));
    this.#focus = undefined;
  }

  /** Readies the program for questions about one cell. Undefined if there is no such cell. */
  open(id: string): { file: string; source: string } | undefined {
    const cell = this.#cells.find((candidate) => candidate.id === id);
    if (cell === undefined) return undefined;
    if (this.#focus !== id) this.#writeModules(id);
    return { file: `${moduleName(id)}.ts`, source: cell.source };
  }

  isRedeclared(name: string): boolean {
    return this.#cells.filter((cell) => cell.names.declared.has(name)).length > 1;
  }

  #writeModules(focus: string): void {
    // A name comes from the nearest cell above. Failing that it comes from the first cell below,
    // unless it is a global: `tf` must not turn into some later cell's `tf`.
    const origins = new Map<string, Origin>();
    const publish = ({ id, names }: KnownCell): void =>
      names.declared.forEach((assignable, name) => origins.set(name, { id, assignable }));
    this.#cells.toReversed().forEach(publish);
    for (const name of this.#globalNames()) origins.delete(name);

    const previous = this.#modules;
    this.#modules = new Map();
    this.#version++;
    for (const cell of this.#cells) {
      // Completion needs every name in scope; the other cells need only those that they use.
      const wanted = cell.id === focus ? origins.keys() : cell.names.mentioned;
      const borrowed = new Map<string, Origin>();
      for (const name of wanted) {
        const origin = origins.get(name);
        if (origin !== undefined && !cell.names.declared.has(name)) borrowed.set(name, origin);
      }
      const file = `${moduleName(cell.id)}.ts`;
      const text = cell.source + moduleSuffix(cell.names, borrowed);
      const old = previous.get(file);
      this.#modules.set(file, old?.text === text ? old : { text, version: this.#version });
      publish(cell);
    }
    this.#focus = focus;
  }

  #globals: string[] | undefined;

  #globalNames(): string[] {
    if (this.#globals === undefined) {
      const program = this.service.getProgram()!;
      const library = program.getSourceFiles().find((file) => !ts.isExternalModule(file))!;
      const symbols = program.getTypeChecker().getSymbolsInScope(library, ts.SymbolFlags.Value);
      this.#globals = symbols.map(({ name }) => name);
    }
    return this.#globals;
  }
}
