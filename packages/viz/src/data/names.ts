type Check = [owner: string, noun: string, given: object, known: readonly string[]];

/** Says which name in `given` is not known, if any. `noun` is what the names are, such as "option". */
export function unknownName(...[owner, noun, given, known]: Check): string | undefined {
  const name = Object.keys(given).find((each) => !known.includes(each));
  if (name === undefined) return undefined;
  return `${owner} has no ${noun} "${name}". Its ${noun}s are ${known.join(", ")}.`;
}

export function refuseUnknown(...check: Check): void {
  const problem = unknownName(...check);
  if (problem) throw new TypeError(problem);
}
