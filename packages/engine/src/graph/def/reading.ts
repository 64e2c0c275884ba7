// What a reader is given: one node, with its inputs as tensors.
import { apply } from "../../core/apply.ts";
import { findOp } from "../../core/op.ts";
import { staticIntegers } from "../../core/static-value.ts";
import type { Tensor } from "../../core/tensor.ts";
import { ValueError } from "../../numeric/errors.ts";
import type { Attrs } from "./attr-value.ts";

/** Thrown where a reader needs numbers that only a run will know. The node is then read in each run. */
export class KnownOnlyWhenRun extends Error {}

export class Reading {
  readonly op: string;
  readonly attrs: Attrs;
  /** The option for the op that gives the result. Under another name, an identity is added. */
  readonly named: { name?: string };
  /** Whether any output but the first is used. */
  readonly hasMoreUses: boolean;

  constructor(op: string, attrs: Attrs, name: string | undefined, hasMoreUses: boolean) {
    this.op = op;
    this.attrs = attrs;
    this.named = { name };
    this.hasMoreUses = hasMoreUses;
  }

  /** TensorFlow leaves out the attributes that have their default values. */
  attr<T = number>(name: string, fallback?: T): T {
    const value = this.attrs[name] ?? fallback;
    if (value === undefined) throw new ValueError(`it lacks the attribute "${name}".`);
    if (fallback === undefined || typeof value === typeof fallback) return value as T;
    throw new ValueError(`the attribute "${name}" must be a ${typeof fallback}.`);
  }

  flag(name: string): boolean {
    return this.attr<boolean>(name, false);
  }

  /** Applies the op of this type, by default the node's own, as the result. */
  apply(inputs: readonly Tensor[], attrs?: unknown, type: string = this.op): Tensor {
    return apply(findOp(type)!, inputs, attrs, this.named.name);
  }
}

/** The elements of an input that is an attribute here, such as a list of axes. */
export function integers(input: Tensor): number[] {
  const values = input.staticShape?.includes(0) ? [] : staticIntegers(input);
  if (values === undefined || values.includes(null)) throw new KnownOnlyWhenRun();
  return [...values] as number[];
}

export const integer = (input: Tensor): number => integers(input)[0];

export function rankOf({ staticShape }: Tensor): number {
  if (staticShape === null) throw new KnownOnlyWhenRun();
  return staticShape.length;
}

/** A reader takes as many inputs as it has parameters for after the node, or any number with `...`. */
export type Reader = (node: Reading, ...inputs: Tensor[]) => Tensor | Tensor[];
