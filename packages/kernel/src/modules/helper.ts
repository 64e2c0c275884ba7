import type { Dependency } from "../compile/module.ts";
import type { Run } from "../worker/run.ts";
import type { Scheduler } from "../worker/scheduler.ts";
import { type Export, type Exporter, findExport, importName, propertiesOf } from "./exports.ts";
import { errorAt, type Source } from "./sources.ts";

/** What a helper's code is given besides its imports. */
export interface HelperHost {
  meta: {
    url: string;
    filename: string;
    dirname: string;
    main: false;
    resolve(specifier: string): string;
  };
  import(this: void, specifier: string, options?: ImportCallOptions): Promise<object>;
  require(this: void, specifier: string): unknown;
}

/** One of the user's files as a module. It runs at most once. */
export class Helper implements Exporter {
  readonly source: Source;
  readonly namespace: object = Object.create(null, { [Symbol.toStringTag]: { value: "Module" } });
  /** By specifier. A `require` that cannot be met fails only when it is called. */
  readonly links: Map<string, Exporter | Error>;
  private readonly scheduler: Scheduler;
  private readonly commonJs: { exports: unknown } | undefined;
  private readonly ownExports = new Map<string, Export>();
  private readonly steps: Generator | AsyncGenerator;
  /** The run that has started it, until it has ended. */
  private runningIn: Run | undefined;
  private hasStarted = false;
  private failure: { error: unknown } | undefined;
  private ending: Promise<void> | undefined;

  constructor(source: Source, links: Helper["links"], scheduler: Scheduler, host: HelperHost) {
    this.source = source;
    this.links = links;
    this.scheduler = scheduler;
    const { isCommonJs, mutableExports } = source.compiled;
    const { filename, dirname } = host.meta;
    const module = isCommonJs
      ? { exports: {}, id: filename, filename, path: dirname, paths: [], require: host.require }
      : undefined;
    this.commonJs = module;
    const handle = {
      ...host,
      export: (getters: [string, () => unknown][]): void => {
        for (const [name, get] of getters) {
          this.ownExports.set(name, { get, isMutable: mutableExports.includes(name) });
        }
      },
    };
    const parameters = [
      handle,
      this.imports(),
      host.require,
      module,
      module?.exports,
      filename,
      dirname,
    ];
    this.steps = source.create.apply(module?.exports, parameters);
    void this.steps.next();
  }

  /** It failed or was interrupted, so the next import has to start again with a new one. */
  get hasFailed(): boolean {
    return this.failure !== undefined || this.runningIn?.interrupted === true;
  }

  exports(visiting: readonly Exporter[] = []): Map<string, Export> {
    if (this.commonJs) {
      const { exports } = this.commonJs;
      const named = Array.isArray(exports)
        ? new Map<string, Export>()
        : propertiesOf(Object(exports) as object);
      for (const [name, property] of named) {
        // A getter may be slow or may throw, so it is called only when its value is used.
        property.isMutable = "get" in Object.getOwnPropertyDescriptor(exports, name)!;
      }
      return new Map([...named, ["default", { get: () => exports }]]);
    }
    if (visiting.includes(this)) return this.ownExports;
    const chain = [...visiting, this];
    const starred: [string, Export][] = [];
    const named: [string, Export][] = [];
    for (const dependency of this.source.compiled.dependencies) {
      const module = this.linkOf(dependency);
      for (const { imported, exported } of dependency.reexports) {
        const found = exported === "*" ? undefined : findExport(module, imported, chain);
        if (found) named.push([exported, found]);
        if (exported === "*") starred.push(...module.exports(chain));
      }
    }
    return new Map([
      ...starred.filter(([name]) => name !== "default"),
      ...named,
      ...this.ownExports,
    ]);
  }

  /** Runs it, after the helpers that it imports. */
  async evaluate(): Promise<void> {
    const run = this.scheduler.current;
    for (const helper of this.inImportOrder()) {
      const ending = helper.start();
      if (ending) this.scheduler.resume(run, await ending);
    }
  }

  /** As `evaluate`, for `require`. Returns the value that `require` returns. */
  evaluateNow(): unknown {
    const helpers = this.inImportOrder();
    if (helpers.some(({ source }) => source.compiled.isAsync)) {
      throw new Error(`Cannot require ${this.source.path}, which awaits. Use import.`);
    }
    for (const helper of helpers) void helper.start();
    return this.commonJs ? this.commonJs.exports : this.namespace;
  }

  private linkOf({ specifier }: Dependency): Exporter {
    return this.links.get(specifier) as Exporter;
  }

  /** Each name is looked up on first use, by when the links are in place. */
  private imports(): object {
    const imports = {};
    for (const dependency of this.source.compiled.dependencies) {
      for (const name of dependency.names) {
        let found: Export | undefined;
        const get = (): unknown =>
          (found ??= importName(this.linkOf(dependency), dependency.specifier, name))?.get();
        Object.defineProperty(imports, name.local, { get });
      }
    }
    return imports;
  }

  private inImportOrder(seen = new Set<Helper>()): Helper[] {
    if (seen.has(this)) return [];
    seen.add(this);
    const links = this.source.compiled.dependencies.map((dependency) => this.linkOf(dependency));
    const helpers = links.filter((link) => link instanceof Helper);
    return [...helpers.flatMap((helper) => helper.inImportOrder(seen)), this];
  }

  /** Runs this file alone, if it has not run. Gives a promise only for a file that awaits. */
  start(): Promise<void> | undefined {
    if (this.failure) throw this.failure.error;
    if (this.hasStarted) return this.ending;
    this.hasStarted = true;
    this.runningIn = this.scheduler.current;
    const fail = (error: unknown): never => {
      this.failure = { error };
      throw error;
    };
    try {
      this.checkImports();
      const step = this.steps.next();
      if (step instanceof Promise) this.ending = step.then(() => this.finish(), fail);
      else this.finish();
    } catch (error) {
      fail(error);
    }
    return this.ending;
  }

  private checkImports(): void {
    for (const dependency of this.source.compiled.dependencies) {
      try {
        for (const name of dependency.names)
          importName(this.linkOf(dependency), dependency.specifier, name);
      } catch (error) {
        throw errorAt(this.source.path, dependency.place, error);
      }
    }
  }

  private finish(): void {
    this.runningIn = undefined;
    for (const [name, { get, isMutable }] of this.exports()) {
      // A plain value prints as itself. In a cycle, a re-exported one may not be there yet.
      const isSettled = !isMutable && (this.commonJs !== undefined || this.ownExports.has(name));
      Object.defineProperty(this.namespace, name, {
        ...(isSettled ? { value: get() } : { get }),
        enumerable: true,
      });
    }
  }
}
