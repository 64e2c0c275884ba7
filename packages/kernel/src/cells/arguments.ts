import { isPlainObject } from "@halfstep/engine/options";

const isAbsent = (value: unknown): boolean =>
  value === undefined || (isPlainObject(value) && Object.keys(value).length === 0);

/** Refuses arguments beyond a function's own, which would otherwise be dropped in silence. */
export function refuseSurplus(caller: string, surplus: readonly unknown[], takes: string): void {
  if (isCalledByArray(surplus) || surplus.every(isAbsent)) return;
  const [first] = surplus;
  const [option] = isPlainObject(first) ? Object.keys(first) : [];
  const fault = option === undefined ? "too many arguments" : `unknown option "${option}"`;
  throw new TypeError(`${caller}: ${fault}. It takes ${takes}.`);
}

/** As in `names.map(files.text)`, where an index and the array follow the argument. */
export function isCalledByArray([index, array]: readonly unknown[]): boolean {
  return typeof index === "number" && Array.isArray(array);
}
