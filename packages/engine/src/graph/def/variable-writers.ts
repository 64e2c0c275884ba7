// The ops on variables, as TensorFlow's ops on resources. Those do not broadcast what they write.
import type { Tensor } from "../../core/tensor.ts";
import { isFullyKnown, surelySameShape } from "../../numeric/shape.ts";
import type { SliceAttrs } from "../../ops/slice.ts";
import { slicedShape } from "../../ops/slice-spec.ts";
import { asIndex, Call, call, shapeOf, type Writer } from "./call.ts";
import { sliceCall } from "./slices.ts";
import { each } from "./tables.ts";

const read = (variable: Tensor): Call =>
  new Call("ReadVariableOp", [variable], { dtype: variable.dtype });

function stretch(x: Tensor, like: Tensor): Tensor | Call {
  return surelySameShape(x.staticShape, like.staticShape)
    ? x
    : call("BroadcastTo", [x, shapeOf(like)]);
}

export const VARIABLE_WRITERS: Record<string, Writer> = {
  VarHandleOp: (_, { dtype, shape }, { op }) =>
    new Call("VarHandleOp", [], { dtype, shape, shared_name: op.name }),
  VarIsInitializedOp: (inputs) => new Call("VarIsInitializedOp", inputs, {}),
  ReadVariableOp: ([variable]) => read(variable),
  ResourceStridedSlice: ([variable], { entries }: SliceAttrs) =>
    sliceCall("StridedSlice", entries, read(variable)),
  ResourceGather: ([variable, indices], _, { dtype }) =>
    new Call("ResourceGather", [variable, asIndex(indices)], {
      dtype,
      Tindices: asIndex(indices).dtype,
    }),
  AssignVariableOp: (inputs, _, { dtype }, type) => new Call(type, inputs, { dtype }),
  ...each<Writer>(
    "AssignAddVariableOp AssignSubVariableOp",
    ([variable, value], _, { dtype }, type) =>
      new Call(type, [variable, stretch(value, variable)], { dtype }),
  ),
  ResourceStridedSliceAssign([variable, value], { entries }: SliceAttrs, _, type) {
    const shape = slicedShape(entries, variable.shape);
    const fits = surelySameShape(value.staticShape, shape) || !isFullyKnown(shape);
    return sliceCall(type, entries, variable, fits ? value : call("BroadcastTo", [value, shape]));
  },
  ...each<Writer>(
    "Update Add Sub Mul Div Min Max".replace(/\w+/g, "ResourceScatter$&"),
    ([variable, indices, updates], _, { dtype }, type) =>
      new Call(type, [variable, asIndex(indices), updates], {
        dtype,
        Tindices: asIndex(indices).dtype,
      }),
  ),
  ...each<Writer>(
    "Update Add Sub".replace(/\w+/g, "ResourceScatterNd$&"),
    ([variable, given, updates], _, { dtype }, type) => {
      const indices = asIndex(given);
      const picked = new Call("GatherNd", [read(variable), indices], {
        Tparams: dtype,
        Tindices: indices.dtype,
      });
      const rows =
        (updates.staticShape?.length ?? 0) > 0
          ? updates
          : call("BroadcastTo", [updates, call("Shape", [picked], { out_type: "int32" })]);
      return call(type, [variable, indices, rows], { Tindices: indices.dtype });
    },
  ),
};
