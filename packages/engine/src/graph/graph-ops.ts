// The ops that exist only in graphs. A session gives each its value, so none is ever lowered.
import { defineOp, type Op, type Spec } from "../core/op.ts";

function neverLowered(): never {
  throw new Error("A session gives this op its value.");
}

export const placeholderOp: Op<Spec> = defineOp({
  type: "Placeholder",
  infer: (_inputs, spec) => spec,
  lower: neverLowered,
});

export const variableHandleOp: Op<Spec> = defineOp({
  type: "VarHandleOp",
  infer: (_inputs, spec) => spec,
  lower: neverLowered,
});

/** TensorFlow puts one beside every resource variable, so imported graphs have them. */
export const isInitializedOp: Op<undefined> = defineOp({
  type: "VarIsInitializedOp",
  variable: "read",
  infer: () => ({ dtype: "bool", shape: [] }),
  lower: neverLowered,
});
