// Objects whose state cannot be watched from outside. A function that uses one is not compiled.
import { namesOf } from "../core/named-pair.ts";
import { isComparedByIdentity, isObject } from "./signature.ts";

type AnyFunction = (...args: never[]) => unknown;

const sourceOf = (f: unknown): string =>
  typeof f === "function" ? Function.prototype.toString.call(f) : "";

const propertiesOf = (value: object): PropertyDescriptor[] =>
  Reflect.ownKeys(value).map((key) => Object.getOwnPropertyDescriptor(value, key)!);

const isMutableObject = (value: unknown): boolean =>
  isObject(value) && !isComparedByIdentity(value);

/** The source of an object's class, and of the classes that it extends. */
function classSourceOf(instance: object): string {
  const prototype = Object.getPrototypeOf(instance) as object | null;
  return prototype === null ? "" : sourceOf(prototype.constructor) + classSourceOf(prototype);
}

/** Whether a copy of this plain data would behave as the original does. */
export function canBeCopied(container: object): boolean {
  // The function may look an object up by a reference of its own, which would not find the copy.
  if (container instanceof Map || container instanceof Set) {
    return ![...container.keys()].some(isMutableObject) && Reflect.ownKeys(container).length === 0;
  }
  if (Array.isArray(container)) {
    return namesOf(container) !== undefined || Object.keys(container).length === container.length;
  }
  const isPlainField = (property: PropertyDescriptor): boolean =>
    "value" in property && property.enumerable === true;
  const hasSymbols = Object.getOwnPropertySymbols(container).length > 0;
  return !hasSymbols && propertiesOf(container).every(isPlainField);
}

export function hasPrivateFields(instance: object): boolean {
  return /\.#[\p{ID_Start}_$]/u.test(classSourceOf(instance));
}

/** Whether accessors in place of an object's public fields would see every use of them. */
export function canWatchFields(instance: object): boolean {
  // Built-in objects, such as a WeakMap, an ArrayBuffer or a subclass of Map, keep their state inside.
  const isOrdinary = Object.prototype.toString.call(instance) === "[object Object]";
  const canWatch = ({ configurable, writable, value }: PropertyDescriptor): boolean =>
    configurable === true || (!writable && !isMutableObject(value));
  return isOrdinary && propertiesOf(instance).every(canWatch);
}

/** A bound function hides its source, and is often bound to the object whose method it is. */
export function mayUseThis(f: AnyFunction): boolean {
  return /\b(?:this|super)\b|\[native code\]/.test(sourceOf(f));
}
