// The ops that exist only in graphs. A session gives each its value, so none is ever lowered.
import { defineOp, type Op, type Spec } from "../core/op.ts";
import { plainTraits } from "../core/traits.ts";

function neverLowered(): never {
  throw new Error("A session gives this op its value.");
}

export const placeholderOp: Op<Spec> = defineOp({
  type: "Placeholder",
  traits: plainTraits("source"),
  infer: (_inputs, spec) => spec,
  lower: neverLowered,
});

export const variableHandleOp: Op<Spec> = defineOp({
  type: "VarHandleOp",
  traits: plainTraits("source"),
  infer: (_inputs, spec) => spec,
  lower: neverLowered,
});

/** TensorFlow puts one beside every resource variable, so imported graphs have them. */
export const isInitializedOp: Op<undefined> = defineOp({
  type: "VarIsInitializedOp",
  traits: plainTraits("source"),
  variable: "read",
  infer: () => ({ dtype: "bool", shape: [] }),
  lower: neverLowered,
});
