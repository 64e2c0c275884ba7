// TensorFlow's ops on resource variables and on the reference variables that came before them.
import { apply } from "../../core/apply.ts";
import { withContext } from "../../core/context.ts";
import type { Operation } from "../../core/operation.ts";
import { type Recorder, VariableStorage } from "../../core/source.ts";
import { Tensor } from "../../core/tensor.ts";
import type { DType } from "../../numeric/dtype.ts";
import { ValueError } from "../../numeric/errors.ts";
import type { Shape } from "../../numeric/shape.ts";
import { multiply } from "../../ops/arithmetic.ts";
import type { VariableHost } from "../../state/host.ts";
import { checkVariable, variableShape } from "../../state/scatter.ts";
import { Variable } from "../../state/variable.ts";
import { isInitializedOp } from "../graph-ops.ts";
import type { GraphRecorder } from "../recorder.ts";
import { requireDefault, sliceAttrs } from "./readers.ts";
import type { Reader } from "./reading.ts";
import { each } from "./tables.ts";

/** In a GraphDef the op that initialises a variable comes after it, and may be missing. */
export class ImportedVariable extends Variable {
  /** @internal */
  assignment: Operation | undefined = undefined;

  override get initializer(): Operation {
    if (this.assignment !== undefined) return this.assignment;
    throw new ValueError(`"${this.name}" was imported without an initializer. Assign it a value.`);
  }
}

export function declareVariable(
  graph: GraphRecorder,
  name: string,
  [dtype, shape]: [DType, Shape],
  trainable: boolean,
): ImportedVariable {
  const host = {
    declare: () => graph.declareNamed(name),
    initialize: (variable) => void graph.adopt(variable),
  } satisfies VariableHost as unknown as Recorder;
  const unknownValue = new Tensor(dtype, shape, { recorder: host, operation: undefined! });
  return withContext({ recorder: host }, () => new ImportedVariable(unknownValue, { trainable }));
}

/** A write to a reference variable yields that variable, which can be written again. */
function variableIn(input: Tensor): Tensor {
  if (input.source instanceof VariableStorage || input.op.type === "VarHandleOp") return input;
  const { variable = "read" } = input.op.application?.op ?? {};
  return variable === "read"
    ? checkVariable("its first input", input)
    : variableIn(input.op.inputs[0]);
}

const KINDS = "Update Add Sub Mul Div Min Max NdUpdate NdAdd NdSub";

export const VARIABLE_READERS: Partial<Record<string, Reader>> = {
  ReadVariableOp: (n, variable) => n.apply([variableIn(variable)]),
  VariableShape: (n, variable) =>
    variableShape(variable as Variable, { outType: n.attr("out_type", "int32"), ...n.named }),
  ...each<Reader>("VarIsInitializedOp IsVariableInitialized", (n, variable) =>
    apply(isInitializedOp, [variableIn(variable)], undefined, n.named.name),
  ),
  ResourceGather(n, variable, indices) {
    requireDefault(n, "batch_dims", 0);
    return n.apply([variableIn(variable), indices], { axis: 0 });
  },
  ResourceGatherNd: (n, variable, indices) => n.apply([variable, indices], undefined, "GatherNd"),
  ...each<Reader>(
    "Assign AssignAdd AssignSub".replace(/\w+/g, "$& $&VariableOp"),
    (n, variable, value) =>
      n.apply(
        [variableIn(variable), value],
        undefined,
        n.op.replace(/(VariableOp)?$/, "VariableOp"),
      ),
  ),
  ...each<Reader>(
    KINDS.replace(/\w+/g, "Scatter$& ResourceScatter$&"),
    (n, variable, indices, updates) =>
      n.apply(
        [variableIn(variable), indices, updates],
        undefined,
        n.op.replace(/^(Resource)?/, "Resource"),
      ),
  ),
  ...each<Reader>(
    "StridedSliceAssign ResourceStridedSliceAssign",
    (n, variable, begin, end, strides, value) =>
      n.apply(
        [variableIn(variable), value],
        sliceAttrs(n, [begin, end, strides]),
        "ResourceStridedSliceAssign",
      ),
  ),
  ...each<Reader>(
    "ApplyGradientDescent ResourceApplyGradientDescent",
    (n, variable, rate, gradient) =>
      n.apply([variableIn(variable), multiply(gradient, rate)], undefined, "AssignSubVariableOp"),
  ),
};
