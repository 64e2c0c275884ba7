// Plain data, which `jit` compares by value and can take apart, copy and fill again.
import { IndexedSlices } from "../core/indexed-slices.ts";
import { namedPair, namesOf } from "../core/named-pair.ts";
import { isPlainObject } from "../numeric/describe.ts";
import { TensorShape } from "../numeric/tensor-shape.ts";

export interface Container<Value extends object = object> {
  /** For signatures. */
  readonly label: string;
  /** All that it holds. Keys alternate with their values. */
  childrenOf(value: Value): readonly unknown[];
  readonly create: () => Value;
  /** Makes the target hold these children and no others. */
  fill(target: Value, children: readonly unknown[]): void;
}

type PlainRecord = Record<string, unknown>;

const ARRAY: Container<unknown[]> = {
  label: "Array",
  childrenOf: (array) => array,
  create: () => [],
  fill(target, children) {
    target.length = children.length;
    for (let i = 0; i < children.length; i++) target[i] = children[i];
  },
};

const SET: Container<Set<unknown>> = {
  label: "Set",
  childrenOf: (set) => [...set],
  create: () => new Set(),
  fill(target, children) {
    target.clear();
    for (const child of children) target.add(child);
  },
};

const MAP: Container<Map<unknown, unknown>> = {
  label: "Map",
  childrenOf: (map) => [...map].flat(),
  create: () => new Map(),
  fill(target, children) {
    target.clear();
    for (let i = 0; i < children.length; i += 2) target.set(children[i], children[i + 1]);
  },
};

/** Defined, not assigned, so that a key such as `__proto__` is a key like any other. */
export function defineField(target: object, key: PropertyKey, value: unknown): void {
  Object.defineProperty(target, key, {
    value,
    writable: true,
    enumerable: true,
    configurable: true,
  });
}

function recordOf(label: string, prototype: object | null): Container<PlainRecord> {
  return {
    label,
    childrenOf(record) {
      const children: unknown[] = [];
      for (const key of Object.keys(record)) children.push(key, record[key]);
      return children;
    },
    create: () => Object.create(prototype) as PlainRecord,
    fill(target, children) {
      // Keys keep the order in which they were added, so all that follow a moved one are added again.
      const keys = Object.keys(target);
      const moved = keys.findIndex((key, i) => key !== children[2 * i]);
      if (moved >= 0) for (const key of keys.slice(moved)) delete target[key];
      for (let i = 0; i < children.length; i += 2) {
        const key = children[i] as string;
        if (key === "__proto__") defineField(target, key, children[i + 1]);
        else if (!Object.hasOwn(target, key) || !Object.is(target[key], children[i + 1]))
          target[key] = children[i + 1];
      }
    },
  };
}

const OBJECT = recordOf("Object", Object.prototype);
const BARE_OBJECT = recordOf("Bare", null);
const SLICES = recordOf("IndexedSlices", IndexedSlices.prototype);
const SHAPE = recordOf("TensorShape", TensorShape.prototype);

function pairOf(names: readonly [string, string]): Container<unknown[]> {
  return {
    ...ARRAY,
    label: `Pair(${names.join()})`,
    fill(target, children) {
      if (namesOf(target)) return ARRAY.fill(target, children);
      const pair = namedPair(names, [children[0], children[1]]);
      Object.defineProperties(target, Object.getOwnPropertyDescriptors(pair));
    },
  };
}

/** A subclass may have methods and fields that a copy would lack. This holds for any realm's classes. */
const isOfBuiltInClass = (value: object): boolean => isPlainObject(Object.getPrototypeOf(value));

export function containerOf(value: object): Container | undefined {
  if (isPlainObject(value)) return Object.getPrototypeOf(value) === null ? BARE_OBJECT : OBJECT;
  if (value instanceof IndexedSlices) return SLICES;
  if (value instanceof TensorShape) return SHAPE;
  if (!isOfBuiltInClass(value)) return undefined;
  if (value instanceof Map) return MAP;
  if (value instanceof Set) return SET;
  if (!Array.isArray(value)) return undefined;
  const names = namesOf(value);
  return names ? pairOf(names) : ARRAY;
}
