import { checkName, labelled } from "../core/apply.ts";
import { context, ContextVariable, withContext } from "../core/context.ts";
import { assume } from "../core/tracked-value.ts";
import type { Recorder } from "../core/source.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe } from "../numeric/describe.ts";
import { type DType, dtypeInfo } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import { callSynchronously, checkArity, readOptions } from "../numeric/options.ts";
import type { StaticShapeLike } from "../numeric/tensor-shape.ts";
import type { InitializerLike } from "./initializers.ts";
import { enterNameScope } from "./name-scope.ts";
import type { Variable } from "./variable.ts";
import { currentNames, type VariableNames } from "./variable-names.ts";

export interface GetVariableOptions {
  /** Needed to make a variable, unless the initializer is a value. */
  shape?: StaticShapeLike;
  /** By default the scope's, or that of an initializer that is a tensor, or else float32. */
  dtype?: DType;
  /** An initializer or the first value itself. By default Glorot uniform, and zeros for integers. */
  initializer?: InitializerLike | TensorLike;
  trainable?: boolean;
}

/** Stands between `getVariable` and the variables: `getter(name, options)` does what would be done without it. */
export type CustomGetter = (
  getter: (name: string, options?: GetVariableOptions) => Variable,
  name: string,
  options: GetVariableOptions,
) => Tensor;

export interface VariableScopeOptions {
  /** true gets only names that exist, and "auto" gets or makes. Inner scopes inherit it. */
  reuse?: boolean | "auto";
  customGetter?: CustomGetter;
  /** The default for the variables made inside. */
  initializer?: InitializerLike;
  /** The default for the variables made inside. */
  dtype?: DType;
}

/** What a scope's callback is given. */
export interface VariableScope {
  /** The names of this scope and of those around it, joined by slashes. */
  readonly name: string;
  readonly reuse: boolean | "auto";
  /** From here on, `getVariable` in this scope gets what exists. */
  reuseVariables(): void;
  /** The variables under this name, in the order that they were made. */
  globalVariables(): Variable[];
  /** Those of them that optimizers change by default. */
  trainableVariables(): Variable[];
}

/** All that decides what `getVariable` does. */
export interface ScopeSettings {
  readonly names: VariableNames;
  readonly name: string;
  readonly reuse: boolean | "auto";
  /** The outermost first. */
  readonly getters: readonly CustomGetter[];
  readonly initializer?: InitializerLike;
  readonly dtype?: DType;
}

export class Scope implements VariableScope {
  settings: ScopeSettings;
  readonly outer: Scope | undefined;
  readonly recorder: Recorder | undefined;
  readonly #got = new Set<Variable>();

  constructor(settings: ScopeSettings, outer?: Scope) {
    this.settings = settings;
    this.outer = outer;
    this.recorder = outer && context().recorder;
  }

  get name(): string {
    return this.settings.name;
  }

  get reuse(): boolean | "auto" {
    return this.settings.reuse;
  }

  reuseVariables(): void {
    checkArity("reuseVariables", arguments, []);
    this.settings = { ...this.settings, reuse: true };
  }

