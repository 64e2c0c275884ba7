// Walks two values side by side, and says where they differ and by how much.
import { labelled } from "../core/apply.ts";
import { findTensor, toTensor } from "../core/convert.ts";
import { defaultDType, parseLiteral } from "../core/elements.ts";
import { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import type { DType } from "../numeric/dtype.ts";
import { type Complex, type Scalar, VariantValue } from "../numeric/host-array.ts";
import { denseStrides, formatShape, sameShape, type Shape } from "../numeric/shape.ts";
import { TensorShape } from "../numeric/tensor-shape.ts";

class AssertionError extends Error {
  override readonly name: string = "AssertionError";
}

interface Side {
  readonly dtype: DType;
  readonly isPlain: boolean;
  readonly shape: Shape;
  readonly elements: ArrayLike<Scalar>;
}

/** What two elements must satisfy, and the words for it. */
export interface Criterion {
  readonly words: string;
  holds(a: Scalar, b: Scalar): boolean;
}

const MOST_SHOWN = 5;

/** Plain numbers are not rounded, so that no difference is hidden. */
function sideOf(value: unknown): Side {
  if (value instanceof TensorShape || findTensor(value) !== undefined) {
    const tensor = toTensor(value as TensorLike);
    const elements = tensor.store().readSync();
    return { dtype: tensor.dtype, isPlain: false, shape: tensor.shape, elements };
  }
  const literal = parseLiteral(value);
  const own = defaultDType(literal);
  const isPlain = literal.runs.every((run) => Array.isArray(run));
  const wider = isPlain ? { float32: "float64", complex64: "complex128" }[own as string] : own;
  // No one dtype holds every bigint.
  const elements =
    own === "int64"
      ? literal.runs.flatMap((run) => Array.from(run) as Scalar[])
      : toTensor(value as TensorLike, wider)
          .store()
          .readSync();
  return { dtype: wider ?? own, isPlain, shape: literal.shape, elements };
}

const isNumeric = (x: Scalar): boolean => typeof x !== "string" && !(x instanceof VariantValue);

function partsOf(x: Scalar): [number | bigint, number] {
  return typeof x === "object" ? [(x as Complex).re, (x as Complex).im] : [x as number, 0];
}

function gap(a: number | bigint, b: number | bigint): number {
  if (typeof a !== typeof b && [a, b].every((x) => Number.isInteger(Number(x)))) {
    return gap(BigInt(a), BigInt(b));
  }
  if (a === b || Object.is(a, b)) return 0;
  return Math.abs(
    typeof a === typeof b ? Number((a as number) - (b as number)) : Number(a) - Number(b),
  );
}

/** 0 for two NaNs or equal infinities, and NaN where no distance can be given. */
export function distance(a: Scalar, b: Scalar): number {
  if (typeof a === "number" && typeof b === "number") return gap(a, b);
  if (a instanceof VariantValue && b instanceof VariantValue) {
    return a.typeName === b.typeName && Object.is(a.value, b.value) ? 0 : NaN;
  }
  if (!isNumeric(a) || !isNumeric(b)) return a === b ? 0 : NaN;
  const left = partsOf(a);
  const right = partsOf(b);
  return Math.hypot(gap(left[0], right[0]), gap(left[1], right[1]));
}

export const magnitude = (x: Scalar): number => distance(x, 0);
const brief = (x: number): number => Number(x.toPrecision(3));

function show({ dtype, elements }: Side, position: number): string {
  const x = elements[position];
  if (dtype === "bool") return String(x === 1);
  if (typeof x !== "object" || x instanceof VariantValue) return describe(x);
  return `${x.re}${x.im < 0 ? "" : "+"}${x.im}j`;
}

function differences(a: Side, b: Side, criterion: Criterion): string | undefined {
  if (!sameShape(a.shape, b.shape)) {
    return `the shapes differ: ${formatShape(a.shape)} and ${formatShape(b.shape)}.`;
  }
  const strides = denseStrides(a.shape);
  const placeOf = (i: number): string =>
    formatShape(strides.map((stride, axis) => Math.floor(i / stride) % a.shape[axis]));
  const lines: string[] = [];
  let count = 0;
  let worst = 0;
  let worstAt = 0;
  for (let i = 0; i < a.elements.length; i++) {
    if (criterion.holds(a.elements[i], b.elements[i])) continue;
    const apart = distance(a.elements[i], b.elements[i]);
    if (apart > worst) {
      worst = apart;
      worstAt = i;
    }
    if (count++ >= MOST_SHOWN) continue;
    const relative = brief(apart / magnitude(b.elements[i]));
    const amount = Number.isFinite(apart) ? `, off by ${brief(apart)} (relative ${relative})` : "";
    lines.push(`  at ${placeOf(i)}: ${show(a, i)} and ${show(b, i)}${amount}`);
  }
  if (count === 0) return undefined;
  if (count > MOST_SHOWN) lines.push(`  and ${count - MOST_SHOWN} more`);
  if (count > 1 && worst > 0)
    lines.push(`The largest gap is ${brief(worst)}, at ${placeOf(worstAt)}.`);
  const heading = `${count} of ${a.elements.length} values are not ${criterion.words}`;
  return `${heading} (${a.dtype} and ${b.dtype}):\n${lines.join("\n")}`;
}

const isRecord = (x: unknown): x is Record<string, unknown> =>
  isPlainObject(x) && !("re" in x && "im" in x);

function holdsStructure(x: unknown): boolean {
  return (
    Array.isArray(x) &&
    x.some((item) => item instanceof Tensor || isRecord(item) || holdsStructure(item))
  );
}

type Judge = (a: Side, b: Side) => Criterion;

function firstFailure(a: unknown, b: unknown, judge: Judge, path: string): string | undefined {
  const lead = path === "" ? "" : `in ${path}, `;
  const areLists = Array.isArray(a) && Array.isArray(b) && (holdsStructure(a) || holdsStructure(b));
  if (!areLists && !(isRecord(a) && isRecord(b))) {
    const left = sideOf(a);
    const right = sideOf(b);
    const found = differences(left, right, judge(left, right));
    return found && lead + found;
  }
  const left = a as Record<string, unknown>;
  const right = b as Record<string, unknown>;
  const keys = Object.keys(left);
  const others = Object.keys(right);
  const lone = [...keys, ...others].find(
    (key) => !Object.hasOwn(left, key) || !Object.hasOwn(right, key),
  );
  const step = (key: string): string => (areLists ? `[${key}]` : `.${key}`);
  if (lone !== undefined) return `${lead}only one side has ${step(lone)}.`;
  for (const key of keys) {
    const found = firstFailure(left[key], right[key], judge, path + step(key));
    if (found !== undefined) return found;
  }
  return undefined;
}

export function assertAll(
  caller: string,
  pair: unknown[],
  msg: string | undefined,
  judge: Judge,
): void {
  const failure = labelled(caller, () => firstFailure(pair[0], pair[1], judge, ""));
  if (failure === undefined) return;
  throw new AssertionError(`${caller}: ${failure}${msg === undefined ? "" : `\n${msg}`}`);
}
