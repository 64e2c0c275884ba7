import { recorderOf } from "../core/apply.ts";
import { context } from "../core/context.ts";
import { Tensor } from "../core/tensor.ts";
import { checkArity } from "../numeric/options.ts";
import { cast } from "../ops/cast.ts";
import type { Variable } from "./variable.ts";
import { type CustomGetter, inVariableScope, type VariableScope } from "./variable-scope.ts";

/** A float32 variable, read as bfloat16. It is cast anew at each use, so it follows every write. */
export class Bfloat16View extends Tensor {
  readonly variable: Variable;
  /** In a graph, the operation that stands for the view when it is fetched or named. */
  readonly #ownCast: Tensor | undefined;

  constructor(variable: Variable) {
    const ownCast = recorderOf(variable) && cast(variable, "bfloat16");
    const { source, name } = ownCast ?? variable;
    super("bfloat16", variable.staticShape, source, name.slice(0, -":0".length));
    this.variable = variable;
    this.#ownCast = ownCast;
  }

  override snapshot(): Tensor {
    const isBuilding = context().recorder !== undefined;
    return (isBuilding ? undefined : this.#ownCast) ?? cast(this.variable, "bfloat16");
  }

  override toString(): string {
    return this.snapshot().toString();
  }

  get trainable(): boolean {
    return this.variable.trainable;
  }

  set trainable(trainable: boolean) {
    this.variable.trainable = trainable;
  }

  readValue(): Tensor {
    return this.snapshot();
  }

  readOnlyError(caller: string): TypeError {
    return new TypeError(
      `${caller}: this is a read-only bfloat16 view of the float32 variable "${this.variable.name}". ` +
        `Use that variable, which scope.globalVariables() lists.`,
    );
  }

  assign(): never {
    throw this.readOnlyError("assign");
  }

  assignAdd(): never {
    throw this.readOnlyError("assignAdd");
  }

  assignSub(): never {
    throw this.readOnlyError("assignSub");
  }
}

/** The variable behind a view; anything else as it is. */
export function behindView<T>(value: T): T | Variable {
  return value instanceof Bfloat16View ? value.variable : value;
}

// One view for each variable, since `jit` tells its arguments apart by identity.
const views = new WeakMap<Variable, Bfloat16View>();

const keepInFloat32: CustomGetter = (getter, name, options) => {
  if (options.dtype !== "bfloat16") return getter(name, options);
  const { initializer: given } = options;
  const initializer = given instanceof Tensor ? cast(given, "float32") : given;
  const variable = getter(name, { ...options, dtype: "float32", initializer });
  if (!views.has(variable)) views.set(variable, new Bfloat16View(variable));
  return views.get(variable)!;
};

/**
 * A variable scope in which `getVariable` with `dtype: "bfloat16"` keeps a float32 variable and
 * returns a live, read-only bfloat16 view of it. Nothing else changes: see `autocast` for that.
 */
export function bfloat16Scope<T>(callback: (scope: VariableScope) => T): T;
export function bfloat16Scope<T>(
  name: string | undefined,
  callback: (scope: VariableScope) => T,
): T;
export function bfloat16Scope<T>(...args: unknown[]): T {
  checkArity("bfloat16Scope", args, ["name", "callback"]);
  const callback = args.pop() as (scope: VariableScope) => T;
  const name = (args[0] ?? "") as string;
  return inVariableScope("bfloat16Scope", name, { customGetter: keepInFloat32 }, callback);
}
