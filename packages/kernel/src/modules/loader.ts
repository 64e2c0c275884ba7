import * as tf from "@halfstep/engine";
import type { Platform } from "../worker/platform.ts";
import type { Scheduler } from "../worker/scheduler.ts";
import { missingPackageAdvice, objectionToImport } from "./advice.ts";
import { type Exporter, exporterOf } from "./exports.ts";
import { Helper, type HelperHost } from "./helper.ts";
import { isFileSpecifier, resolvePath } from "./paths.ts";
import { errorAt, type Source, type Sources } from "./sources.ts";

/** Stands for the importing file's path when a cell imports. */
const CELL = "";

/** The files that one import needs, each with where its specifiers lead. */
type Graph = Map<Source, Map<string, Source | Exporter | Error>>;

const isSource = (target: Source | Exporter | Error): target is Source => "compiled" in target;

/** Deno's "npm:name" is the package of that name. One with a version is refused later. */
const withoutNpm = (specifier: string): string => specifier.replace(/^npm:(?=@?[^@]+$)/, "");

/** `import` and `require`, for cells and for their helpers. All get the kernel's own engine. */
export class Loader {
  private readonly platform: Platform;
  private readonly scheduler: Scheduler;
  private readonly sources: Sources;
  private readonly helpers = new Map<string, Helper>();
  private readonly requiredByCells = new Map<string, Exporter | Error>();

  constructor(platform: Platform, scheduler: Scheduler, sources: Sources) {
    this.platform = platform;
    this.scheduler = scheduler;
    this.sources = sources;
  }

  async import(specifier: string, options?: ImportCallOptions, from = CELL): Promise<Exporter> {
    if (!isFileSpecifier(specifier)) return this.importPackage(specifier, options, from);
    const run = this.scheduler.current;
    const helper = this.scheduler.resume(run, await this.load(specifier, options, from));
    await helper.evaluate();
    return helper;
  }

  /** Reads the files that a cell may `require`, without running them. */
  async prepare(specifiers: readonly string[]): Promise<void> {
    for (const specifier of this.helpersAmong(specifiers, CELL)) {
      const helper = await this.load(specifier, undefined, CELL).catch((error: Error) => error);
      this.requiredByCells.set(specifier, helper);
    }
  }

  /** Leaves out packages and native addons, which Node loads. */
  private helpersAmong(specifiers: readonly string[], from: string): string[] {
    const { disk } = this.platform;
    return specifiers.filter(
      (name) => isFileSpecifier(name) && !disk?.find(name, from)?.endsWith(".node"),
    );
  }

  /** The `require` of the file at `from`, or of cells. */
  createRequire(from = CELL, links = this.requiredByCells): (specifier: unknown) => unknown {
    const { disk } = this.platform;
    return Object.assign((specifier: unknown) => this.require(String(specifier), from, links), {
      resolve: (specifier: string) =>
        disk?.resolve(specifier, from) ?? resolvePath(specifier, from),
      // People delete from it to have a changed file loaded again, which here happens anyway.
      cache: {},
    });
  }

  private require(given: string, from: string, links: Helper["links"]): unknown {
    const specifier = withoutNpm(given);
    const link = links.get(specifier) ?? this.loadedHelper(specifier, from);
    if (link instanceof Helper) return link.evaluateNow();
    if (link instanceof Error) throw link;
    if (specifier === "halfstep") return tf;
    const { disk } = this.platform;
    const objection = objectionToImport(specifier, disk !== undefined);
    if (objection !== undefined || !disk) throw new Error(objection ?? "Use import for a URL.");
    try {
      return disk.require(specifier, from);
    } catch (error) {
      throw missingPackageAdvice(specifier, error);
    }
  }

  /** For a `require` whose name is computed, so that the file does not run a second time. */
  private loadedHelper(specifier: string, from: string): Helper | undefined {
    const { disk } = this.platform;
    const path = isFileSpecifier(specifier) ? disk?.find(specifier, from) : undefined;
    const helper = path === undefined ? undefined : this.helpers.get(path);
    const text = helper && new TextDecoder().decode(disk?.read(helper.source.path)?.bytes);
    return helper?.source.text === text && !helper?.hasFailed ? helper : undefined;
  }

