import type { ImportedName } from "../compile/imports.ts";
import { missingExportAdvice } from "./advice.ts";

export interface Export {
  get(this: void): unknown;
  /** Its module may assign to it, and importers must then see the new value. */
  isMutable?: boolean;
}

/** What an import leads to: a helper, a package or the engine. */
export interface Exporter {
  readonly namespace: object;
  /** `visiting` are the modules that are asking, so that a cycle of re-exports ends. */
  exports(visiting?: readonly Exporter[]): Map<string, Export>;
}

export function propertiesOf(object: object): Map<string, Export> {
  return new Map(
    Object.keys(object).map((name) => [name, { get: () => Reflect.get(object, name) }]),
  );
}

/** A module that the host has loaded. */
export function exporterOf(namespace: object): Exporter {
  return { namespace, exports: () => propertiesOf(namespace) };
}

export function findExport(
  module: Exporter,
  name: string,
  visiting?: readonly Exporter[],
): Export | undefined {
  return name === "*" ? { get: () => module.namespace } : module.exports(visiting).get(name);
}

/** Throws if the module lacks a name that is needed as a value. */
export function importName(
  module: Exporter,
  specifier: string,
  name: ImportedName,
): Export | undefined {
  const found = findExport(module, name.imported);
  if (found !== undefined || name.optional) return found;
  const advice = missingExportAdvice(specifier, name);
  throw new SyntaxError(`"${specifier}" has no export named ${name.imported}. ${advice}`);
}
