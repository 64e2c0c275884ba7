import { apply, recorderOf } from "../../core/apply.ts";
import { context, eagerly, withContext } from "../../core/context.ts";
import { findOp } from "../../core/op.ts";
import type { Operation } from "../../core/operation.ts";
import type { Tensor } from "../../core/tensor.ts";
import { dtypeInfo, isFloat } from "../../numeric/dtype.ts";
import { UnimplementedError, ValueError } from "../../numeric/errors.ts";
import type { StaticShape } from "../../numeric/shape.ts";
import { toKnownShape } from "../../numeric/tensor-shape.ts";
import { cast } from "../../ops/cast.ts";
import { stream } from "../../ops/seed.ts";
import { identity } from "../../ops/shape.ts";
import { Variable } from "../../state/variable.ts";
import { fillingIn } from "../device.ts";
import { parseDevice } from "../device-name.ts";
import type { GraphRecorder } from "../recorder.ts";
import { OWN_PREFIX } from "./note.ts";
import { canRead, readNode } from "./read-node.ts";
import { Reading } from "./reading.ts";
import type { Reference, SourceGraph, SourceNode } from "./source-node.ts";
import { SOURCES, WRITES } from "./tables.ts";
import { constantValue } from "./tensor-proto.ts";
import { declareVariable, ImportedVariable } from "./variable-readers.ts";

const VARIABLES = /^(VarHandleOp|VariableV2|Variable)$/;
/** Up to this version, a placeholder's empty shape meant any shape. */
const LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21;

const typeOf = ({ op }: SourceNode): string =>
  op.startsWith(OWN_PREFIX) ? op.slice(OWN_PREFIX.length) : op;

/** The type of the op that a node is to be applied as, with the attributes in its note. */
function notedType(node: SourceNode): string | undefined {
  const type = typeOf(node);
  const isOwn = type !== node.op && !SOURCES.test(type) && type !== "IdentityN";
  return node.note?.type ?? (isOwn ? type : undefined);
}

function isKnown(node: SourceNode): boolean {
  const noted = notedType(node);
  const type = typeOf(node);
  if (noted !== undefined) return findOp(noted) !== undefined;
  return canRead(type) || type === "NoOp" || VARIABLES.test(type);
}

/** Autocast may have changed the dtype of a value that the graph goes on to write to a variable. */
function fittedToVariable(node: SourceNode, inputs: Tensor[]): Tensor[] {
  const isWrite = WRITES.test(notedType(node) ?? node.op) && inputs.length > 1;
  if (context().autocast === undefined || !isWrite || !isFloat(inputs[0].dtype)) return inputs;
  const value = inputs.at(-1)!;
  return isFloat(value.dtype) ? inputs.with(-1, cast(value, inputs[0].dtype)) : inputs;
}

/** Adds a GraphDef's nodes to a graph, each after those that it needs and otherwise in their order. */
export class Importer {
  readonly #graph: GraphRecorder;
  readonly #source: SourceGraph;
  readonly #replacements: ReadonlyMap<string, Tensor | Operation>;
  /** The name that each node gets in the graph. */
  readonly #names = new Map<SourceNode, string>();
  readonly #withMoreUses = new Set<string>();
  readonly #built = new Map<string, { operation: Operation; outputs: readonly Tensor[] }>();

  /** `replacements` are keyed by name and port, as in `x:0`, or `x:-1` for a control input. */
  constructor(
    graph: GraphRecorder,
    source: SourceGraph,
    replacements: ReadonlyMap<string, Tensor | Operation>,
  ) {
    this.#graph = graph;
    this.#source = source;
    this.#replacements = replacements;
  }