  /** Outside a graph an unnamed scope lists what was got in it, not all that the program ever named. */
  get #listsItsOwn(): boolean {
    return this.name === "" && this.outer !== undefined && !this.settings.names.graph;
  }

  noteGot(variable: Variable): void {
    if (this.#listsItsOwn) this.#got.add(variable);
    this.outer?.noteGot(variable);
  }

  globalVariables(): Variable[] {
    checkArity("globalVariables", arguments, []);
    if (this.#listsItsOwn) return [...this.#got];
    const variables = this.#variablesUnderName();
    assume(() => {
      const now = this.#variablesUnderName();
      return now.length === variables.length && now.every((each, i) => each === variables[i]);
    });
    return [...variables];
  }

  #variablesUnderName(): Variable[] {
    const { graph, entries } = this.settings.names;
    const all = graph?.variables ?? [...entries.values()].map(({ variable }) => variable);
    return all.filter(({ name }) => this.name === "" || name.startsWith(`${this.name}/`));
  }

  trainableVariables(): Variable[] {
    checkArity("trainableVariables", arguments, []);
    return this.globalVariables().filter(({ trainable }) => trainable);
  }

  toString(): string {
    return `<tf.VariableScope '${this.name}' reuse=${this.reuse}>`;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}

const roots = new WeakMap<VariableNames, Scope>();
const innermostScope = new ContextVariable<Scope>();

/** As with name scopes, a graph does not see the scopes that were opened outside it. */
export function currentScope(): Scope {
  const names = currentNames();
  const innermost = innermostScope.get();
  if (innermost?.settings.names === names) return innermost;
  if (!roots.has(names))
    roots.set(names, new Scope({ names, name: "", reuse: false, getters: [] }));
  return roots.get(names)!;
}

/** The innermost variable scope. */
export function getVariableScope(): VariableScope {
  checkArity("getVariableScope", arguments, []);
  return currentScope();
}

export function joinNames(scope: string, name: string): string {
  return scope === "" || name === "" ? scope + name : `${scope}/${name}`;
}

function readScopeOptions(caller: string, options?: VariableScopeOptions): VariableScopeOptions {
  const given = readOptions(caller, options, ["reuse", "customGetter", "initializer", "dtype"]);
  if (![undefined, true, false, "auto"].includes(given.reuse)) {
    throw new ValueError(
      `${caller}: reuse must be true, false or "auto", but it is ${describe(given.reuse)}.`,
    );
  }
  for (const option of ["customGetter", "initializer"] as const) {
    if (given[option] === undefined || typeof given[option] === "function") continue;
    throw new TypeError(
      `${caller}: ${option} must be a function, but it is ${describe(given[option])}.`,
    );
  }
  if (given.dtype !== undefined) labelled(caller, () => dtypeInfo(given.dtype!));
  return given;
}

export function inVariableScope<T>(
  caller: string,
  nameOrScope: string | VariableScope,
  options: VariableScopeOptions | undefined,
  callback: (scope: VariableScope) => T,
): T {
  const { reuse, customGetter, initializer, dtype } = readScopeOptions(caller, options);
  const outer = currentScope();
  const isReentry = nameOrScope instanceof Scope;
  const ownName = isReentry ? nameOrScope.name.split("/").at(-1)! : (nameOrScope as string);
  labelled(caller, () => checkName(ownName));
  const namePrefix = enterNameScope(caller, ownName);
  const base = isReentry ? nameOrScope.settings : outer.settings;
  const settings = {
    names: outer.settings.names,
    name: isReentry ? base.name : joinNames(base.name, ownName.replace(/\/$/, "")),
    reuse: reuse || base.reuse,
    getters: customGetter ? [...base.getters, customGetter] : base.getters,
    initializer: initializer ?? base.initializer,
    dtype: dtype ?? base.dtype,
  };
  const scope = new Scope(settings, outer);
  return withContext({ namePrefix, ...innermostScope.bind(scope) }, () =>
    callSynchronously(caller, callback, scope),
  );
}

/**
 * Puts `name/` before the names of `getVariable` and of ops in the callback, and returns its result.
 * Give it a scope in place of a name to enter that scope again.
 */
export function variableScope<T>(
  name: string | VariableScope,
  callback: (scope: VariableScope) => T,
): T;
export function variableScope<T>(
  name: string | VariableScope,
  options: VariableScopeOptions | undefined,
  callback: (scope: VariableScope) => T,
): T;
export function variableScope<T>(name: string | VariableScope, ...rest: unknown[]): T {
  const callback = rest.pop() as (scope: VariableScope) => T;
  if (typeof rest[0] === "function") {
    throw new TypeError("variableScope: the callback comes last: (name, { reuse }, () => …).");
  }
  checkArity("variableScope", arguments, ["name", "options", "callback"]);
  return inVariableScope("variableScope", name, rest[0] as VariableScopeOptions, callback);
}
