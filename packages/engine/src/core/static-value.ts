import { Store } from "../ir/store.ts";
import { ValueError } from "../numeric/errors.ts";
import type { HostArray } from "../numeric/host-array.ts";
import { checkAxisCount, MOST_AXES } from "../numeric/limits.ts";
import { checkInteger } from "../numeric/options.ts";
import type { Dimension } from "../numeric/shape.ts";
import { labelled, recorderOf } from "./apply.ts";
import { checkRank } from "./checks.ts";
import { Tensor } from "./tensor.ts";

/** The longest list of sizes is that of `pad`, which has two for each axis. */
export const LONGEST_STATIC_VALUE: number = 2 * MOST_AXES;

export function toWholeNumbers(elements: HostArray): number[] {
  if (elements.length > LONGEST_STATIC_VALUE) checkAxisCount(elements.length);
  return Array.from(elements, (element) => {
    const number = Number(element);
    if (Number.isInteger(number)) return number;
    throw new ValueError(`a size, a count or an axis must be a whole number, but got ${number}.`);
  });
}

/**
 * The elements of a tensor that sets a shape. They are all known, except in a graph. Under `jit`
 * and in a session they are computed now, and the program is used only while they stay the same.
 */
export function staticIntegers(tensor: Tensor): readonly Dimension[] | undefined {
  const value = tensor.snapshot();
  if (value.source instanceof Store) return toWholeNumbers(value.source.readSync());
  return recorderOf(value)!.staticValue(value);
}

/** An axis or a count, given as a number or as a scalar tensor whose value is known. */
export function toInteger(
  caller: string,
  argument: string,
  value: unknown,
  least?: number,
): number {
  if (!(value instanceof Tensor)) return checkInteger(caller, argument, value, least);
  const known = labelled(caller, () => {
    checkRank(value, argument, 0);
    return staticIntegers(value)?.[0] ?? null;
  });
  if (known !== null) return checkInteger(caller, argument, known, least);
  throw new ValueError(
    `${caller}: ${argument} must be known when the graph is built, but ${value.name} is known only ` +
      `when it runs. Give a number.`,
  );
}
