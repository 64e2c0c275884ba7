import { apply, recorderOf } from "../core/apply.ts";
import { context, ContextVariable, withContext } from "../core/context.ts";
import { isOp, type Op, type Spec } from "../core/op.ts";
import type { Operation } from "../core/operation.ts";
import { presentOrigin, presentPhase } from "../core/origin.ts";
import { type Recorder, type Source, VariableStorage } from "../core/source.ts";
import { Tensor } from "../core/tensor.ts";
import { enclosingCall } from "../core/user-call.ts";
import type { Dimension } from "../numeric/shape.ts";
import { constOp } from "../ops/constant.ts";
import { stream } from "../ops/seed.ts";
import type { VariableHost } from "../state/host.ts";
import type { Variable } from "../state/variable.ts";
import { assignOp } from "../state/variable-ops.ts";
import { formatDevice, parseDevice } from "./device-name.ts";
import { variableHandleOp } from "./graph-ops.ts";
import { GraphNode } from "./node.ts";

/** A call stack takes several kB, so only this many of a graph's operations keep theirs. */
const MOST_SITES = 10_000;

/** Where new operations go. */
interface Placement {
  /** The device scopes, innermost first. */
  readonly deviceFunctions: readonly ((operation: Operation) => string)[];
  /** Overrides them. */
  readonly anchor?: GraphNode | undefined;
  readonly isImported?: boolean;
}

/** What a graph holds, and how ops get into it. `Graph` is its public face. */
export class GraphRecorder implements Recorder, VariableHost {
  readonly kind = "graph";
  readonly nodes: GraphNode[] = [];
  readonly byName = new Map<string, GraphNode>();
  readonly variables: Variable[] = [];
  /** For each handle on a variable from outside the graph, that variable. It stays live. */
  readonly outsideVariables = new Map<Operation, Tensor>();
  /**
   * The first values of the variables that need no initializer: step counts, and those from outside
   * that each session keeps for itself.
   */
  readonly perSession = new Map<Tensor, Tensor>();
  readonly #controlInputs = new ContextVariable<readonly Operation[]>();
  readonly #placement = new ContextVariable<Placement>();
  readonly #handles = new Map<Tensor, Tensor>();
  readonly #nameUses = new Map<string, number>();

  /** Told of each new operation, so that whoever traces a function can stop one that is too large. */
  onNode: ((count: number) => void) | undefined = undefined;

  /** While a change may still be taken back: each name's earlier count. */
  #journal: [string, number | undefined][] | undefined = undefined;

  /** What every new operation waits for. */
  get controlInputs(): readonly Operation[] {
    return this.#controlInputs.get() ?? [];
  }

  get placement(): Placement {
    return this.#placement.get() ?? { deviceFunctions: [] };
  }

