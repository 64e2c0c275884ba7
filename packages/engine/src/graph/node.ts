import { type Application, isOp, type Op } from "../core/op.ts";
import type { NodeDef, Operation } from "../core/operation.ts";
import type { Tensor } from "../core/tensor.ts";
import { checkArity } from "../numeric/options.ts";
import type { Dimension } from "../numeric/shape.ts";
import { identityOp } from "../ops/shape.ts";
import { attrOf, nodeDefOf } from "./def/export.ts";
import type { GraphRecorder } from "./recorder.ts";

/** A graph's own view of an operation. */
export class GraphNode implements Operation {
  readonly recorder: GraphRecorder;
  readonly id: number;
  readonly name: string;
  readonly type: string;
  readonly inputs: readonly Tensor[];
  readonly controlInputs: readonly Operation[];
  outputs: readonly Tensor[] = [];
  /** Its inputs are as the op was given them: before constants and outside variables became nodes. */
  application: Application | undefined = undefined;
  /** What is known, unrun, of a result that may serve as a shape. */
  staticValue: readonly Dimension[] | undefined = undefined;
  /** What its device scopes chose. */
  ownDevice: string = "";
  /** An operation whose device it takes instead. */
  anchor: GraphNode | undefined = undefined;
  /** Whether it came from a GraphDef, whose devices mean nothing to a local session. */
  isImported: boolean = false;

  constructor(
    recorder: GraphRecorder,
    id: number,
    name: string,
    type: string,
    inputs: readonly Tensor[],
    controlInputs: readonly Operation[],
  ) {
    this.recorder = recorder;
    this.id = id;
    this.name = name;
    this.type = type;
    this.inputs = Object.freeze(inputs);
    this.controlInputs = Object.freeze(controlInputs);
  }

  /** The operation that decides its device. */
  get leader(): GraphNode {
    return this.anchor?.leader ?? this;
  }

  get device(): string {
    return this.leader.ownDevice;
  }

  get nodeDef(): NodeDef {
    return nodeDefOf(this);
  }

  getAttr(name: string): unknown {
    checkArity("getAttr", arguments, ["name"]);
    return attrOf(this, name);
  }

  toString(): string {
    return `<tf.Operation '${this.name}' type=${this.type}>`;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}

/** Whether an operation is one use of this op. */
export function applies({ application }: Operation, op: Op): boolean {
  return isOp(application?.op, op);
}

/** An operation's uses of ops: one, none, or for an IdentityN an identity for each output. */
export function applicationsOf({ application, inputs, outputs }: Operation): Application[] {
  if (application !== undefined) return [application];
  return outputs.map((output, i) => ({
    op: identityOp,
    inputs: [inputs[i]],
    attrs: undefined,
    output,
  }));
}

/** The operations that the roots need, by data or by control, in the order that they were made. */
export function neededBy(
  roots: Iterable<Operation>,
  isFed: (tensor: Tensor) => boolean,
): Operation[] {
  const needed = new Set(roots);
  for (const operation of needed) {
    if (operation.outputs.length > 0 && operation.outputs.every(isFed)) continue;
    for (const input of operation.inputs) needed.add(input.op);
    for (const control of operation.controlInputs) needed.add(control);
  }
  return [...needed].sort((a, b) => a.id - b.id);
}
