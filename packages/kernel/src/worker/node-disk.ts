import * as tf from "@halfstep/engine";
import type { Disk, Platform } from "./platform.ts";

const ENGINE_KEY = "halfstep.engine";
/** Starts a specifier that holds another, with the URL of the file to resolve it from. */
const FROM = "halfstep-from:";

const dataUrl = (code: string): string => `data:text/javascript,${encodeURIComponent(code)}`;

/** A module that Node can load, and whose exports are those of this worker's engine. */
function engineModule(): string {
  const names = Object.keys(tf);
  const locals = names.map((name) => `${name}: $${name}`);
  const exports = names.map((name) => `$${name} as ${name}`);
  return `const { ${locals.join()} } = globalThis[Symbol.for("${ENGINE_KEY}")]; export { ${exports.join()} };`;
}

/** Without it, a package that imports "halfstep" would get a second engine, with its own Tensor. */
function resolveHook(): string {
  return `export function resolve(specifier, context, next) {
    if (specifier === "halfstep" && [...context.conditions].includes("import")) {
      return { url: ${JSON.stringify(dataUrl(engineModule()))}, shortCircuit: true };
    }
    if (!specifier.startsWith("${FROM}")) return next(specifier, context);
    const [name, parentURL] = JSON.parse(specifier.slice(${FROM.length}));
    return next(name, { ...context, parentURL });
  }`;
}

/** The same for Node's own `require`, for which there is no public hook before Node 22.15. */
function shareEngineWithRequire(modules: object): void {
  const loader = modules as { _load(specifier: string, ...rest: unknown[]): unknown };
  const load = loader._load.bind(loader);
  loader._load = (specifier, ...rest) => (specifier === "halfstep" ? tf : load(specifier, ...rest));
}

/** Whether Node did not find this package, as opposed to one that the package needs. */
function isMissing(specifier: string, error: unknown): boolean {
  const { code = "", message = "" } = Object(error) as Partial<NodeJS.ErrnoException>;
  return /MODULE_NOT_FOUND/.test(code) && message.includes(`'${specifier.split("/")[0]}`);
}

/** Files and packages are sought from the notebook's folder, and then from the working directory. */
export function nodeDisk(notebookFolder: string, importModule: Platform["importModule"]): Disk {
  const fs = process.getBuiltinModule("node:fs");
  const modules = process.getBuiltinModule("node:module");
  const path = process.getBuiltinModule("node:path");
  const { fileURLToPath, pathToFileURL } = process.getBuiltinModule("node:url");
  const folder = fs.realpathSync(notebookFolder);
  const withSlashes = (file: string): string => file.replaceAll(path.sep, "/");
  const urlOf = (file: string): string => pathToFileURL(path.resolve(folder, file)).href;
  /** Node resolves from a file, so a cell is given a name. */
  const parentsOf = (from: string): [string, string] => [
    urlOf(from || "cell"),
    urlOf(path.resolve("cell")),
  ];

  shareEngineWithRequire(modules);
  let hooked: Promise<void> | undefined;
  async function hook(): Promise<void> {
    Reflect.set(globalThis, Symbol.for(ENGINE_KEY), tf);
    const url = dataUrl(resolveHook());
    // It came with Node 22.15, and later versions warn against `register`.
    const { registerHooks } = modules as { registerHooks?: (hooks: object) => void };
    if (registerHooks) registerHooks(await importModule(url));
    else modules.register(url);
  }

  return {
    folder,
    workingFolder: withSlashes(process.cwd()),
    pathOf: (url) => withSlashes(fileURLToPath(url)),
    locate(name) {
      const filename = path.resolve(folder, name);
      return { url: urlOf(name), filename, dirname: path.dirname(filename) };
    },
    read(name) {
      if (!fs.existsSync(path.resolve(folder, name))) return undefined;
      if (fs.statSync(path.resolve(folder, name)).isDirectory()) return undefined;
      // One file is one module, by whichever name or link it is reached.
      const file = fs.realpathSync(path.resolve(folder, name));
      return { path: withSlashes(path.relative(folder, file)), bytes: fs.readFileSync(file) };
    },
    async import(specifier, options, from) {
      if (modules.isBuiltin(specifier)) return importModule(specifier, options);
      await (hooked ??= hook());
      const [first, second] = parentsOf(from).map(
        (parent) => FROM + JSON.stringify([specifier, parent]),
      );
      return importModule(first, options).catch((error: unknown) =>
        isMissing(specifier, error) && from === ""
          ? importModule(second, options)
          : Promise.reject(error),
      );
    },
    find(specifier, from) {
      try {
        const file = modules.createRequire(parentsOf(from)[0]).resolve(specifier);
        return withSlashes(path.relative(folder, file));
      } catch {
        return undefined;
      }
    },
    resolve: (specifier, from) => modules.createRequire(parentsOf(from)[0]).resolve(specifier),
    require(specifier, from) {
      const [first, second] = parentsOf(from).map((parent) => modules.createRequire(parent));
      try {
        return first(specifier);
      } catch (error) {
        if (isMissing(specifier, error) && from === "") return second(specifier);
        throw error;
      }
    },
  };
}