  private async importPackage(
    given: string,
    options: ImportCallOptions | undefined,
    from: string,
  ): Promise<Exporter> {
    const specifier = withoutNpm(given);
    if (specifier === "halfstep") return exporterOf(tf);
    const { platform } = this;
    const objection = objectionToImport(specifier, platform.disk !== undefined);
    if (objection !== undefined) throw new Error(objection);
    const loading =
      platform.disk?.import(specifier, options, from) ?? platform.importModule(specifier, options);
    return loading.then(exporterOf, (error: unknown) => {
      throw missingPackageAdvice(specifier, error);
    });
  }

  private async load(
    specifier: string,
    options: ImportCallOptions | undefined,
    from: string,
  ): Promise<Helper> {
    const graph: Graph = new Map();
    const source = await this.read(specifier, options, from, graph);
    this.dropOutdated(graph);
    return this.helperFor(source, graph);
  }

  /** Reads a file, and adds it to the graph with all that it needs. */
  private async read(
    specifier: string,
    options: ImportCallOptions | undefined,
    from: string,
    graph: Graph,
  ): Promise<Source> {
    const { type = "json" } = options?.with ?? {};
    if (type !== "json") {
      throw new TypeError(
        `Cannot import a file as "${type}". Use await files.text(name) or files.bytes(name).`,
      );
    }
    const source = await this.sources.find(specifier, from);
    if (graph.has(source)) return source;
    const { path, compiled } = source;
    const targets = new Map<string, Source | Exporter | Error>();
    graph.set(source, targets);
    try {
      for (const { specifier, options, place } of compiled.dependencies) {
        const target = isFileSpecifier(specifier)
          ? this.read(specifier, options, path, graph)
          : this.importPackage(specifier, options, path);
        targets.set(
          specifier,
          await target.catch((error) => Promise.reject(errorAt(path, place, error))),
        );
      }
    } catch (error) {
      graph.delete(source);
      throw error;
    }
    for (const name of this.helpersAmong(compiled.requires, path)) {
      targets.set(
        name,
        await this.read(name, undefined, path, graph).catch((error: Error) => error),
      );
    }
    return source;
  }

  /** A helper runs again when its file has changed, or one that it imports has. */
  private dropOutdated(graph: Graph): void {
    const { helpers } = this;
    const outdated = [...graph].filter(([source, targets]) => {
      const helper = helpers.get(source.path);
      if (helper === undefined) return false;
      const isRelinked = [...targets].some(
        ([specifier, target]) =>
          isSource(target) && helper.links.get(specifier) !== helpers.get(target.path),
      );
      return helper.source !== source || helper.hasFailed || isRelinked;
    });
    for (const [{ path }] of outdated) helpers.delete(path);
    if (outdated.length > 0) this.dropOutdated(graph);
  }

  private helperFor(source: Source, graph: Graph): Helper {
    const { path } = source;
    const known = this.helpers.get(path);
    if (known) return known;
    const links: Helper["links"] = new Map();
    const resolve = (specifier: string): string => this.urlOf(specifier, path);
    const host: HelperHost = {
      meta: { ...this.locate(path), main: false, resolve },
      import: async (specifier, options) =>
        (await this.import(String(specifier), options, path)).namespace,
      require: this.createRequire(path, links),
    };
    const helper = new Helper(source, links, this.scheduler, host);
    this.helpers.set(path, helper);
    for (const [specifier, target] of graph.get(source)!) {
      links.set(specifier, isSource(target) ? this.helperFor(target, graph) : target);
    }
    return helper;
  }

  /** `import.meta.resolve`. */
  private urlOf(specifier: string, from: string): string {
    if (isFileSpecifier(specifier)) return new URL(specifier, this.locate(from).url).href;
    const { disk } = this.platform;
    if (!disk || URL.canParse(specifier)) return specifier;
    const file = disk.resolve(specifier, from);
    // Only a built-in module resolves to its own name.
    return file === specifier ? `node:${file}` : disk.locate(file).url;
  }

  private locate(path: string): Omit<HelperHost["meta"], "main" | "resolve"> {
    const inPage = {
      url: `file:///${encodeURI(path)}`,
      filename: path,
      dirname: path.replace(/\/?[^/]*$/, "") || ".",
    };
    return this.platform.disk?.locate(path) ?? inPage;
  }
}
