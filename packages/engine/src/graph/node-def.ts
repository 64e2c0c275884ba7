import type { NodeDef, Operation } from "../core/operation.ts";
import { ValueError } from "../numeric/errors.ts";

export function nodeDefOf({ name, type, inputs, controlInputs }: Operation): NodeDef {
  const input = [...inputs.map(({ op }) => op.name), ...controlInputs.map((op) => `^${op.name}`)];
  return { name, op: type, ...(input.length > 0 && { input }) };
}

export function attrOf(operation: Operation, name: string): unknown {
  const attrs = (operation.application?.attrs ?? {}) as Record<string, unknown>;
  if (Object.hasOwn(attrs, name)) return attrs[name];
  throw new ValueError(`getAttr: the operation "${operation.name}" has no attribute "${name}".`);
}
