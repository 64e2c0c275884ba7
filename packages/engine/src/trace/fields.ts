// Watches an object's fields while a function is traced. A Proxy would not do: methods would lose
// their private fields, and an arrow function would reach the real object past it.
import { defineField } from "./containers.ts";

export interface FieldChanges {
  readonly assigned: ReadonlyMap<PropertyKey, unknown>;
  readonly deleted: readonly PropertyKey[];
}

/**
 * Puts accessors in place of the fields with these keys. A field's first read gives what `onFirstRead`
 * returns. The returned function puts the object back as it was, and tells what was done to it.
 */
export function watchFields(
  instance: object,
  fields: readonly PropertyKey[],
  onFirstRead: (key: PropertyKey, value: unknown) => unknown,
): () => FieldChanges {
  const keys = Reflect.ownKeys(instance);
  const originals = keys.map((key) => Object.getOwnPropertyDescriptor(instance, key)!);
  const isListed = new Set(fields);
  const values = new Map<PropertyKey, unknown>();
  const assigned = new Map<PropertyKey, unknown>();
  const watched = keys.filter((key, i) => {
    const original = originals[i];
    if (!("value" in original) || !original.configurable || !isListed.has(key)) return false;
    const get = (): unknown => {
      if (assigned.has(key)) return assigned.get(key);
      if (!values.has(key)) values.set(key, onFirstRead(key, original.value));
      return values.get(key);
    };
    const set = (value: unknown): void => void assigned.set(key, value);
    Object.defineProperty(instance, key, original.writable ? { get, set } : { get });
    return true;
  });
  return () => {
    const deleted = watched.filter((key) => !Object.hasOwn(instance, key));
    for (const key of deleted) assigned.delete(key);
    for (const key of Reflect.ownKeys(instance)) {
      const property = Object.getOwnPropertyDescriptor(instance, key)!;
      const isNew = !keys.includes(key);
      if (!("value" in property) || !(isNew || watched.includes(key))) continue;
      assigned.set(key, property.value);
      if (isNew) Reflect.deleteProperty(instance, key);
    }
    for (const key of watched) Object.defineProperty(instance, key, originals[keys.indexOf(key)]);
    return { assigned, deleted };
  };
}

/** Has a record's fields read and written elsewhere, until the returned function is called. */
export function redirectFields(
  record: object,
  to: { get(key: string): unknown; set(key: string, value: unknown): void },
): () => void {
  const originals = Object.entries(Object.getOwnPropertyDescriptors(record)).filter(
    ([, { configurable }]) => configurable,
  );
  for (const [key] of originals) {
    Object.defineProperty(record, key, {
      get: () => to.get(key),
      set(value) {
        to.set(key, value);
      },
    });
  }
  return () => originals.forEach(([key, original]) => Object.defineProperty(record, key, original));
}

export function assignField(instance: object, key: PropertyKey, value: unknown): void {
  if (Object.hasOwn(instance, key)) Reflect.set(instance, key, value);
  else defineField(instance, key, value);
}
