import { context, withContext } from "../core/context.ts";
import type { Operation } from "../core/operation.ts";
import type { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { ValueError } from "../numeric/errors.ts";
import { callSynchronously, checkArity, checkOneArgument } from "../numeric/options.ts";
import { toGraphDef } from "./def/export.ts";
import type { GraphDef } from "./def/proto.ts";
import { currentGraph, GraphRecorder } from "./recorder.ts";

const graphs = new WeakMap<GraphRecorder, Graph>();

/** A record of ops, to be run later by a `Session`. */
export class Graph {
  /** @internal */
  readonly recorder: GraphRecorder = new GraphRecorder();

  constructor() {
    checkArity("Graph", arguments, []);
    graphs.set(this.recorder, this);
  }

  /** Calls back with ops being recorded in this graph, not run, and returns the callback's result. */
  asDefault<T>(callback: (graph: Graph) => T): T {
    checkArity("asDefault", arguments, ["callback"]);
    const { recorder } = this;
    const changes = context().recorder === recorder ? {} : { recorder, namePrefix: "" };
    return withContext(changes, () => callSynchronously("asDefault", callback, this));
  }

  /** Every operation, in the order that they were made. */
  getOperations(): Operation[] {
    checkArity("getOperations", arguments, []);
    return [...this.recorder.nodes];
  }

  getOperationByName(name: string): Operation {
    checkOneArgument("getOperationByName", arguments, "name");
    const operation = this.recorder.byName.get(name);
    if (operation !== undefined) return operation;
    throw new ValueError(
      `The graph has no operation named ${describe(name)}. getOperations() lists those it has.`,
    );
  }

  /** A tensor by a name such as `"x:0"`. */
  getTensorByName(name: string): Tensor {
    checkOneArgument("getTensorByName", arguments, "name");
    const [, operation, index] = /^(.*):(\d+)$/.exec(name) ?? [];
    const tensor =
      operation === undefined
        ? undefined
        : this.getOperationByName(operation).outputs[Number(index)];
    if (tensor !== undefined) return tensor;
    throw new ValueError(
      `${describe(name)} does not name a tensor. A tensor's name is its operation's and ":0".`,
    );
  }

  /** The graph as TensorFlow's GraphDef, in protobuf's JSON form. `tf.importGraphDef` reads it. */
  toGraphDef(): GraphDef {
    checkArity("toGraphDef", arguments, []);
    return toGraphDef(this.recorder);
  }

  toString(): string {
    return `<tf.Graph with ${this.recorder.nodes.length} operations>`;
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}

export function graphOf(recorder: GraphRecorder): Graph {
  return graphs.get(recorder)!;
}

/** The graph whose `asDefault` is running. */
export function getDefaultGraph(): Graph {
  checkArity("getDefaultGraph", arguments, []);
  return graphOf(currentGraph("getDefaultGraph"));
}
