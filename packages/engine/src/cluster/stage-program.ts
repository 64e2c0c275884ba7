import { type Context, withContext } from "../core/context.ts";
import { findOp, withLabel } from "../core/op.ts";
import { Tensor } from "../core/tensor.ts";
import { placeholderOp } from "../graph/graph-ops.ts";
import type { GraphNode } from "../graph/node.ts";
import { GraphRecorder } from "../graph/recorder.ts";
import { replay } from "../graph/replay.ts";
import { TraceCache } from "../trace/trace-cache.ts";
import type { Stage } from "./protocol.ts";

/** A context in which ops run at once, whatever the program is in the middle of. */
export const EAGER_CONTEXT: Partial<Context> = {
  recorder: undefined,
  tapes: [],
  namePrefix: "",
  autocast: undefined,
};

/** The name of a tensor's operation. */
export const operationName = (name: string): string => name.slice(0, name.lastIndexOf(":"));

/** A stage as a small graph of its own, which is compiled as a local session's is. */
export class StageProgram {
  readonly #stage: Stage;
  readonly #graph = new GraphRecorder();
  readonly #tensors = new Map<string, Tensor>();
  readonly #programs = new TraceCache();

  constructor(stage: Stage) {
    this.#stage = stage;
    const { inputs, constants, variables, instructions } = stage;
    for (const name of [...inputs, ...constants, ...variables.map((each) => each.name)]) {
      this.#add(name, placeholderOp.type, []);
    }
    for (const { name, type, label, attrs, inputs: names } of instructions) {
      const operands = names.map((input) => this.#tensors.get(input)!);
      const node = this.#add(name, type, operands);
      node.application = {
        op: withLabel(findOp(type)!, label),
        inputs: operands,
        attrs,
        output: node.outputs[0],
      };
    }
  }

  /** Dtypes and shapes are left out: a replay infers them again from the values. */
  #add(name: string, type: string, inputs: Tensor[]): GraphNode {
    const operation = this.#graph.addNode(operationName(name), type, inputs, []);
    operation.outputs = [new Tensor("variant", null, { recorder: this.#graph, operation })];
    this.#tensors.set(name, operation.outputs[0]);
    return operation;
  }

  /** The outputs. `fixed` has the constants and variables by name, and is the same at every call. */
  run(inputs: readonly Tensor[], fixed: () => Iterable<readonly [string, Tensor]>): Tensor[] {
    const stage = this.#stage;
    const tensors = this.#tensors;
    const body = (traced: Tensor[]): Tensor[] => {
      const given = [...fixed(), ...[...stage.inputs].map((name, i) => [name, traced[i]] as const)];
      const feeds = new Map(given.map(([name, value]) => [tensors.get(name)!, value]));
      const values = replay(this.#graph.nodes, feeds, (handle) => handle);
      return [...stage.outputs].map((name) => values.get(tensors.get(name)!)!);
    };
    return withContext(EAGER_CONTEXT, () => this.#programs.call("", inputs, body) as Tensor[]);
  }
}