  /** Depth first with a stack of its own, as a chain may be longer than JavaScript's stack. */
  #order(wanted: readonly Reference[]): SourceNode[] {
    const { nodes } = this.#source;
    const parts = new Set([...nodes.values()].flatMap(({ note }) => note?.parts ?? []));
    const roots = [...nodes.keys()]
      .filter((name) => !parts.has(name))
      .map((name) => ({ name, port: 0 }));
    const ordered = new Set<SourceNode>();
    const entered = new Set<SourceNode>();
    const stack: { node?: SourceNode; rest: Iterator<Reference, undefined> }[] = [
      { rest: [...roots, ...wanted].values() },
    ];
    while (stack.length > 0) {
      const { node, rest } = stack.at(-1)!;
      const { value: reference } = rest.next();
      if (reference === undefined) {
        if (node !== undefined) ordered.add(node);
        stack.pop();
        continue;
      }
      const next = nodes.get(reference.name);
      if (reference.port > 0) this.#withMoreUses.add(reference.name);
      if (next === undefined) {
        const asker = node ? `the input of the node "${node.name}"` : "the requested element";
        throw new ValueError(`${asker}, "${reference.name}", is not found in the GraphDef.`);
      }
      if (ordered.has(next)) continue;
      if (entered.has(next))
        throw new ValueError(`the node "${next.name}" is in a cycle: it needs its own result.`);
      entered.add(next);
      stack.push({ node: next, rest: next.references.values() });
    }
    return [...ordered];
  }

  run(prefix: string, wanted: readonly Reference[]): void {
    const all = [...this.#source.nodes.values()];
    const lacking = new Set(all.filter((node) => !isKnown(node)).map(({ op }) => op));
    if (lacking.size > 0) {
      throw new UnimplementedError(
        `the GraphDef uses ${lacking.size === 1 ? "an op" : "ops"} that Halfstep lacks: ` +
          `${[...lacking].sort().join(", ")}. Export only the part of the graph that you need.`,
      );
    }
    const ordered = this.#order(wanted);
    // Reserved first, so that no op made on the way takes the name of a later node.
    for (const node of ordered) this.#names.set(node, this.#graph.uniqueName(prefix + node.name));
    for (const node of ordered) {
      const deviceFunctions = [
        fillingIn(parseDevice(node.device)),
        ...this.#graph.placement.deviceFunctions,
      ];
      node.reading(() =>
        this.#graph.placing({ deviceFunctions, isImported: true }, () => this.#add(node)),
      );
    }
    for (const node of ordered) this.#linkInitializer(node);
  }

  operation(name: string): Operation {
    return this.#built.get(name)!.operation;
  }

  tensor({ name, port }: Reference): Tensor {
    const { outputs } = this.#built.get(name)!;
    if (port < outputs.length) return this.#replaced(`${name}:${port}`, outputs[port]);
    throw new ValueError(
      `"${name}:${port}" is not found: that node has ${outputs.length} outputs.`,
    );
  }

  #replaced(key: string, original: Tensor): Tensor {
    const replacement = (this.#replacements.get(key) ?? original) as Tensor;
    if (replacement.dtype === original.dtype) return replacement;
    throw new TypeError(
      `inputMap gives ${replacement.dtype} for "${key}", which is ${original.dtype}. Write x.cast("${original.dtype}").`,
    );
  }

  #add(node: SourceNode): void {
    const graph = this.#graph;
    const name = this.#names.get(node)!;
    const references = node.references;
    const inputs = references.filter(({ port }) => port >= 0).map((input) => this.tensor(input));
    const controls = references
      .filter(({ port }) => port < 0)
      .map(
        (input) =>
          (this.#replacements.get(`${input.name}:-1`) ?? this.operation(input.name)) as Operation,
      );
    const after = [...graph.controlInputs, ...controls];
    const write =
      typeOf(node) === "ReadVariableOp" && controls.length === 1 ? controls[0] : undefined;
    if (
      write &&
      WRITES.test(write.type) &&
      node.name.replace(/_+$/, "") === `${references[1].name}/result`
    ) {
      this.#built.set(node.name, { operation: write, outputs: write.outputs });
      return;
    }
    const result = withContext({ namePrefix: `${name}/` }, () =>
      graph.recordAfter(after, () => this.#build(node, name, fittedToVariable(node, inputs))),
    );
    const operation = Array.isArray(result)
      ? graph.addIdentityN(name, result, after)
      : (graph.byName.get(name) ?? graph.place(graph.addNode(name, "NoOp", [], after)));
    this.#built.set(node.name, {
      operation,
      outputs: Array.isArray(result) || !result ? operation.outputs : [result],
    });
  }

  #build(node: SourceNode, name: string, inputs: Tensor[]): Tensor | Tensor[] | undefined {
    const noted = notedType(node);
    const type = typeOf(node);
    const exactName = `${name}/`;
    if (noted !== undefined) return apply(findOp(noted)!, inputs, node.note?.attrs, exactName);
    if (type === "NoOp") return undefined;
    if (VARIABLES.test(type)) return this.#variable(node, name);
    // An identity of a resource is still the resource, where that of a reference is its value.
    if (type === "Identity" && node.attrs.T === "resource") return inputs[0];
    const isAnyShape =
      type === "Placeholder" &&
      this.#source.producer <= LAST_WITHOUT_SCALAR_PLACEHOLDERS &&
      (node.attrs.shape as StaticShape | undefined)?.length === 0;
    const attrs = isAnyShape ? { ...node.attrs, shape: null } : node.attrs;
    const result = readNode(
      new Reading(type, attrs, exactName, this.#withMoreUses.has(node.name)),
      inputs,
    );
    if (Array.isArray(result)) return result.map((output) => output.snapshot());
    return recorderOf(result) && result.op.name === name
      ? result
      : identity(result, { name: exactName });
  }

  #variable({ attrs, note = {} }: SourceNode, name: string): Tensor {
    const { outside, parts = [], trainable = true } = note;
    if (outside === undefined) {
      const dtype = attrs.dtype as string;
      const shape = (attrs.shape ?? null) as StaticShape;
      dtypeInfo(dtype);
      return declareVariable(
        this.#graph,
        name,
        [dtype, toKnownShape("its shape", shape)],
        trainable,
      );
    }
    const value = constantValue(this.#source.nodes.get(parts[0])!.attrs);
    const variable =
      outside === "randomStream"
        ? stream
        : withContext({ namePrefix: "" }, () =>
            eagerly(() => new Variable(value, { name, trainable })),
          );
    if (outside === "perSession") this.#graph.keepPerSession(variable, value);
    this.#graph.bringIn(variable, name);
    return variable;
  }

  /** TensorFlow names a variable's initializer after it. */
  #linkInitializer({ name }: SourceNode): void {
    const [variable] = this.#built.get(name)!.outputs;
    if (!(variable instanceof ImportedVariable) || variable.assignment !== undefined) return;
    const assignment = this.#built.get(`${name}/Assign`)?.operation;
    if (assignment?.type !== "AssignVariableOp" || assignment.inputs[0] !== variable) return;
    variable.assignment = assignment;
    this.#graph.variables.push(variable);
  }
}