  #countUses(name: string, uses: number): void {
    this.#journal?.push([name, this.#nameUses.get(name)]);
    this.#nameUses.set(name, uses);
  }

  uniqueName(wanted: string): string {
    let name = wanted;
    let uses = this.#nameUses.get(wanted) ?? 0;
    if (uses > 0) {
      do name = `${wanted}_${uses++}`;
      while (this.#nameUses.has(name));
    }
    this.#countUses(name, 1);
    this.#countUses(wanted, Math.max(uses, 1));
    return name;
  }

  /** The full name for a new operation. One that ends in a slash is that scope's own name. */
  nameFor(name: string): string {
    const bare = name.slice(0, -1);
    if (name.endsWith("/")) return this.byName.has(bare) ? this.uniqueName(bare) : bare;
    return this.uniqueName(context().namePrefix + name);
  }

  addNode(
    name: string,
    type: string,
    inputs: readonly Tensor[],
    controlInputs: readonly Operation[],
  ): GraphNode {
    const node = new GraphNode(this, this.nodes.length, name, type, inputs, [
      ...new Set(controlInputs),
    ]);
    this.nodes.push(node);
    this.byName.set(name, node);
    this.onNode?.(this.nodes.length);
    return node;
  }

  /** Gives a finished operation its device. One that reads or writes a variable goes where that is. */
  place(node: GraphNode): GraphNode {
    const { deviceFunctions, anchor, isImported = false } = this.placement;
    node.anchor = node.application?.op.variable ? (node.inputs[0].op as GraphNode) : anchor;
    node.isImported = isImported;
    if (node.anchor !== undefined) return node;
    for (const choose of deviceFunctions)
      node.ownDevice = formatDevice(parseDevice(choose(node) ?? ""));
    return node;
  }

  placing<T>(changes: Partial<Placement>, callback: () => T): T {
    return this.#placement.run({ ...this.placement, ...changes }, callback);
  }

  /** The operation that stands for a tensor or a variable here. A constant from outside has none. */
  nodeOf(tensor: Tensor): GraphNode | undefined {
    const hasNode = tensor.source instanceof VariableStorage || recorderOf(tensor) === this;
    return hasNode ? (this.#capture(tensor, "").op as GraphNode) : undefined;
  }

  #addTensor<Attrs>(
    node: GraphNode,
    op: Op<Attrs>,
    inputs: Tensor[],
    attrs: Attrs,
    spec: Spec,
  ): Tensor {
    const output = new Tensor(
      spec.dtype,
      spec.shape,
      { recorder: this, operation: node },
      node.name,
    );
    node.outputs = [output];
    const origin = node.id < MOST_SITES ? presentOrigin() : presentPhase();
    node.application = { op, inputs, attrs, output, origin, partOf: enclosingCall() };
    node.staticValue = op.staticValue?.(node.inputs, attrs);
    if (!isOp(op, variableHandleOp)) this.place(node);
    return output;
  }

  /** The graph's own tensor for an input, which may be a constant or a variable from outside. */
  #capture(input: Tensor, name: string): Tensor {
    if (recorderOf(input) === this) return input;
    const spec = { dtype: input.dtype, shape: input.shape };
    if (!(input.source instanceof VariableStorage)) {
      const node = this.addNode(this.uniqueName(name), constOp.type, [], []);
      return this.#addTensor(node, constOp, [], { value: input }, spec);
    }
    return this.#handles.get(input) ?? this.#addHandle(input, this.uniqueName(input.source.name));
  }

  #addHandle(variable: Tensor, name: string): Tensor {
    const spec = { dtype: variable.dtype, shape: variable.shape };
    const node = this.addNode(name, variableHandleOp.type, [], []);
    const handle = this.#addTensor(node, variableHandleOp, [], spec, spec);
    this.#handles.set(variable, handle);
    this.outsideVariables.set(node, variable);
    return handle;
  }

  /** Brings in a variable from outside under a reserved name, unless it is here already. */
  bringIn(variable: Tensor, name: string): void {
    if (!this.#handles.has(variable)) this.#addHandle(variable, name);
  }

  /** The one kind of operation with several outputs: `name:0`, `name:1`, each its input again. */
  addIdentityN(name: string, tensors: Tensor[], controlInputs: readonly Operation[]): GraphNode {
    const inputs = tensors.map((tensor) => this.#capture(tensor, `${name}/input`));
    const node = this.addNode(name, "IdentityN", inputs, controlInputs);
    const source = { recorder: this, operation: node };
    node.outputs = inputs.map((x, port) => new Tensor(x.dtype, x.staticShape, source, name, port));
    return this.place(node);
  }

  record<Attrs>(op: Op<Attrs>, inputs: Tensor[], attrs: Attrs, spec: Spec, name?: string): Tensor {
    const fullName = this.nameFor(name || (op.defaultName ?? op.type));
    const own = inputs.map((input, i) =>
      this.#capture(input, `${fullName}/${"xyz"[i] ?? `input${i}`}`),
    );
    return this.#addTensor(
      this.addNode(fullName, op.type, own, this.controlInputs),
      op,
      inputs,
      attrs,
      spec,
    );
  }

  staticValue(tensor: Tensor): readonly Dimension[] | undefined {
    const { application, inputs, outputs, staticValue } = tensor.op as GraphNode;
    return application ? staticValue : this.staticValue(inputs[outputs.indexOf(tensor)]);
  }

  keepPerSession(variable: Tensor, initial: Tensor): void {
    this.perSession.set(variable, initial);
  }

  /** Records the callback's ops here, each to run after `controlInputs` and no others. */
  recordAfter<T>(controlInputs: readonly Operation[], callback: () => T): T {
    return withContext({ recorder: this, ...this.#controlInputs.bind(controlInputs) }, callback);
  }

  declare(_initial: Tensor, name: string): { name: string; source: Source } {
    return this.declareNamed(this.uniqueName(name));
  }

  declareNamed(name: string): { name: string; source: Source } {
    const operation = this.addNode(name, variableHandleOp.type, [], []);
    return { name, source: { recorder: this, operation } };
  }

  /** Makes a declared variable the output of its node. */
  adopt(variable: Tensor): GraphNode {
    const node = variable.op as GraphNode;
    const attrs = { dtype: variable.dtype, shape: variable.shape };
    node.outputs = [variable];
    node.application = { op: variableHandleOp, inputs: [], attrs, output: variable };
    return this.place(node);
  }

  initialize(variable: Tensor, initial: Tensor): Operation {
    const node = this.adopt(variable);
    this.variables.push(variable as Variable);
    return this.recordAfter(
      [],
      () => apply(assignOp, [variable, initial], undefined, `${node.name}/Assign/`).op,
    );
  }

  /** Calls back and, if that throws, takes out again all that it added. */
  allOrNothing<T>(callback: () => T): T {
    const nodeCount = this.nodes.length;
    const variableCount = this.variables.length;
    const journal: [string, number | undefined][] = (this.#journal = []);
    try {
      return callback();
    } catch (error) {
      for (const node of this.nodes.splice(nodeCount)) {
        const outside = this.outsideVariables.get(node)!;
        this.byName.delete(node.name);
        this.outsideVariables.delete(node);
        this.#handles.delete(outside);
        if (outside !== stream) this.perSession.delete(outside);
      }
      this.variables.length = variableCount;
      for (const [name, uses] of journal.reverse()) {
        if (uses === undefined) this.#nameUses.delete(name);
        else this.#nameUses.set(name, uses);
      }
      throw error;
    } finally {
      this.#journal = undefined;
    }
  }
}

/** The graph that is being built. */
export function currentGraph(caller: string): GraphRecorder {
  const { recorder } = context();
  if (recorder instanceof GraphRecorder) return recorder;
  throw new TypeError(
    `${caller} works only in a graph. Call it inside graph.asDefault(() => …), where graph = new tf.Graph().`,
  );
}
