import { checkName, labelled } from "../core/apply.ts";
import { context } from "../core/context.ts";
import { currentRun } from "../core/run.ts";
import { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { dtypeInfo } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import {
  callSynchronously,
  checkBoolean,
  readShortOptions,
  type ShortOptions,
} from "../numeric/options.ts";
import { formatShape, type Shape, shapesAgree } from "../numeric/shape.ts";
import { type TensorShape, toKnownShape, toStaticShape } from "../numeric/tensor-shape.ts";
import { convertToTensor } from "../ops/constant.ts";
import { glorotUniformInitializer, initialValue, zerosInitializer } from "./initializers.ts";
import type { Variable } from "./variable.ts";
import { makeVariable } from "./variable-names.ts";
import {
  currentScope,
  type GetVariableOptions,
  joinNames,
  type Scope,
  type ScopeSettings,
} from "./variable-scope.ts";

const CALLER = "getVariable";

function readVariableOptions(options: readonly unknown[]): GetVariableOptions {
  const allowed = ["shape", "dtype", "initializer", "trainable"] as const;
  const given = readShortOptions<GetVariableOptions>(CALLER, options, allowed);
  checkBoolean(CALLER, "trainable", given.trainable);
  if (given.dtype !== undefined) labelled(CALLER, () => dtypeInfo(given.dtype!));
  return given;
}

/** How a tensor differs from what was asked for, if it does. */
function mismatchOf(tensor: Tensor, { shape, dtype }: GetVariableOptions): string | undefined {
  const wanted = toStaticShape(CALLER, shape ?? null);
  if (!shapesAgree(wanted, tensor.staticShape)) {
    return `has shape ${formatShape(tensor.staticShape)}, but ${formatShape(wanted)} was asked for`;
  }
  if (dtype === undefined || dtype === tensor.dtype) return undefined;
  return `is ${tensor.dtype}, but ${dtype} was asked for`;
}

function firstValue(name: string, options: GetVariableOptions): Tensor {
  const { shape, initializer, dtype = "float32" } = options;
  if (initializer !== undefined && typeof initializer !== "function") {
    const value = convertToTensor(initializer, { dtype: options.dtype });
    const mismatch = mismatchOf(value, options);
    if (mismatch === undefined) return value;
    throw new ValueError(
      `the first value of "${name}" ${mismatch}. To fill a shape, use tf.constantInitializer(value).`,
    );
  }
  if (shape === undefined) {
    throw new ValueError(
      `the shape of the new variable "${name}" must be fully defined. Give one, as in { shape: [2, 3] }.`,
    );
  }
  const fallback = dtypeInfo(dtype).kind === "float" ? glorotUniformInitializer : zerosInitializer;
  return initialValue(initializer ?? fallback, toKnownShape(CALLER, shape), dtype);
}

function getOrMake(settings: ScopeSettings, name: string, options: GetVariableOptions): Variable {
  const { names, reuse } = settings;
  const entry = names.entries.get(name);
  if (entry !== undefined) {
    const mismatch = mismatchOf(entry.variable, options);
    if (reuse && mismatch === undefined) return entry.variable;
    // Running a cell again, perhaps edited, must not fail on what its last run left.
    const isReplaceable = reuse !== true && !names.graph && entry.run !== currentRun();
    if (!isReplaceable) {
      throw new ValueError(
        reuse
          ? `cannot share the variable "${name}": it ${mismatch}. Ask for the same, or use another name.`
          : `the variable "${name}" already exists. To share it, get it inside ` +
              `tf.variableScope(name, { reuse: "auto" }, () => …); otherwise use another name.`,
      );
    }
  } else if (reuse === true) {
    throw new ValueError(
      `the variable "${name}" does not exist, or was not made by getVariable. ` +
        `To make it if need be, write { reuse: "auto" }.`,
    );
  }
  const variable = makeVariable(name, () => firstValue(name, options), options.trainable ?? true);
  names.entries.delete(name);
  names.entries.set(name, { variable, run: currentRun() });
  return variable;
}

function sameSettings(a: ScopeSettings, b: ScopeSettings): boolean {
  const parts = (each: ScopeSettings): unknown[] => [
    each.names,
    each.name,
    each.reuse,
    each.dtype,
    each.getters.length,
    ...each.getters,
  ];
  const others = parts(b);
  return parts(a).every((part, i) => part === others[i]);
}

/** A compiled function holds the variable itself, so it serves only while the name means that one. */
function guardTrace(scope: Scope, name: string, variable: Variable): void {
  const { recorder } = context();
  if (recorder?.assume === undefined) return;
  let caller = scope;
  while (caller.recorder === recorder) caller = caller.outer!;
  const { settings } = caller;
  recorder.assume(
    () =>
      sameSettings(currentScope().settings, settings) &&
      settings.names.entries.get(name)?.variable === variable,
  );
}

/**
 * Makes the variable `name` in the enclosing `variableScope` or, under `reuse`, gets it. In a
 * notebook, a name that an earlier run of a cell made is replaced.
 */
export function getVariable(
  name: string,
  ...options: ShortOptions<GetVariableOptions, Shape | TensorShape>
): Variable {
  if (typeof name !== "string" || name === "") {
    throw new TypeError(`${CALLER}: give the variable a name first, not ${describe(name)}.`);
  }
  labelled(CALLER, () => checkName(name));
  const scope = currentScope();
  const { settings } = scope;
  const plainGetter = (fullName: string, given?: GetVariableOptions): Variable => {
    const asked = readVariableOptions([given]);
    const variable = labelled(CALLER, () => getOrMake(settings, fullName, asked));
    scope.noteGot(variable);
    guardTrace(scope, fullName, variable);
    return variable;
  };
  const getter = settings.getters.reduce<typeof plainGetter>(
    (next, custom) => (fullName, given) => {
      const asked = readVariableOptions([given]);
      const got: unknown = callSynchronously("customGetter", custom, next, fullName, asked);
      if (got instanceof Tensor) return got as Variable;
      throw new TypeError(
        `${CALLER}: the customGetter returned ${describe(got)}. Return getter(name, options), or a tensor.`,
      );
    },
    plainGetter,
  );
  const given = readVariableOptions(options);
  const { dtype = settings.dtype, initializer = settings.initializer } = given;
  return getter(joinNames(settings.name, name), { ...given, dtype, initializer });
}
