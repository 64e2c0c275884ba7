// What a traced call returned and wrote, in a form that can be repeated on another call's objects.
import { recorderOf } from "../core/apply.ts";
import { Tensor } from "../core/tensor.ts";
import type { Store } from "../ir/store.ts";
import type { CallTracer } from "./call-tracer.ts";
import { type Container, containerOf } from "./containers.ts";
import { assignField } from "./fields.ts";
import { isComparedByIdentity, isObject, isTypedArray } from "./signature.ts";

/** One call's objects: those that it was given, and those that it makes. */
interface Objects {
  readonly given: readonly object[];
  readonly made: readonly unknown[];
}

type Reference = (objects: Objects) => unknown;
type Maker = (outputs: readonly Store[]) => unknown;
type Write = (objects: Objects) => void;

export interface CallEffects {
  /** The tensors that the program must compute. */
  readonly outputs: readonly Tensor[];
  /** Repeats the writes, and gives the result. */
  readonly apply: (given: readonly object[], outputs: readonly Store[]) => unknown;
}

function applier(
  makers: readonly Maker[],
  writes: readonly Write[],
  result: Reference,
): CallEffects["apply"] {
  return (given, outputs) => {
    // Every object is made before any is filled, so that they may refer to each other in cycles.
    const objects = { given, made: makers.map((make) => make(outputs)) };
    for (let i = 0; i < writes.length; i++) writes[i](objects);
    return result(objects);
  };
}

// The closures that the cache keeps are made out here, where they cannot hold on to the trace.
const constant =
  (value: unknown): Reference =>
  () =>
    value;
const givenAt =
  (position: number): Reference =>
  ({ given }) =>
    given[position];
const madeAt =
  (position: number): Reference =>
  ({ made }) =>
    made[position];

function tensorMaker({ dtype, shape, name }: Tensor, position: number): Maker {
  const opName = name.slice(0, -":0".length);
  return (outputs) => new Tensor(dtype, shape, outputs[position], opName);
}

const arrayMaker =
  (elements: Uint8Array): Maker =>
  () =>
    structuredClone(elements);

function filler(container: Container, target: Reference, children: readonly Reference[]): Write {
  return (objects) =>
    container.fill(
      target(objects) as object,
      children.map((child) => child(objects)),
    );
}

const assigner =
  (instance: object, key: PropertyKey, value: Reference): Write =>
  (objects) =>
    assignField(instance, key, value(objects));

const deleter =
  (instance: object, key: PropertyKey): Write =>
  () =>
    void Reflect.deleteProperty(instance, key);

const haveSameItems = (a: readonly unknown[], b: readonly unknown[]): boolean =>
  a.length === b.length && a.every((item, i) => Object.is(item, b[i]));

export function effectsOf(tracer: CallTracer, result: unknown): CallEffects {
  const outputs: Tensor[] = [];
  const makers: Maker[] = [];
  const writes: Write[] = [];
  const references = new Map<object, Reference>();

  function make(value: object, maker: Maker): Reference {
    references.set(value, madeAt(makers.push(maker) - 1));
    return references.get(value)!;
  }

  function refer(value: unknown): Reference {
    if (!isObject(value)) return constant(value);
    const position = tracer.positions.get(value);
    if (position !== undefined) return givenAt(position);
    if (references.has(value)) return references.get(value)!;
    if (value instanceof Tensor) {
      if (recorderOf(value) === undefined) return constant(value);
      return make(value, tensorMaker(value, outputs.push(value) - 1));
    }
    if (isTypedArray(value)) return make(value, arrayMaker(structuredClone(value)));
    const container = containerOf(value);
    if (container === undefined) {
      // Nothing tells an instance that the function made from one that it captured.
      tracer.hasHiddenState ||= !isComparedByIdentity(value);
      return constant(value);
    }
    const reference = make(value, container.create);
    writes.push(filler(container, reference, Array.from(container.childrenOf(value), refer)));
    return reference;
  }

  for (const { position, container, copy, children } of tracer.copies) {
    const after = container.childrenOf(copy);
    if (haveSameItems(children, after)) continue;
    writes.push(filler(container, givenAt(position), Array.from(after, refer)));
  }
  for (const [instance, { assigned, deleted }] of tracer.fieldChanges) {
    for (const key of deleted) writes.push(deleter(instance, key));
    for (const [key, value] of assigned) writes.push(assigner(instance, key, refer(value)));
  }
  for (const [tracked, value] of tracer.trackedWrites) {
    writes.push(assigner(tracked, "current", refer(value)));
  }
  return { outputs, apply: applier(makers, writes, refer(result)) };
}
