// What a call's arguments are, as text that is equal for the calls that one trace can serve.
import { Tensor } from "../core/tensor.ts";
import { Store } from "../ir/store.ts";
import { ValueError } from "../numeric/errors.ts";
import { uniqueId } from "../numeric/unique-id.ts";
import { containerOf } from "./containers.ts";

const MAX_DEPTH = 500;

const identities = new WeakMap<WeakKey, number>();
/** Objects of the engine's, each with the fields that the engine gave it. */
const selfTracking = new WeakMap<object, ReadonlySet<string>>();
const TENSOR_FIELDS: ReadonlySet<string> = new Set(["dtype", "staticShape", "source", "assign"]);

function identityOf(value: WeakKey): string {
  if (!identities.has(value)) identities.set(value, uniqueId());
  return `#${identities.get(value)}`;
}

/** Functions count, since they can have fields. */
export const isObject = (value: unknown): value is object =>
  typeof value === "function" || (typeof value === "object" && value !== null);

/** For an object of the engine's, all of whose mutable state is in variables and tracked values. */
export function compareByIdentity(value: object): void {
  selfTracking.set(value, new Set(Object.keys(value)));
}

/** A tensor that is fed to the program. A variable, or an assignable slice of one, is not. */
export function isInputTensor(value: unknown): value is Tensor {
  return value instanceof Tensor && value.source instanceof Store && !("assign" in value);
}

export function isComparedByIdentity(value: object): boolean {
  if (value instanceof Tensor) return !isInputTensor(value);
  return typeof value === "function" || selfTracking.has(value);
}

/** The fields that the user has put on a function, a layer, a variable or an optimizer. */
export function addedFieldsOf(value: object): string[] {
  const builtIn = value instanceof Tensor ? TENSOR_FIELDS : selfTracking.get(value);
  return Object.keys(value).filter((key) => !builtIn?.has(key));
}

export function isTypedArray(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && "length" in value;
}

function signatureOfPrimitive(value: unknown): string {
  switch (typeof value) {
    case "string":
      return `"${value.length}:${value}`;
    case "symbol":
      return Symbol.keyFor(value) === undefined ? identityOf(value) : String(value);
    case "bigint":
      return `${value}n`;
    default:
      return Object.is(value, -0) ? "-0" : String(value);
  }
}

/**
 * The objects that one call is given, in the order in which they are found. Calls with equal
 * signatures find theirs in the same order, so a position names an object from one call to the next.
 */
export class CallInputs {
  readonly objects: object[] = [];
  /** The tensors among them, which are the program's arguments. */
  readonly tensors: Tensor[] = [];
  /** Whether a tensor belongs to a graph or to a trace. */
  hasSymbolicTensors: boolean = false;
  readonly #positions = new Map<object, number>();

  positionOf(value: object): number | undefined {
    return this.#positions.get(value);
  }

  #add(value: object): void {
    this.#positions.set(value, this.objects.push(value) - 1);
  }

  /** Its fields' values are left to guards, since a trace may read only a few of them. */
  addInstance(instance: object): string {
    this.#add(instance);
    return `${identityOf(instance)}{${Object.keys(instance).join()}}`;
  }

  /** Adds the objects in a value, and gives its signature. Typed arrays' elements are left to guards. */
  add(value: unknown, depth: number = 0): string {
    if (!isObject(value)) return signatureOfPrimitive(value);
    const position = this.#positions.get(value);
    if (position !== undefined) return `@${position}`;
    if (isComparedByIdentity(value)) {
      const source = value instanceof Tensor ? value.source : undefined;
      this.hasSymbolicTensors ||= source !== undefined && "recorder" in source;
      return addedFieldsOf(value).length === 0 ? identityOf(value) : this.addInstance(value);
    }
    if (value instanceof Tensor) {
      this.#add(value);
      this.tensors.push(value);
      return `${value.dtype}[${value.shape.join()}]`;
    }
    if (isTypedArray(value)) {
      this.#add(value);
      return `${value[Symbol.toStringTag]}[${value.length}]`;
    }
    const container = containerOf(value);
    if (container === undefined) return this.addInstance(value);
    if (depth > MAX_DEPTH) {
      throw new ValueError(`jit: an argument is nested more than ${MAX_DEPTH} deep. Flatten it.`);
    }
    this.#add(value);
    const children = container.childrenOf(value);
    let text = `${container.label}(`;
    for (let i = 0; i < children.length; i++) text += `${this.add(children[i], depth + 1)},`;
    return `${text})`;
  }

  /** Forgets all but the first objects: the others were found by the guards of a trace that does not fit. */
  truncate(length: number): void {
    while (this.objects.length > length) {
      const last = this.objects.pop()!;
      this.#positions.delete(last);
      if (last === this.tensors.at(-1)) this.tensors.pop();
    }
  }
}
